"""Moves the benchmark into a network namespace of its own, because the peer has telemetry."""

import fcntl
import os
import shutil
import socket
import struct
import sys
from pathlib import Path

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"

_OUTER_NAMESPACE = "BENCHMARKS_OUTER_NAMESPACE"
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


def isolate() -> None:
    """Return only in a process that has a cleared environment and no network but loopback."""
    unshare = shutil.which("unshare")
    outer = os.environ.get(_OUTER_NAMESPACE)
    if sys.platform != "linux" or (outer is None and unshare is None):
        sys.exit("The benchmarks need Linux and `unshare`, to keep the peer off the network.")
    namespace = os.readlink("/proc/self/ns/net")
    if outer is None and unshare is not None:
        environment = {
            _OUTER_NAMESPACE: namespace,
            "PATH": SYSTEM_PATH,
            "LANG": "C.UTF-8",
            "PYTHONPATH": str(Path(__file__).resolve().parent.parent),
        }
        if "TMPDIR" in os.environ:
            environment["TMPDIR"] = os.environ["TMPDIR"]
        # Without root, a network namespace can be made only inside a user namespace.
        flags = "-n" if os.geteuid() == 0 else "-rn"
        os.execve(unshare, [unshare, flags, sys.executable, "-m", "benchmarks", *sys.argv[1:]], environment)
    if namespace == outer:
        sys.exit("Still in the outer network namespace: refusing to run the peer.")
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
