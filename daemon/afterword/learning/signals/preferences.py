"""Lasting preferences in a person's own words, as against instructions for the task in hand.

A sentence counts when it gives a rule that lasts ("from now on", "always", "our convention"), or when it chooses
between two tools that do the same job. "In this repo" alone says where, not for how long. A question, a complaint,
a choice between two variables and a rule for the product are only this task's.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

# A longer prompt is mostly pasted, and only its first and last paragraphs are likely to be the person's.
_LONGEST_PROMPT = 1500
_LONGEST_SENTENCE = 240
_CUES = (
    "always", "never", "prefer", "use ", "uses ", "using ", "now on", "going forward", "future", "remember",
    "whenever", "every time", "this repo", "this project", "this codebase", " ever", "stop ",
    "next time", "told you", "convention", "our rule", "our policy", "code style", "our standard",
)  # fmt: skip
_CHINESE_CUES = re.compile(
    "以后|今后|从现在|记住|总是|始终|永远|一律|每次|喜欢|习惯|项目|仓库|用|[别要]再|规范|约定|惯例|下次|说过"
)
_NOT_SAID = re.compile(r"```.*?(?:```|\Z)|<([\w-]+)[^<>\n]*>.*?</\1>|^(?:>| {4}|\t)[^\n]*", re.S | re.M)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?![Ee]ver\b|EVER\b|\s)|(?<=[。！？])|\n")
_LEAD = re.compile(
    r"(?:[-*•]\s+|\d+[.)]\s+|(?:no(?! \w)|no(?= (?:use(?! of)|always|never|don))|pls|plz|nope|ok|okay|also"
    r"|and|but|oh|btw|please|note|important|actually|yes|thanks)\b\W+"
    r"|请|另外|还有|不对|[，,\s])*"
)
_PASSING = re.compile(
    r"[?？]\s*$|[:：]$|[吗呢]\W*$|什么|哪|怎么|为何|是否|是不是|有没有|多少|啥"
    r"|\b(?:for now|this time|just this|this once|today|yet|temporarily"
    r"|never mind|the other|for the (?:demo|moment|rest of)|(?:for|in|on) (?:this|that) "
    r"(?:one|task|test|file|function|change|pr|commit|run|case|step|branch|line|session))\b"
    r"|这次|本次|暂时|临时|先用|今天|一下|[写加]个|这个(?:文件|函数|任务)"
)
_WORK = (
    r"(?:use|run|write|commit|push|force[- ]push|merge|rebase|amend|squash|ask|reply|respond|answer|explain|prefer|keep"
    r"|format|lint|test|edit|modify|touch|change|install|add|put|name|indent|mock|import|hard-?code|skip|follow|check"
    r"|include|mention|update|delete|remove|create|make sure|branch|sign|work|read|tell|talk|speak|pin|deploy|leave)\b"
)
_HERE = r"(?:in|for|across) (?:this|our|my|all(?: my| our)?) (?:repo|repository|project|codebase)s?"
_DO = rf"(?:please |pls )?(?:(?:you|we) (?:should |must )?)?(?:always |never |only |don'?t |do not )?{_WORK}"
_PARTICULAR = r"(?!(?:the|this|that|these|those|it)\b)"
_BAN = (
    rf"(?:no (?!(?:luck|change|need|idea|errors?|output|such|one|tests?)\b)[`\w]"
    rf"|(?:don'?t|do not|never) {_WORK} {_PARTICULAR})"
)
# "Use grep to find it" names a means to this task's end.
_USE = rf"(?:we |don'?t |do not |only )*use {_PARTICULAR}(?!.*\b(?:to|and) \w)"
_OBLIGED = (
    r"(?:(?:needs?|ha(?:s|ve)) to|must|should) (?:always |never )?be (?:run|written|named|formatted|signed)\b"
)
# What follows the time must be addressed to the agent: any other subject is a part of the product.
_ZH_DO = (
    r"(?:你|我们|请|都|就|要|一律|统一|只|一定|必须|记得|不要|不准|别|再|先|给我|自动|直接|擅自)*"
    r"(?:使?用(?!户|不了)|改用|写|问|跑|运行|加|提交|推送|回复|回答|解释)(?!这|那)"
)
_ZH_WHEN = (
    r"(?:(?:所有的?)?(?:提交|改完|修改|推送|写完|回复|回答|代码|注释|文档|测试|commit|安装|装)"
    r"[^，,。]{0,10}?[，, ]*)"
)
_ZH_MUST = r"(?=都要|都用|都先|都得|要|先|请|一律|统一|必须|记得|一定|不要|别|用)"
_SYMPTOM = re.compile(
    r"报错|失败|崩溃|超时|白屏|卡住|很慢|很久"
    r"|\b(?:run (?:out|into)|which is why|so it (?:crash|fail|break))"
)
_LASTING = re.compile(
    rf"""(?:from now on|going forward|in (?:the )?future|next time)\W+(?:{_DO}|{_BAN})
|{_DO}.*\b(?:from now on|going forward|in (?:the )?future\W*$)
|(?:{_HERE}\W+)?(?:(?:you|we) (?:should|must) |(?:remember|make sure) to |i want you to )?
(?:always|never|(?:don'?t|do not) ever) {_WORK}
|(?:{_HERE}\W+)?we (?:always|never) (?:use|commit|push|force[- ]push|merge|rebase|amend|squash|indent|pin|sign)\b
|{_HERE}\W+{_USE}
|{_USE}.*\b{_HERE}\W*$
|{_BAN}.*[.,] ever\W*$
|i(?:'ve| have)? (?:already )?told you(?: already| before| twice)?[,:]? (?:{_BAN}|not to use |(?:to )?{_USE})
|(?:our|the team'?s?|the project'?s?) (?:\w+ )?(?:convention|rule|policy|(?<=code )style|standard) (?:here )?is
 (?!(?:not|broken|wrong|failing|being|outdated|ignored|missing|in|a mess)\b)
|remember(?:[:,]| that)\s*(?:{_USE}|(?:always|never) {_WORK}|we (?:don'?t |only |always |never )?{_WORK}|.*\b{_OBLIGED})
|(?:whenever|every time) you \w+.*, (?!you (?!should|must)){_DO}
|i (?:always |really |generally |usually )?prefer (?!(?:the|this|that|it|your|option|to keep|[a-d1-4])\b)
|(?:we|this (?:repo|project|codebase)) (?:only |don'?t |do not |doesn'?t )?uses? (?!.*\b(?:but|so|and it)\b)
.*(?:\bhere\W*$|\bhere,|, not |{_HERE})
|stop (?:using|adding|writing|asking|committing|apologi[sz]ing) {_PARTICULAR}
|(?:以后|今后|下次|从现在(?:开始|起)|记住|我说过了?)[，,：: ]*(?!再|我们再)(?:{_ZH_WHEN}{_ZH_MUST})?{_ZH_DO}
|(?:你要|我们)?(?:始终|一律|永远|总是(?=使用|用|先)){_ZH_DO}
|每次{_ZH_WHEN}{_ZH_MUST}都?得?{_ZH_DO}
|(?:别|不要)再(?:给我)?(?:加|写|用|问)(?!这[^么]|那[^么]|了)
|(?:我们的?|团队的?|项目的?)+(?:代码|命名)?(?:规范|约定|惯例)是
|我(?:更|比较)?(?:喜欢|习惯)(?:用|使用)
|在?(?:这个|本|我们的?)(?:项目|仓库)[里中]?[，, ]*(?:都|只|统一|一律|不要?|禁止)*使?用(?![的了到过户不])""".replace(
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
EXCLUSIVE = [
    frozenset(names.split())
    for names in (
        "npm pnpm yarn bun", "pip uv poetry pipenv conda pdm", "pytest unittest nose", "jest vitest mocha",
        "tabs spaces", "docker podman", "maven gradle", "english chinese", "中文 英文",
    )
]  # fmt: skip
"""Choosing one of these rules out the others."""
_RIVALS = EXCLUSIVE + [
    frozenset(names.split())
    for names in (
        "ruff black flake8 pylint", "eslint prettier biome", "make just mise task", "rg ripgrep grep",
        "mvn gradle", "rebase merge", "python python3", "typescript javascript", "mypy pyright",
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
    if not (lasting or _INSTRUCTS.match(plain)) or _PASSING.search(plain) or _SYMPTOM.search(plain):
        return None
    words = sentence.lstrip("-*• ")
    pairs = [found.group(1, 2) for pattern in _CHOICES if (found := pattern.search(plain))]
    pairs += [found.group(2, 1) for pattern in _REFUSALS if (found := pattern.search(plain))]
    for chosen, rejected in pairs:
        if lasting or any({chosen, rejected} <= rivals for rivals in _RIVALS):
            return Preference(" or ".join(sorted((chosen, rejected))), words, chosen, rejected)
    return Preference(" ".join(re.findall(r"\w[\w'+#-]*", plain)), words) if lasting else None
