"""Conversations as plain data, before any editor's format."""

import math
import random
import statistics
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.synthetic.text import Text

MEDIAN_EVENTS = 53
MEAN_EVENTS = 100
MOST_EVENTS = 2_000
CHINESE_SHARE = 0.13
FAILED_SHARE = 0.08
SECRET_SHARE = 0.003

_REQUESTS = (
    "Fix the bug where", "Add a feature so that", "Why does", "Optimize the slow", "Deploy the", "Refactor",
    "Write documentation for", "Analyze the data in", "Please implement", "Can you check",
)  # fmt: skip
_FOLLOW_UPS = (
    "", "", "", "", "Now", "Also", "Thanks, that works. Next", "No, that's wrong.", "It still fails.",
    "Don't do that, always use", "Perfect.",
)  # fmt: skip
_CHINESE_REQUESTS = ("修复", "帮我实现", "优化一下", "部署", "分析数据", "写文档", "为什么")
_CHINESE_FOLLOW_UPS = ("", "", "", "继续", "不对", "还是报错", "好的谢谢")
_TOOLS = ("read",) * 7 + ("shell",) * 5 + ("edit",) * 5 + ("search",) * 3


@dataclass(frozen=True, slots=True)
class Project:
    root: Path
    workspace_id: str
    language: str
    identifiers: list[str]
    paths: list[str]


@dataclass(slots=True)
class Tool:
    kind: str
    argument: str
    output: str
    failed: bool
    old: str = ""
    new: str = ""


@dataclass(slots=True)
class Event:
    id: str
    kind: str
    time_ms: int
    request_id: str
    text: str = ""
    tool: Tool | None = None

    @property
    def iso_time(self) -> str:
        moment = datetime.fromtimestamp(self.time_ms / 1000, UTC)
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    @property
    def content(self) -> str:
        tool = self.tool
        return f"{tool.argument}\n{tool.old}\n{tool.new}\n{tool.output}" if tool else self.text


@dataclass(slots=True)
class Conversation:
    id: str
    title: str
    project: Project
    chinese: bool
    events: list[Event] = field(default_factory=list)


def sizes(count: int, rng: random.Random) -> list[int]:
    """Events per conversation: a log-normal's quantiles, so every seed has the same totals."""
    sigma = math.sqrt(2 * math.log(MEAN_EVENTS / MEDIAN_EVENTS))
    normal = statistics.NormalDist(math.log(MEDIAN_EVENTS), sigma)
    result = [
        min(MOST_EVENTS, max(2, round(math.exp(normal.inv_cdf((i + 0.5) / count))))) for i in range(count)
    ]
    # Clipping the tail loses events. Returning them to the upper half leaves the median alone.
    growable = [i for i in range(count // 2 + 1, count) if result[i] < MOST_EVENTS // 2] or [count - 1]
    for i in range(count * MEAN_EVENTS - sum(result)):
        result[growable[i % len(growable)]] += 1
    rng.shuffle(result)
    return result


class Author:
    """Invents projects and conversations, and remembers the fake secrets it put in them."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self.rng = text.rng
        self.secrets: list[str] = []

    def project(self, root: Path) -> Project:
        language = self.rng.choice(("py", "ts"))
        identifiers = [self.text.identifier(language) for _ in range(8_000)]
        paths = [self.text.path(language) for _ in range(300)]
        return Project(root, self.text.hex(32), language, identifiers, paths)

    def conversation(self, project: Project, size: int, start_ms: int) -> Conversation:
        chinese = self.rng.random() < CHINESE_SHARE
        conversation = Conversation(self.text.uuid(), self.text.title(chinese), project, chinese)
        files = self.rng.sample(project.paths, 4 + min(size // 10, 40))
        now = start_ms
        request_id = ""
        for kind in self._kinds(size):
            if kind == "prompt":
                request_id = self.text.uuid()
            now += self.rng.randrange(20_000, 300_000) if kind == "prompt" else self.rng.randrange(300, 9_000)
            event = Event(self.text.uuid(), kind, now, request_id)
            if kind == "tool":
                event.tool = self._tool(project, files)
            else:
                event.text = self._prose(kind, conversation, files)
            conversation.events.append(event)
        return conversation

    def _kinds(self, size: int) -> list[str]:
        """About 6% prompts, 15% thinking, 29% replies and 50% tool calls, in whole turns."""
        kinds: list[str] = []
        while (left := size - len(kinds)) > 0:
            steps = int(self.rng.expovariate(1 / 17.5))
            if steps + 4 > left:
                steps = left - 2
            kinds += [
                "prompt",
                *self.rng.choices(("tool", "thinking", "reply"), (57, 17, 26), k=steps),
                "reply",
            ]
        return kinds

    def _prose(self, kind: str, conversation: Conversation, files: list[str]) -> str:
        text, rng, project, chinese = self.text, self.rng, conversation.project, conversation.chinese
        mentions = rng.choices(project.identifiers, k=4) + files[:2]
        mean = {"prompt": 240, "thinking": 640, "reply": 480}[kind]
        body = text.prose(text.length(mean // 2 if chinese else mean), chinese, mentions)
        if kind == "prompt":
            first, later = (_CHINESE_REQUESTS, _CHINESE_FOLLOW_UPS) if chinese else (_REQUESTS, _FOLLOW_UPS)
            return self._leak(f"{rng.choice(later if conversation.events else first)} {body}".lstrip())
        if kind == "reply" and rng.random() < 0.15:
            code = text.lines(project.language, text.length(400), project.identifiers, files)
            return f"{body}\n\n```{project.language}\n{code}\n```"
        return body

    def _tool(self, project: Project, files: list[str]) -> Tool:
        def lines(kind: str, mean: int = 0) -> str:
            return self.text.lines(kind, self.text.length(mean) if mean else 0, project.identifiers, files)

        kind = self.rng.choice(_TOOLS)
        tool = Tool(kind, f"{project.root}/{self.rng.choice(files)}", "", self.rng.random() < FAILED_SHARE)
        if kind == "shell":
            tool.argument, tool.output = lines("command"), self._leak(lines("terminal", 1_500))
            if tool.failed:
                tool.output += "\n" + lines("failure")
            return tool
        if kind == "search":
            tool.argument = self.rng.choice(project.identifiers)
        if kind == "edit":
            tool.old, tool.new = lines(project.language, 400), lines(project.language, 800)
        if tool.failed:
            problem = "String to replace not found in file" if kind == "edit" else "No such file or directory"
            tool.output = f"{problem}: {tool.argument}"
        elif kind == "edit":
            tool.output = f"The file {tool.argument} has been updated."
        else:
            tool.output = self._leak(
                lines("matches", 1_500) if kind == "search" else lines(project.language, 3_000)
            )
        return tool

    def _leak(self, body: str) -> str:
        if self.rng.random() >= SECRET_SHARE:
            return body
        line, value = self.text.secret()
        self.secrets.append(value)
        return f"{body}\n{line}\n"
