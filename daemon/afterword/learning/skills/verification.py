"""Checking the ledger, and the candidates and active skills against it."""

from pathlib import Path

from msgspec import Struct

from afterword.archive.database import Archive
from afterword.learning.skills import ledger, registry
from afterword.learning.skills.candidates import damaged_candidates, drop_all, list_candidates
from afterword.learning.skills.errors import SkillError
from afterword.learning.skills.folders import SKILL_FILE
from afterword.learning.skills.storage import short


class Verification(Struct):
    ok: bool
    entries: int
    head: str | None
    problems: list[str]


def verify(archive: Archive) -> Verification:
    with registry.locked(archive):
        head, skills = ledger.read_head(archive), registry.active_skills(archive)
        try:
            problems = _unrecorded(archive, ledger.read_ledger(archive), skills)
        except SkillError as error:
            problems = [str(error)]
        problems += [f"{path} no longer matches its digest." for path in damaged_candidates(archive.home)]
        problems += [
            f"{Path(folder, SKILL_FILE)} {'has been edited since it was promoted' if found else 'is missing'}."
            for skill in skills
            for folder in skill.folders
            if (found := registry.version_in(folder)) != skill.version
        ]
    return Verification(not problems, head.sequence, head.digest, problems)


def restart_ledger(archive: Archive) -> None:
    """Active skills stay. Candidates go, as nothing vouches for them any more, and synthesis drafts them again."""
    with registry.locked(archive):
        with archive.writing():
            drop_all(archive.home)
            ledger.set_aside(archive)
        for skill in registry.active_skills(archive):
            registry.record(
                archive, ledger.next_entry(archive, "carried-over", skill.key, None, None, skill.version)
            )


def _unrecorded(archive: Archive, entries: list[ledger.Entry], skills: list[registry.Skill]) -> list[str]:
    proposed = {entry.candidate for entry in entries}
    problems = [
        f"The candidate {short(one.id)} is not in the ledger."
        for one in list_candidates(archive)
        if one.id not in proposed
    ]
    recorded = {entry.skill: entry.after for entry in entries if entry.decision != "proposed"}
    if {key: version for key, version in recorded.items() if version} != {
        one.key: one.version for one in skills
    }:
        problems.append("The skills that the archive has as active are not those that the ledger has.")
    return problems
