"""`afterword trace`."""

import argparse
from collections.abc import Iterator

from afterword.cli.output import harmless, local_time, print_json, short_ids, styled
from afterword.cli.values import whole_number
from afterword.model import Conversation
from afterword.query.results import Descendant, EventTrace, Lineage
from afterword.query.sessions import SessionQuery


def trace_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="an id, or the start of one")
    parser.add_argument("--event", type=whole_number, metavar="SEQ", help="trace this event of it instead")


def trace(args: argparse.Namespace) -> int:
    with SessionQuery() as query:
        found = query.trace_session(args.id) if args.event is None else query.trace_event(args.id, args.event)
    if args.json:
        print_json(found)
    elif isinstance(found, Lineage):
        _print_lineage(found)
    else:
        _print_event_trace(found)
    return 0


def _print_lineage(lineage: Lineage) -> None:
    tree = Descendant(lineage.target, lineage.descendants)
    for ancestor in lineage.ancestors:
        tree = Descendant(ancestor, [tree])
    if lineage.unresolved_parent_id:
        print(styled(f"{lineage.unresolved_parent_id} (not in the archive)", "dim"))
    lines = [*_branches(tree, is_root=lineage.complete)]
    ids = short_ids([session.id for _, session in lines])
    for branch, session in lines:
        title = " ".join(session.title.split())
        print(
            branch + styled(ids[session.id], "cyan"),
            styled(local_time(session.created_at), "dim"),
            styled(f"{title} ←", "bold") if session is lineage.target else harmless(title),
        )


def _branches(tree: Descendant, is_root: bool) -> Iterator[tuple[str, Conversation]]:
    pending = [(tree, "", "") if is_root else (tree, "└─ ", "   ")]
    while pending:
        node, branch, below = pending.pop()
        yield branch, node.session
        for at, child in enumerate(reversed(node.descendants)):
            pending.append((child, below + ("├─ " if at else "└─ "), below + ("│  " if at else "   ")))


def _print_event_trace(found: EventTrace) -> None:
    target = found.target
    print(styled(f"#{target.seq}", "cyan"), f"{target.kind}, {target.surface}, {local_time(target.time)}")
    relations = {
        "replaced by": found.replacement_chain,
        "replaces": found.replaced_event_seqs,
        "comes from": found.source_event_seqs,
        "led to": found.derived_event_seqs,
    }
    for name, seqs in relations.items():
        print(styled(f"{name:<13}", "dim") + (" ".join(f"#{seq}" for seq in seqs) or "nothing"))
