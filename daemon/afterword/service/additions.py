"""What `install` added to the editors' MCP and rule files, so that `uninstall` takes out no more than that.

MCP files hold other servers' keys, so this stands in for a backup copy.
"""

from pathlib import Path

import msgspec

from afterword.home import Home
from afterword.service.changes import Changes


class Additions(msgspec.Struct):
    files: list[str] = []
    """The files that did not exist."""
    tables: list[str] = []
    """The files that had no list of servers."""
    rules: list[str] = []
    """The files that were given the rule."""

    @classmethod
    def recorded(cls, home: Home) -> "Additions":
        try:
            return msgspec.json.decode(_path(home).read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):
            return cls()

    def save(self, home: Home, changes: Changes) -> None:
        if self == Additions():
            changes.remove("record of additions", _path(home))
            return
        listed = {name: sorted(set(paths)) for name, paths in msgspec.structs.asdict(self).items()}
        changes.write("record of additions", _path(home), msgspec.json.format(msgspec.json.encode(listed)))

    def drop(self, path: Path) -> None:
        for paths in (self.files, self.tables, self.rules):
            paths[:] = [other for other in paths if other != str(path)]


def _path(home: Home) -> Path:
    return home.data_folder / "additions.json"
