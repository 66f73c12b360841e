"""Writing to the terminal: data on stdout, messages on stderr, and never an escape code from a conversation."""

import re
import sys
from datetime import datetime

import msgspec

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def print_json(data: object) -> None:
    import json

    plain = msgspec.to_builtins(data, builtin_types=(datetime,), enc_hook=str)
    text = json.dumps(plain, ensure_ascii=False, default=datetime.isoformat, separators=(",", ":"))
    encoded = _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode(errors="replace")
    sys.stdout.flush()
    sys.stdout.buffer.write(encoded + b"\n")


def say(text: str = "") -> None:
    print(harmless(text))


def warn(text: str) -> None:
    print(harmless(text), file=sys.stderr)


def harmless(text: str) -> str:
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
