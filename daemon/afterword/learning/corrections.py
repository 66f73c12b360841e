"""Telling when a prompt says that the turn before it went wrong.

A word such as "wrong" or "don't" proves nothing alone. It has to open a sentence, or be said of the agent's work.
"""

import re

from afterword.learning.wordings import any_wording

_OPENING_LENGTH = 300
_QUOTED = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|\"[^\"\n]*\"|“[^”\n]*”|^>[^\n]*", re.S | re.M)
_POLITE_NO = re.compile(r"^no(?:pe)?\W+(?:thank|that'?s (?:all|it|fine|ok)|it'?s (?:fine|ok)|all good)")
_AT_THE_START = r"""
    (?:no|nope)(?:\ no)*\s*[,.!:;—]+\s*\pL
  | (?:nope|no\ (?:luck|effect|change|difference)|same\ (?:error|problem|issue)|nothing\ (?:changed|happens))
        (?:\ (?:again|still))?\s*(?:$|[,.!])
  | (?:no|nope)\ (?:i\ mean|don'?t|not\b|that'?s\ not|(?:use|remove|undo|revert|keep)\b)
  | (?:wrong|incorrect)(?:\W*$|\s*[,.!]|\ (?:file|branch|one|place|folder|directory|approach))
  | not\ (?:right|correct|quite|like\ that|that\b|what\ i)
  | (?:undo|redo|revert|roll\ back)(?:\W*$|\ (?:that|this|it|those|these|your|what\ you|the\ last\ (?:change|edit))\b)
  | what\ are\ you\ doing | stop\s*[,.!] | don'?t\ do\ (?:that|this)
  | i\ (?:said|meant|told\ you|asked\ (?:you\ )?(?:for|to))\b
  | still\ (?:fail|broken|not\b|wrong|crash|the\ same|(?:getting|seeing)\ the\ same|does\ ?n[o']t)
  | (?:does|did)\ ?n[o']?t\ (?:work|help|fix)
  | (?:不对|错了|不是(?:[，,。！!\s]|$|这|那|让你|要你|我)|重做|重来|重新(?:来|做|写|改)|撤销|撤回|改回|不行)
  | (?:没有?(?:效果|生效|变化|反应|作用|起作用|用)|不起作用|不管用|不生效|无效)[啊呀呢了]?(?:[，,。！!\s]|$)
"""
_ANYWHERE = r"""
    ^try\ again\W*$
  | \b(?:not|n't)\ (?:showing|working|loading|work|show|load|compile|build)\ any\ ?more
  | \b(?:that|this|it)(?:'?s|\ is|\ was|\ looks)\ (?:still\ |all\ |just\ |completely\ )?
        (?:wrong|incorrect|not\ (?:right|correct|working|what\ i|how\ ))
  | \b(?:that|this|it)\ (?:still\ )?(?:does|did)\ ?n[o']?t\ (?:work|help|fix|compile|build)
  | \b(?:it|that|this|tests?|build|ci|lint)(?:'s|\ is|\ are)?\ still\ (?:fail|broken|crash)
  | \byou(?:'ve|\ have)?\ (?:just\ |also\ |still\ )?
        (?:broke|forgot|missed|misunderstood|ignored|should\ ?n[o']t\ have|were\ supposed|(?:are|were)\ wrong)
  | \bi\ did\ ?n[o']?t\ (?:ask|say|mean|tell\ you|want\ you)\b
  | \bwhy\ (?:did|would)\ you\ (?:delete|remove|change|touch|revert|commit|push)
  | (?:[搞弄改写做理解]错了|你[又也把]?[搞弄改写删找放用看选]错|[搞弄改删找放]错(?:文件|地方|位置|分支|目录)了
        |你错了
        |(?:这|这样|这个|还是|完全)不对|不是我(?:想)?要的|不是这样|别这样|不要这样|我说的是
        |我没(?:有)?让你|(?:还是|仍然|依然)(?:不行|报错|失败|一样|老样子|没有?(?:效果|生效|变化|反应|用|好|解决))|改[了完]也?没有?(?:效果|生效|用)
        |改坏了)
"""
_LEAD_IN = r"(?:^|[.!?。！？\n]\s*)(?:(?:hm+|wait|ugh|oh|ah|sorry|actually|please|ok|but)[\s,.!]+)*"
_CORRECTION = f"{_LEAD_IN}(?:{_AT_THE_START})|{_ANYWHERE}"
_SUPPOSING = re.compile(
    r"(?:\b(?:if|whether|when|unless|in case|until)\b|如果|万一|以免|避免|要是|是否)[^.!?,。，\n]*$"
)


def is_correction(prompt: str) -> bool:
    opening = (
        prompt[:_OPENING_LENGTH].lower().replace("’", "'").replace("\xa0", " ").replace("  ", " ").strip()
    )
    if not any_wording(_CORRECTION).search(opening.encode(errors="replace")):
        return False
    words = _POLITE_NO.sub("", _QUOTED.sub("…", opening)).encode(errors="replace")
    found = any_wording(_CORRECTION).search(words)
    return bool(found and not _SUPPOSING.search(words[: found.start() + 3].decode(errors="ignore")))
