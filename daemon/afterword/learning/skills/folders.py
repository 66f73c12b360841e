"""Where a skill has to go for the user's editors to read it, and where a candidate must never be."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from afterword.editors import EDITORS
from afterword.editors.interface import Editor
from afterword.home import Home
from afterword.learning.skills.candidates import candidate_folder
from afterword.learning.skills.errors import SkillError, SynthesisUnavailableError

SKILL_FILE = "SKILL.md"


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def active_roots(project: Path | None) -> list[Path]:
    """Every folder in which any editor looks for skills."""
    return [*dict.fromkeys(real(folder) for editor in EDITORS for folder in editor.skill_folders(project))]


def roots_for(editors: Sequence[Editor], project: Path | None) -> list[Path]:
    """A few folders that reach all these editors. Those that read the fewest choose first."""
    chosen: list[Path] = []
    for folders in sorted(([*map(real, editor.skill_folders(project))] for editor in editors), key=len):
        if set(folders).isdisjoint(chosen):
            chosen.append(folders[0])
    for root in chosen:
        if project and (not root.is_relative_to(project) or root in active_roots(None)):
            raise SkillError(
                "SKILL_PROMOTION_UNSAFE",
                f"Skills for {project} would go to {root}, where they could be active in other workspaces.",
                "If you want that, use `--global`.",
            )
    return chosen


def require_isolated(home: Home, projects: Iterable[Path] = ()) -> None:
    candidates = real(candidate_folder(home))
    # Any folder above the candidates could be opened as a project.
    for project in [None, *candidates.parents, *projects]:
        for root in active_roots(project):
            if root.is_relative_to(candidates) or candidates.is_relative_to(root):
                raise SynthesisUnavailableError(
                    f"The candidate folder {candidates} overlaps {root}, from which editors load skills.",
                    "Move AFTERWORD_HOME, or remove the link between them.",
                    blockers=["candidate-output-overlaps-active-skill-tree"],
                )
