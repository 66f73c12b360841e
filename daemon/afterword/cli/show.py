"""`afterword show`."""

import argparse
import textwrap

import msgspec

from afterword.cli.options import add_flag
from afterword.cli.output import harmless, local_time, print_json, say, styled
from afterword.editors.tools import readable
from afterword.model import Conversation, Event, Tool
from afterword.query.sessions import SessionQuery

_SPEAKERS = {
    "prompt": "You",
    "reply": "Agent",
    "thinking": "Thinking",
    "summary": "Summary",
    "context": "Context",
}
_FOLDED_LENGTH = 90


def show_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="an id, or the start of one")
    add_flag(parser, "--full", "include thinking, and tools' input and output")


def show(args: argparse.Namespace) -> int:
    with SessionQuery() as query:
        conversation, events = query.read_session(args.id)
    if args.json:
        print_json({**msgspec.structs.asdict(conversation), "events": events})
    else:
        print_conversation(conversation, events, args.full)
    return 0


def print_conversation(conversation: Conversation, events: list[Event], full: bool = False) -> None:
    print(styled(conversation.title, "bold"))
    facts = {
        "id": f"{conversation.id} ({', '.join(filter(None, [conversation.editor, conversation.model]))})",
        "when": f"{local_time(conversation.created_at)} to {local_time(conversation.updated_at)}",
        "project": conversation.project,
        "tags": ", ".join(conversation.tags),
        "workspace": conversation.workspace,
        "parent": conversation.parent_id,
        "summary": conversation.summary,
    }
    for name, value in facts.items():
        if value:
            print(styled(f"{name:<10}", "dim") + harmless(value))
    for event in events:
        _print_event(event, full)


def _print_event(event: Event, full: bool) -> None:
    notes = [
        note for note, holds in (("live", event.live), (event.surface, event.surface != "current")) if holds
    ]
    place = styled(" ".join([f"#{event.seq}", *notes]), "dim")
    if tool := event.tool:
        outcome = "" if tool.status == "ok" else styled(f" {tool.status}", "red")
        print(
            f"  {place} {styled(tool.name, 'cyan')} {harmless(_folded(_subject(tool, event.files)))}{outcome}"
        )
        if full:
            say(textwrap.indent("\n".join(filter(None, [readable(tool.input), tool.output])), "      "))
    elif full or event.kind in ("prompt", "reply") or (event.seq == 0 and event.kind == "context"):
        when = styled(f" {local_time(event.time)}", "dim") if event.kind == "prompt" else ""
        print(f"\n{styled(_SPEAKERS[event.kind], 'bold')} {place}{when}")
        say(textwrap.indent(event.text.strip(), "  "))
    else:
        print(f"  {place} {styled(f'{event.kind}: {_folded(event.text)}', 'dim')}")


def _subject(tool: Tool, files: list[str]) -> str:
    arguments = tool.input if isinstance(tool.input, dict) else {}
    named = (arguments.get(name) for name in ("command", "cmd", "pattern", "query", "url", "description"))
    return ", ".join(files) or readable(next(filter(None, named), tool.input))


def _folded(text: str) -> str:
    line = " ".join(text[: 4 * _FOLDED_LENGTH].split())
    return line if len(line) <= _FOLDED_LENGTH else line[: _FOLDED_LENGTH - 1] + "…"
