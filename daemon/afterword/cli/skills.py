"""`afterword skills`, and the report of `afterword learning synthesize`."""

import argparse
import os
import shlex
from collections.abc import Callable

import msgspec

from afterword.archive.database import Archive
from afterword.cli.common import confirm, open_archive
from afterword.cli.options import add_flag
from afterword.cli.output import counted, local_time, print_json, say, styled, warn
from afterword.errors import AfterwordError, UsageError
from afterword.learning.skills import registry
from afterword.learning.skills.candidates import damaged_candidates, find_candidate
from afterword.learning.skills.catalogue import list_skills
from afterword.learning.skills.folders import real
from afterword.learning.skills.registry import EVERYWHERE, Skill
from afterword.learning.skills.storage import short
from afterword.workspaces import find_workspace

_TAKE_AN_ID = ("show", "promote", "rollback")


def skills_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=[*_ACTIONS])
    parser.add_argument(
        "id", nargs="?", metavar="ID", help="a skill's name, or the start of a candidate's id"
    )
    parser.add_argument("--workspace", metavar="FOLDER", help="this folder; default: where it was learned")
    parser.add_argument("--global", action="store_true", dest="everywhere", help="every workspace")
    parser.add_argument("--expect", metavar="VERSION", help="promote: the active version to replace, or none")
    add_flag(parser, "--restart", "verify: set a broken ledger aside and begin a new one")
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask")


def skills(args: argparse.Namespace) -> int:
    if (args.id is None) == (args.action in _TAKE_AN_ID):
        raise UsageError(f"`skills {args.action}` takes {'a name or an id' if args.id is None else 'no id'}.")
    if args.expect is not None and args.action != "promote":
        raise UsageError("`--expect` goes with `skills promote`.")
    if args.restart and args.action != "verify":
        raise UsageError("`--restart` goes with `skills verify`.")
    if args.everywhere and args.workspace is not None:
        raise UsageError("Give `--workspace` or `--global`, not both.")
    with open_archive() as archive:
        registry.settle(archive)
        return _ACTIONS[args.action](archive, args) or 0


def report_synthesis(archive: Archive, args: argparse.Namespace) -> int:
    from afterword.learning.skills.synthesis import synthesize

    result, settings = synthesize(archive), archive.settings.learning
    if result.reason:
        warn(f"afterword: {result.reason}")
    if args.json:
        print_json(result)
    elif not result.reason:
        for verb, outcomes in (("Drafted", result.candidates), ("Skipped", result.skipped)):
            for one in outcomes:
                say(f"{verb} {one.name} ({counted(one.support, 'turn')} in {one.workspace}): {one.reason}")
        if result.created:
            say(
                "Nothing is active yet. Read one with `afterword skills show NAME`, then `skills promote` it."
            )
        elif not result.skipped:
            say(
                f"No routine recurs in {settings.min_support} turns of one workspace"
                f" that score {settings.min_score} or more."
            )
    return int(result.status != "completed")


def _list(archive: Archive, args: argparse.Namespace) -> None:
    scope = _scope(args)
    rows = [row for row in list_skills(archive) if scope in (None, row.workspace, *row.active_in)]
    for path in damaged_candidates(archive.home):
        warn(f"{path} no longer matches its digest, and is ignored.")
    if args.json:
        print_json(rows)
    elif not rows:
        warn("There are no skills. `afterword learning synthesize` drafts them from routines that recur.")
    for row in () if args.json else rows:
        places = ", ".join(scope or "every workspace" for scope in row.active_in)
        state = f"active in {places}" if places else f"{row.state} from {row.workspace}"
        print(
            styled(short(row.id), "cyan"),
            local_time(row.created_at),
            styled(row.name, "bold"),
            "",
            styled(state, "dim"),
        )
        say(f"{'':13}{row.description}")


def _show(archive: Archive, args: argparse.Namespace) -> None:
    candidate = find_candidate(archive, args.id, _scope(args))
    [row] = (row for row in list_skills(archive) if row.id == candidate.id)
    if args.json:
        print_json(msgspec.structs.asdict(candidate) | msgspec.structs.asdict(row))
    else:
        say(candidate.content.rstrip())
        warn(f"\n{short(row.id)}, version {short(row.version)}: {row.state}; {candidate.verdict}.")


def _promote(archive: Archive, args: argparse.Namespace) -> None:
    from afterword.learning.skills.promotion import plan_promotion, promote
    from afterword.service.install import editors_to_hook

    scope = _scope(args)
    candidate = find_candidate(archive, args.id, scope)
    plan = plan_promotion(
        archive, candidate, candidate.workspace if scope is None else scope, editors_to_hook(), args.expect
    )
    place, files = plan.active.scope, "".join(f"\n  {path}" for path in plan.files)
    replacing = f", in place of version {short(plan.active.version)}" if plan.active.version else ""
    warn(
        f"{candidate.content}\nThis makes it active in {place or 'every workspace'}{replacing}, by writing:{files}"
    )
    if not args.yes:
        confirm("Promote it?", "Nothing was promoted")
    elif scope is None and find_workspace(os.getcwd()).root != place:
        raise AfterwordError(
            "Nothing was promoted: `--yes` writes only into a repository that you name or are in.",
            f"Add `--workspace {shlex.quote(place)}`.",
        )
    skill = promote(archive, plan)
    _report(args, skill, f"Promoted {skill.name}. `afterword skills rollback {skill.name}` undoes it.")


def _rollback(archive: Archive, args: argparse.Namespace) -> None:
    from afterword.learning.skills.promotion import roll_back

    skill = roll_back(archive, args.id, _scope(args))
    done = f"is back at version {short(skill.version)}" if skill.version else "is no longer active. Removed"
    _report(args, skill, f"{skill.name} {done}:" + "".join(f"\n  {path}" for path in skill.files))


def _verify(archive: Archive, args: argparse.Namespace) -> int:
    from afterword.learning.skills.verification import restart_ledger, verify

    if args.restart:
        if not args.yes:
            confirm("Begin a new ledger, and delete the candidates?", "Nothing was changed")
        restart_ledger(archive)
    result = verify(archive)
    if args.json:
        print_json(result)
    else:
        say(
            "\n".join(result.problems)
            or f"The ledger ({counted(result.entries, 'line')}), the candidates and the active skills agree."
        )
    return int(not result.ok)


def _scope(args: argparse.Namespace) -> str | None:
    if args.workspace is None:
        return EVERYWHERE if args.everywhere else None
    return str(real(os.path.expanduser(args.workspace)))


def _report(args: argparse.Namespace, skill: Skill, text: str) -> None:
    if args.json:
        print_json(
            {
                "name": skill.name,
                "workspace": skill.scope or None,
                "version": skill.version,
                "files": skill.files,
            }
        )
    else:
        say(text)


_ACTIONS: dict[str, Callable[[Archive, argparse.Namespace], int | None]] = {
    "list": _list,
    "show": _show,
    "promote": _promote,
    "rollback": _rollback,
    "verify": _verify,
}
