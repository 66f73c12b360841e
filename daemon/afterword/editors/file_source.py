"""A source that is a folder of files, each a unit whose mark begins with its stamp."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from afterword.editors.folders import changed_files, children, stamp_of
from afterword.editors.interface import Depth, Hints, Reading, Survey

_MOST_ACTIVE = 8


class FileSource(msgspec.Struct, frozen=True):
    """A unit is a path below `path`, with forward slashes. Subclasses say which are wanted and read them."""

    path: Path
    kind: str
    version: int = 1

    def is_unit(self, unit: str) -> bool:
        raise NotImplementedError

    def read(self, unit: str, mark: str) -> Reading:
        raise NotImplementedError

    def may_hold_units(self, folder: str) -> bool:
        """Saying no keeps a survey out of a large folder of other things."""
        return True

    def stamp(self, unit: str) -> str:
        return stamp_of(f"{self.path}/{unit}")

    def unit_behind(self, touched: str) -> str:
        """The unit that a change to this file concerns."""
        return touched

    def watched(self) -> tuple[Path, bool]:
        return self.path, True

    def survey(self, position: str, marks: Mapping[str, str], depth: Depth, hints: Hints) -> Survey:
        # macOS sends no event for a file that its writer holds open, so those that changed last are polled.
        active = msgspec.json.decode(position or "[]", type=list[str])
        if depth is Depth.QUICK:
            root = os.path.join(self.path, "")
            touched = [
                path.removeprefix(root).replace(os.sep, "/") for path in hints.paths if path.startswith(root)
            ]
            units = [unit for unit in (*active, *self._around(touched)) if self.is_unit(unit)]
        else:
            units = [*self._units_in("")]
        stamps = {unit: self.stamp(unit) for unit in units}
        changed = changed_files(stamps, marks, depth)
        # Oldest first, so that a fork usually finds its parent in the archive.
        order = sorted(changed, key=lambda unit: int(stamps[unit].split(".")[2], 16))
        active = [*dict.fromkeys([*reversed(order[-_MOST_ACTIVE:]), *active])][:_MOST_ACTIVE]
        return Survey({unit: changed[unit] for unit in order}, msgspec.json.encode(active).decode())

    def _around(self, touched: list[str]) -> Iterator[str]:
        for path in touched:
            # Files made just after their folder send no event of their own.
            if os.path.isdir(f"{self.path}/{path}"):
                yield from self._units_in(f"{path}/") if self.may_hold_units(path) else ()
            else:
                yield self.unit_behind(path)

    def _units_in(self, folder: str) -> Iterator[str]:
        for child in children(f"{self.path}/{folder}"):
            name = folder + child.name
            if not child.is_dir():
                if self.is_unit(name):
                    yield name
            # The depth limit ends a loop of symbolic links.
            elif name.count("/") < 8 and self.may_hold_units(name):
                yield from self._units_in(f"{name}/")
