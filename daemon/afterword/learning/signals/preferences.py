"""Lasting preferences in a person's own words, as against instructions for the task in hand.

A sentence counts when it says that it lasts ("from now on", "always", "in this repo"), or when it chooses between
two tools that do the same job. A choice between two variables, or a rule for the product, is only this task's.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

# A longer prompt is mostly pasted, and only its first and last paragraphs are likely to be the person's.
_LONGEST_PROMPT = 1500
_LONGEST_SENTENCE = 240
_CUES = (
    "always", "never", "prefer", "use ", "uses ", "using ", "now on", "going forward", "future", "remember",
    "whenever", "every time", "this repo", "this project", "this codebase", " ever ", "stop ",
)  # fmt: skip
_CHINESE_CUES = re.compile("以后|今后|从现在|记住|总是|始终|永远|一律|每次|喜欢|习惯|项目|仓库|用")
_NOT_SAID = re.compile(r"```.*?(?:```|\Z)|<([\w-]+)[^<>\n]*>.*?</\1>|^(?:>| {4}|\t)[^\n]*", re.S | re.M)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_LEAD = re.compile(
    r"(?:[-*•]\s+|\d+[.)]\s+|(?:no|nope|ok|okay|also|and|but|oh|btw|please|note|important|actually|yes|thanks)\b\W+"
    r"|请|另外|还有|不对|[，,\s])*"
)
_PASSING = re.compile(
    r"[?？]\s*$|[:：]$|[吗呢]\W*$|\b(?:for now|this time|just this|this once|today|yet|temporarily|for the moment"
    r"|never mind|(?:for|in|on) (?:this|that) "
    r"(?:one|task|test|file|function|change|pr|commit|run|case|step|branch|line|session))\b"
    r"|这次|本次|暂时|临时|先用|今天|这个(?:文件|函数|任务)"
)
_WORK = (
    r"(?:use|run|write|commit|push|force[- ]push|merge|rebase|amend|squash|ask|reply|respond|answer|explain|prefer|keep"
    r"|format|lint|test|edit|modify|touch|change|install|add|put|name|indent|mock|import|hard-?code|skip|follow|check"
    r"|include|mention|update|delete|remove|create|make sure|branch|sign|work|read|tell|talk|speak|pin|deploy|leave)\b"
)
_HERE = r"(?:in|for|across) (?:this|our|my|all(?: my| our)?) (?:repo|repository|project|codebase)s?"
_DO = rf"(?:please )?(?:(?:you|we) (?:should |must )?)?(?:always |never |only |don'?t |do not )?{_WORK}"
_LASTING = re.compile(
    rf"""(?:from now on|going forward|in (?:the )?future|{_HERE})\W+{_DO}
|{_DO}.*\b(?:from now on|going forward|in (?:the )?future\W*$)
|(?:(?:you|we) (?:should |must )?|(?:remember|make sure) to |i want you to )?
(?:always|never|(?:don'?t|do not) ever) {_WORK}
|(?:don'?t|do not|only) {_WORK}.*\b{_HERE}
|use .*\b{_HERE}
|remember(?:[:,]| that)\s*(?:{_DO}|(?:we|i) )
|(?:whenever|every time) you \w+.*, {_DO}
|i (?:always |really |generally |usually )?prefer (?!(?:the|this|that|it|your|option|to keep|[a-d1-4])\b)
|(?:we|this (?:repo|project|codebase)) (?:only |don'?t |do not |doesn'?t )?uses? .*(?:\bhere\W*$|\bhere,|, not |{_HERE})
|stop (?:using|adding|writing|asking|committing|apologi[sz]ing) (?!(?:the|this|that|it)\b)
|(?:以后|今后|从现在(?:开始|起))[，, ]*(?!再|可能|会|的|有|我们?(?:再|会|可能)|也许|如果).*(?:用|要|别|都|请|先|一律)
|记住[，,：: ]*.*(?:用|要|别|必须)
|(?:你要?|我们)?(?:总是|始终|一律|永远)(?:都|要)?(?:使用|用|不要|别|先|运行|写)
|每次(?:提交|改完|修改|推送|写完|回复|回答).*(?:都|要|先)
|我(?:更|比较)?(?:喜欢|习惯)(?:用|使用)
|(?:在)?(?:这个|本|我们的?)(?:项目|仓库)(?:里|中)?[，, ]*(?:都|只|统一|一律)?(?:使用|用|不要|不用|禁止)""".replace(
        "\n", ""
    )
)
_NAME = r"`?([a-z][\w+#-]*(?:\.\w+)?)`?"
_CHOICES = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"\b(?:uses?|prefer) {_NAME}(?: [\w ]{{1,30}}?)?[, (—-]+"
        rf"(?:and |but )?(?:not|never|instead of|rather than|over) (?:use )?{_NAME}",
        rf"(?<![不别要])用 ?{_NAME}[ ，,]*(?:而不是|而非|不要用?|不用|别用|代替|不是) ?{_NAME}",
    )
]
_REFUSALS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"\b(?:don'?t use|do not use|never use|stop using) {_NAME}[\w ]{{0,30}}[,;. —-]+"
        rf"(?:we |always |please )?use {_NAME}",
        rf"(?:不要|别|不)(?:再)?使?用 ?{_NAME}[ ，,了]*(?:请|要|改)?使?用 ?{_NAME}",
    )
]
_INSTRUCTS = re.compile(
    r"(?:we |you should |here,? )?(?:use|don'?t use|do not use)\b|(?:这里|我们)?(?:要|不要|别)?使?用"
)
_RIVALS = [
    frozenset(names.split())
    for names in (
        "npm pnpm yarn bun", "pip uv poetry pipenv conda pdm", "pytest unittest nose", "jest vitest mocha",
        "tabs spaces",
        "ruff black flake8 pylint", "eslint prettier biome", "make just mise task", "docker podman",
        "rg ripgrep grep",
        "maven mvn gradle", "rebase merge", "python python3", "typescript javascript",
        "mypy pyright",
    )
]  # fmt: skip


class Preference(NamedTuple):
    topic: str
    """The same for two statements about one choice, whichever way each goes."""
    words: str
    chosen: str | None = None
    rejected: str | None = None


def find_preferences(prompt: str) -> Iterator[Preference]:
    if len(prompt) > _LONGEST_PROMPT:
        first, last = prompt.partition("\n\n")[0], prompt.rpartition("\n\n")[2]
        prompt = "\n".join(part for part in (first, last) if len(part) <= 2 * _LONGEST_SENTENCE)
    if not _has_cue(prompt):
        return
    for sentence in _SENTENCE_END.split(_NOT_SAID.sub("\n", prompt)):
        if len(sentence) <= _LONGEST_SENTENCE and (found := _preference_in(sentence.strip())):
            yield found


def _has_cue(text: str) -> bool:
    return any(map(text.lower().__contains__, _CUES)) or (
        not text.isascii() and bool(_CHINESE_CUES.search(text))
    )


def _preference_in(sentence: str) -> Preference | None:
    plain = _LEAD.sub("", sentence.lower().replace("’", "'").replace("**", ""), count=1)
    lasting = _LASTING.match(plain)
    if not (lasting or _INSTRUCTS.match(plain)) or _PASSING.search(plain):
        return None
    words = sentence.lstrip("-*• ")
    pairs = [found.group(1, 2) for pattern in _CHOICES if (found := pattern.search(plain))]
    pairs += [found.group(2, 1) for pattern in _REFUSALS if (found := pattern.search(plain))]
    for chosen, rejected in pairs:
        if lasting or any({chosen, rejected} <= rivals for rivals in _RIVALS):
            return Preference(" or ".join(sorted((chosen, rejected))), words, chosen, rejected)
    return Preference(" ".join(re.findall(r"\w[\w'+#-]*", plain)), words) if lasting else None
