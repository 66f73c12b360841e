"""Which repository a folder belongs to, and whether the user has excluded it."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

# A dead network mount blocks a stat for ever, and capture must go on.
_LOOKUP_SECONDS = 2.0
_DRIVE = re.compile(r"/?([A-Za-z]):(?=[/\\]|$)")
_REMOTE = re.compile(r"[\w+-]+://[^/]*")
_WSL_VIEW = re.compile(r"^//wsl(?:\$|\.localhost)/[^/]+|^/mnt/([a-z])(?=/|$)")


class Workspace(NamedTuple):
    root: str
    identity: str
    name: str
    paths: list[str]
    """Every path by which an exclusion can reach it: as opened, resolved, and in the main checkout."""


def find_workspace(folder: str, inspect: bool = True) -> Workspace:
    """A folder that is remote, gone or outside any repository is a workspace of its own."""
    found = [Workspace(folder, folder, _base_name(folder), [folder])]
    if inspect and os.path.isabs(folder):
        import threading

        lookup = threading.Thread(target=lambda: found.append(_inspect(folder)), daemon=True)
        lookup.start()
        lookup.join(_LOOKUP_SECONDS)
    return found[-1]


def _inspect(folder: str) -> Workspace:
    real = Path(os.path.realpath(folder))
    home = os.path.realpath(os.path.expanduser("~"))
    for root in (real, *real.parents):
        # Dotfiles kept in a repository at ~ would otherwise swallow every loose folder.
        if root != real and str(root) == home:
            break
        if common := _common_git_folder(root / ".git"):
            main = common.parent if common.name.startswith(".") else common
            paths = dict.fromkeys([folder, str(real), str(main / real.relative_to(root))])
            return Workspace(
                str(main), _remote(common) or str(common), main.name.removesuffix(".git"), [*paths]
            )
    return Workspace(str(real), str(real), _base_name(str(real)), [*dict.fromkeys([folder, str(real)])])


def _common_git_folder(marker: Path) -> Path | None:
    if os.path.isdir(marker):
        return marker
    pointer = _read(marker)
    if not pointer.startswith("gitdir:"):
        return None
    private = marker.parent / pointer.removeprefix("gitdir:").strip()
    common = _read(private / "commondir").strip()
    # Without `commondir` this is a submodule, which is a repository in its own right.
    return Path(os.path.realpath(private / common)) if common else marker


def _remote(common: Path) -> str | None:
    """The remote as `host/path`, the same for SSH and HTTPS clones and free of credentials."""
    urls = dict(re.findall(r'\[remote "([^"]+)"\][^[]*?^\s*url\s*=\s*(\S+)', _read(common / "config"), re.M))
    url = urls.get("origin") or next(iter(urls.values()), "")
    parts = re.fullmatch(r"(?:\w[\w+]*://)?(?:.*@)?([\w.-]{2,})(?::\d+/|:/?|/)([^?#]+).*", url.strip('"'))
    if not parts or url.startswith((".", "file:")):
        return None
    return f"{parts[1].lower()}/{parts[2].rstrip('/').removesuffix('.git')}"


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except (OSError, ValueError):
        return ""


def _base_name(folder: str) -> str:
    return folder.replace("\\", "/").rstrip("/").rpartition("/")[2] or folder


def slug_of(path: str) -> str:
    """A path with its punctuation flattened, as editors name their per-project folders."""
    return re.sub(r"[^a-z0-9]+", "-", _REMOTE.sub("", path, count=1).lower()).strip("-")


class Exclusion:
    """`privacy.exclude`. When in doubt it excludes: letter case and the host of a remote folder are ignored."""

    def __init__(self, folders: Sequence[str]) -> None:
        expanded = [os.path.expandvars(os.path.expanduser(folder.strip())) for folder in folders]
        expanded = [re.sub(r"[/\\]\*+$", "", folder) for folder in expanded]
        expanded += [os.path.realpath(folder) for folder in expanded if os.path.isabs(folder)]
        self._prefixes = tuple({_comparable(folder) for folder in expanded})
        self._slugs = tuple({f"{name}-" for folder in expanded for name in _stand_ins(folder)})

    def __bool__(self) -> bool:
        return bool(self._prefixes)

    def covers(self, paths: Iterable[str], slug: str | None = None) -> bool:
        if slug and f"{slug_of(slug)}-".startswith(self._slugs):
            return True
        return any(_comparable(path).startswith(self._prefixes) for path in paths)


def _stand_ins(folder: str) -> list[str]:
    """What editors call a folder when they do not record its path. A hash says nothing of its subfolders."""
    import hashlib

    path = (folder.rstrip("/\\") or folder).encode()
    return [
        slug_of(folder),
        hashlib.sha256(path).hexdigest(),
        hashlib.md5(path, usedforsecurity=False).hexdigest(),
    ]


def _comparable(path: str) -> str:
    import posixpath
    import unicodedata

    path = unicodedata.normalize("NFC", path).replace("\\", "/").casefold()
    if remote := _REMOTE.match(path):
        path = path[remote.end() :]
    path = _WSL_VIEW.sub(lambda view: f"{view[1]}:" if view[1] else "", path)
    if drive := _DRIVE.match(path):
        path = f"{drive[1]}:{path[drive.end() :]}"
    return posixpath.normpath(path or "/").rstrip("/") + "/"
