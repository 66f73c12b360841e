"""A conversation as one HTML file that runs nothing and fetches nothing."""

import base64
import hashlib
import html
import re
from collections.abc import Iterable, Iterator
from importlib import resources
from string import Template

from markdown_it import MarkdownIt

from afterword.export import wording
from afterword.model import Conversation, Event
from afterword.printable import harmless

_FILES = resources.files("afterword.export")
_HEAD = Template(_FILES.joinpath("page.html").read_text(encoding="utf-8"))
_STYLE = _FILES.joinpath("page.css").read_text(encoding="utf-8")
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(re.match("https?://|mailto:", url, re.IGNORECASE))


# Without its rule an image is a link, and a link definition stays visible as text.
_MARKDOWN = _Markdown("js-default", {"html": False, "breaks": True}).disable(["image", "reference"])


def opening(conversation: Conversation) -> str:
    return f"<!doctype html>\n{wording.signature(conversation)}"


def render(conversation: Conversation, events: Iterable[Event]) -> Iterator[str]:
    facts = wording.facts(conversation).items()
    yield opening(conversation) + _HEAD.substitute(
        style=_STYLE,
        style_hash=_STYLE_HASH,
        title=_text(wording.title(conversation)),
        facts="".join(f"<dt>{name}</dt><dd>{_text(value)}</dd>" for name, value in facts),
    )
    for event in events:
        yield _spoken(event) if event.kind in ("prompt", "reply") else _folded(event)
    yield "</main>\n</body>\n</html>\n"


def _spoken(event: Event) -> str:
    # People do not write Markdown: a prompt's indentation and underscores have to survive.
    body = _as_typed(event.text) if event.kind == "prompt" else _rendered(event.text)
    time = f"<time>{wording.when(event.time)}</time>" if event.kind == "prompt" else ""
    heading = f"<header><b>{wording.SPEAKERS[event.kind]}</b>{time}{_badges(event)}</header>"
    return f"<article {_attributes(event)}>{heading}{body}</article>\n"


def _folded(event: Event) -> str:
    body = _as_typed(event.text) if event.kind == "context" else _rendered(event.text)
    name, gist = wording.SPEAKERS.get(event.kind, "Tool"), event.text
    if tool := event.tool:
        name, gist = tool.name, wording.subject(tool, event.files)
        parts = wording.tool_parts(tool).items()
        body += "".join(f'<p class="part">{part}</p><pre>\n{_text(text)}</pre>' for part, text in parts)
    summary = f'<b>{_text(name)}</b><span class="gist">{_text(wording.one_line(gist))}</span>{_badges(event)}'
    return f'<details {_attributes(event)}><summary>{summary}</summary><div class="body">{body}</div></details>\n'


def _attributes(event: Event) -> str:
    classes = [event.kind, event.surface, *([event.tool.status] if event.tool else [])]
    return f'id="e{event.seq}" class="{" ".join(classes)}"'


def _badges(event: Event) -> str:
    outcome = wording.outcome(event.tool) if event.tool else ""
    badges = [("badge", note) for note in wording.notes(event)] + [("badge outcome", outcome)]
    return "".join(f'<span class="{kind}">{_text(words)}</span>' for kind, words in badges if words)


def _rendered(text: str) -> str:
    if len(text) > wording.LONGEST_MARKDOWN:
        return _as_typed(text)
    # The policy allows no inline style, which is how a table's columns are aligned. Text cannot hold a quote here.
    markup: str = _MARKDOWN.render(harmless(text))
    return markup.replace(' style="text-align:', ' class="')


def _as_typed(text: str) -> str:
    return f'<p class="typed">{_text(text)}</p>'


def _text(text: str) -> str:
    return html.escape(harmless(text))
