"""Write a scratch HOME full of invented Cursor and Claude Code conversations, and its `truth.json`."""

import argparse
import json
import random
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.synthetic import claude
from benchmarks.synthetic.conversations import Author, Conversation, Project, sizes
from benchmarks.synthetic.cursor import CursorStore
from benchmarks.synthetic.text import Text

Truth = dict[str, Any]

# Cursor conversations and Claude Code transcripts.
SIZES = {"small": (100, 30), "usual": (1_000, 300), "large": (10_000, 3_000)}
COMMON_WORD = "function"
CHINESE_WORD = "配置"
# No word of the vocabulary starts with "z", so this one occurs only where it is planted.
RARE_WORD = "zugzwang"

_RARE_CONVERSATIONS = 3
_PROJECTS = "shop billing gateway dashboard crawler mobile search infra ledger notes scheduler analytics"
_DAY_MS = 86_400_000


def generate(home: Path, size: str, seed: int, *, cursor_only: bool = False) -> Truth:
    """Fill `home`. A seed fixes everything but the dates, which cover the half year before today."""
    rng = random.Random(seed)
    text = Text(rng)
    author = Author(text)
    projects = [author.project(home / "projects" / name) for name in _PROJECTS.split()]
    popularity = [1 / rank for rank in range(1, len(projects) + 1)]
    today = int(time.time() * 1000) // _DAY_MS * _DAY_MS
    cursor_count, claude_count = SIZES[size]
    rare = set(rng.sample(range(cursor_count), _RARE_CONVERSATIONS))
    entries: list[Truth] = []

    def invent(editor: str, index: int, count: int, events: int) -> Conversation:
        start = today - 2 * _DAY_MS - 180 * _DAY_MS * (count - index) // count
        conversation = author.conversation(rng.choices(projects, popularity)[0], events, start)
        if editor == "cursor" and index in rare:
            conversation.events[-1].text += f"\n\nThat was a {RARE_WORD} position."
        entries.append(_describe(editor, conversation))
        return conversation

    with closing(CursorStore(home)) as store:
        # Nothing reads the store yet, and a journal would write every page twice.
        store.db.pragma("journal_mode", "off")
        store.db.pragma("synchronous", "off")
        for project in projects:
            _write_repository(project)
            store.add_workspace(project)
        for index, events in enumerate(sizes(cursor_count, rng)):
            store.add(invent("cursor", index, cursor_count, events), text)
        store.db.pragma("journal_mode", "wal")
    if not cursor_only:
        for index, events in enumerate(sizes(claude_count, rng)):
            claude.write_transcript(home, invent("claude-code", index, claude_count, events), text)

    truth: Truth = {
        "size": size,
        "seed": seed,
        "conversations": len(entries),
        "events": sum((Counter(entry["events"]) for entry in entries), Counter()),
        "failed_tools": sum(entry["failed_tools"] for entry in entries),
        "characters": sum(entry["characters"] for entry in entries),
        "common_word": COMMON_WORD,
        "rare_word": RARE_WORD,
        "rare_word_conversations": [entries[index]["id"] for index in sorted(rare)],
        "chinese_word": CHINESE_WORD,
        "secrets": author.secrets,
        "by_conversation": entries,
    }
    (home / "truth.json").write_text(json.dumps(truth, ensure_ascii=False, indent=1), encoding="utf-8")
    return truth


def _describe(editor: str, conversation: Conversation) -> Truth:
    events = conversation.events
    return {
        "id": conversation.id,
        "editor": editor,
        "workspace": str(conversation.project.root),
        "chinese": conversation.chinese,
        "events": Counter(event.kind for event in events),
        "failed_tools": sum(event.tool.failed for event in events if event.tool),
        "characters": sum(len(event.content) for event in events),
    }


def _write_repository(project: Project) -> None:
    git = project.root / ".git"
    # Git itself recognises a repository only if these two folders exist.
    (git / "objects").mkdir(parents=True)
    (git / "refs").mkdir()
    (git / "HEAD").write_text("ref: refs/heads/main\n")
    (git / "config").write_text(
        "[core]\n\trepositoryformatversion = 0\n\tbare = false\n"
        f'[remote "origin"]\n\turl = https://git.example.com/acme/{project.root.name}.git\n'
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.corpus", description=__doc__)
    parser.add_argument("home", type=Path, metavar="HOME_DIR", help="a new or empty folder")
    parser.add_argument("--size", choices=SIZES, default="usual")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cursor-only", action="store_true", help="write no Claude Code transcripts")
    args = parser.parse_args()
    home = args.home.resolve()
    if home.exists() and (not home.is_dir() or any(home.iterdir())):
        parser.error(f"{home} is not an empty folder")
    truth = generate(home, args.size, args.seed, cursor_only=args.cursor_only)
    print(f"{truth['conversations']:,} conversations and {truth['events'].total():,} events in {home}")


if __name__ == "__main__":
    main()
