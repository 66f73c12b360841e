"""Every candidate and active skill, with where it stands."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from afterword.archive.database import Archive
from afterword.learning.skills.candidates import list_candidates
from afterword.learning.skills.registry import active_skills

_ORPHANED = "Its evidence was forgotten, masked or excluded after it was promoted."


class Listed(Struct):
    id: str
    name: str
    version: str
    description: str
    workspace: str | None
    """Where it was learned."""
    created_at: datetime
    state: Literal["candidate", "superseded", "active"]
    active_in: list[str] = []
    """Workspaces, with "" for all of them."""


def list_skills(archive: Archive) -> list[Listed]:
    candidates = list_candidates(archive)
    newest = {one.routine: one for one in candidates}
    rows = {}
    for one in candidates:
        row = Listed(
            one.id, one.name, one.version, one.description, one.workspace, one.created_at, "superseded"
        )
        if newest[one.routine] is one:
            row.state = "candidate"
        rows[row.id] = row
    for skill in active_skills(archive):
        if not (skill.scope and archive.exclusion.covers([skill.scope])):
            release = skill.releases[-1]
            orphan = Listed(
                release.candidate, skill.name, release.version, _ORPHANED, None, release.promoted_at, "active"
            )
            row = rows.setdefault(release.candidate, orphan)
            row.state = "active"
            row.active_in.append(skill.scope)
    return [*rows.values()]
