import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from afterword.home import Home
from afterword.service import instance
from afterword.service.instance import DaemonError, DaemonLock, running_daemon, stop_daemon

HOLDER = """
import sys
from pathlib import Path
from afterword.home import Home
from afterword.service.instance import DaemonLock

folder = Path(sys.argv[1])
lock = DaemonLock(Home(folder, folder), on_demand=sys.argv[2] == "True")
print(lock.acquire(), flush=True)
sys.stdin.read()
"""


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "data", tmp_path / "data")


@pytest.fixture
def start_holder(home):
    processes = []

    def start(on_demand):
        command = [sys.executable, "-c", HOLDER, home.data_folder, str(on_demand)]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        processes.append(process)
        assert process.stdout.readline() == "True\n"
        return process

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def test_asking_about_a_missing_home_creates_nothing(home):
    assert running_daemon(home) is None
    assert stop_daemon(home) is False
    assert not home.data_folder.exists()


def test_the_pid_file_lasts_as_long_as_the_lock(home):
    lock = DaemonLock(home, on_demand=False)
    assert lock.acquire()
    assert home.daemon_pid.read_text().split()[0] == str(os.getpid())
    assert running_daemon(home) == os.getpid()
    lock.release()
    assert running_daemon(home) is None
    assert not home.daemon_pid.exists()


@pytest.mark.parametrize(("first", "second"), [(False, False), (False, True), (True, True)])
def test_a_second_daemon_gives_way(home, start_holder, first, second):
    holder = start_holder(on_demand=first)
    loser = DaemonLock(home, on_demand=second)
    assert not loser.acquire()
    loser.release()
    assert running_daemon(home) == holder.pid


def test_a_normal_daemon_takes_over_from_an_on_demand_one(home, start_holder):
    on_demand = start_holder(on_demand=True)
    normal = start_holder(on_demand=False)
    assert on_demand.wait() == -signal.SIGTERM
    assert running_daemon(home) == normal.pid


def test_a_reused_pid_is_neither_believed_nor_signalled(home, start_holder):
    crashed = start_holder(on_demand=True)
    crashed.kill()
    crashed.wait()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        home.daemon_pid.write_text(f"{bystander.pid} on-demand\n")
        assert running_daemon(home) is None
        assert stop_daemon(home) is False
        successor = start_holder(on_demand=False)
        assert running_daemon(home) == successor.pid
    assert bystander.returncode == 0


def test_probes_never_turn_a_daemon_away(home):
    home.create()
    with ThreadPoolExecutor(2) as pool:
        probes = [pool.submit(running_daemon, home) for _ in range(200)]
        for _ in range(50):
            lock = DaemonLock(home, on_demand=True)
            assert lock.acquire()
            lock.release()
    assert {probe.result() for probe in probes} <= {None, os.getpid()}


def test_stopping_waits_for_the_lock(home, start_holder):
    holder = start_holder(on_demand=False)
    assert stop_daemon(home, only_on_demand=True) is False
    assert stop_daemon(home) is True
    assert running_daemon(home) is None
    assert holder.wait() == -signal.SIGTERM


def test_a_frozen_daemon_is_killed(home, start_holder, monkeypatch):
    monkeypatch.setattr(instance, "_LEAVING_SECONDS", 1)
    holder = start_holder(on_demand=True)
    holder.send_signal(signal.SIGSTOP)
    os.waitpid(holder.pid, os.WUNTRACED)
    assert stop_daemon(home) is True
    assert holder.wait() == -signal.SIGKILL


def test_a_deleted_pid_file_is_reported(home, start_holder):
    start_holder(on_demand=False)
    home.daemon_pid.unlink()
    with pytest.raises(DaemonError, match="does not name it"):
        running_daemon(home)
