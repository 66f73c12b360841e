"""Promotion and rollback: a plan to show the user, and carrying it out if nothing has changed since."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from afterword.archive.database import Archive
from afterword.editors.interface import Editor
from afterword.enrich.redact import Masker
from afterword.errors import NotFoundError
from afterword.learning.skills import ledger, registry
from afterword.learning.skills.candidates import Candidate, find_candidate, list_candidates
from afterword.learning.skills.errors import SkillError
from afterword.learning.skills.folders import SKILL_FILE, active_roots, real, require_isolated, roots_for
from afterword.learning.skills.registry import EVERYWHERE, Release, Skill
from afterword.learning.skills.storage import begins, short


class Promotion(Struct, frozen=True):
    candidate: Candidate
    active: Skill
    folders: list[str]

    @property
    def files(self) -> list[Path]:
        return [Path(folder, SKILL_FILE) for folder in self.folders]


def plan_promotion(
    archive: Archive, candidate: Candidate, scope: str, editors: Sequence[Editor], expected: str | None = None
) -> Promotion:
    """Unless told otherwise it expects the version the candidate was drafted against, and elsewhere none."""
    project = Path(scope) if scope else None
    if project and not (project.is_absolute() and project.is_dir()):
        raise SkillError(
            "SKILL_PROMOTION_UNSAFE",
            f"The workspace {project} is not a folder on this machine.",
            "Name its new place with `--workspace`.",
        )
    project = project and real(project)
    require_isolated(archive.home, [project] if project else [])
    active = registry.read_skill(archive, candidate.name, str(project or EVERYWHERE))
    if expected is None:
        expected = candidate.parent if active.scope == str(real(candidate.workspace)) else None
    # Promoting the active version again brings it to a new editor, or back to a folder it was deleted from.
    if active.version != candidate.version and not begins(active.version, expected or "none"):
        raise SkillError(
            "SKILL_PROMOTION_PARENT_MISMATCH",
            f"The active version of {candidate.name} is {short(active.version)}, not {short(expected)}.",
            f"To replace it all the same, add `--expect {short(active.version)}`.",
        )
    wanted = (str(root / candidate.name) for root in roots_for(editors, project))
    plan = Promotion(candidate, active, [*dict.fromkeys([*active.folders, *wanted])])
    with registry.locked(archive):
        _check(archive, plan)
    return plan


def promote(archive: Archive, plan: Promotion) -> Skill:
    candidate, active = plan.candidate, plan.active
    with registry.locked(archive):
        _check(archive, plan)
        releases = active.releases
        if active.version != candidate.version:
            now = datetime.now(UTC)
            releases = [
                *releases,
                Release(candidate.id, candidate.version, sorted(candidate.conversations), now),
            ]
        skill = replace(active, folders=plan.folders, releases=releases)
        entry = ledger.next_entry(archive, "promoted", skill.key, candidate.id, active.version, skill.version)
        registry.record(archive, entry, skill, candidate.content)
    return skill


def roll_back(archive: Archive, name: str, scope: str | None = None) -> Skill:
    """A version whose candidate is gone or hidden is passed over; with none left, the skill goes."""
    with registry.locked(archive):
        ledger.read_ledger(archive)
        active = _find_active(archive, name, scope)
        for folder in active.folders:
            _require_ours(Path(folder), active)
        texts = {one.id: one.content for one in list_candidates(archive)}
        skill = replace(active, releases=[one for one in active.releases[:-1] if one.candidate in texts])
        restored = skill.releases[-1].candidate if skill.releases else None
        entry = ledger.next_entry(archive, "rolled-back", skill.key, restored, active.version, skill.version)
        registry.record(archive, entry, skill, texts[restored] if restored else None)
    return skill


def _find_active(archive: Archive, wanted: str, scope: str | None) -> Skill:
    fitting = [
        skill
        for skill in registry.active_skills(archive)
        if scope in (None, skill.scope)
        and (skill.name == wanted or begins(skill.releases[-1].candidate, wanted))
    ]
    if not fitting:
        raise SkillError(
            "SKILL_PROMOTION_ROLLBACK_REJECTED",
            f"Afterword has no active skill {wanted!r}{'' if scope is None else ' there'}.",
            "`afterword skills list` shows them.",
        )
    if len(fitting) > 1:
        places = ", ".join(f"{skill.name} ({skill.scope or 'global'})" for skill in fitting)
        raise NotFoundError(f"{wanted!r} fits several skills: {places}.", "Add `--workspace` or `--global`.")
    return fitting[0]


def _check(archive: Archive, plan: Promotion) -> None:
    candidate, active = find_candidate(archive, plan.candidate.id), plan.active
    candidate_id = candidate.id
    if not any(entry.candidate == candidate_id for entry in ledger.read_ledger(archive)):
        raise SkillError(
            "SKILL_CANDIDATE_INVALID", "The ledger has no record of this candidate being accepted."
        )
    if Masker(archive.settings).text(candidate.content) != candidate.content:
        raise SkillError("SKILL_CANDIDATE_INVALID", "This candidate holds text that a secret rule now masks.")
    if registry.read_skill(archive, active.name, active.scope) != active:
        raise SkillError(
            "SKILL_PROMOTION_CAS_MISMATCH",
            f"The active version of {active.name} has just changed.",
            "Run this again.",
        )
    # A skill of the same name in a folder that only another editor reads would be shadowed, or shadow ours.
    namesakes = [root / active.name for root in active_roots(Path(active.scope) if active.scope else None)]
    for folder in [*map(Path, plan.folders), *namesakes]:
        _require_ours(folder, active)


def _require_ours(folder: Path, active: Skill) -> None:
    if real(folder / SKILL_FILE) != folder / SKILL_FILE:
        fault = "is a link"
    elif str(folder) in active.folders:
        if registry.version_in(str(folder)) in (None, active.version):
            return
        fault = "has been edited since it was promoted"
    elif folder.exists() and (not folder.is_dir() or os.listdir(folder)):
        fault = "was not written by Afterword"
    else:
        return
    raise SkillError(
        "SKILL_NOT_OURS", f"{folder} {fault}, so it was left alone.", "Move it away to go ahead."
    )
