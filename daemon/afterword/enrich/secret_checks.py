"""Judge whether text that sits where a secret could be is one, or is code, prose or a placeholder."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

from msgspec import Struct


class Candidate(Struct, gc=False):
    before: str
    value: str
    after: str


NameKind = Literal["password", "credential", "ambiguous"]
"""A password may be any word. Under an ambiguous name, such as `token`, only a random value is a secret."""

_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|密码|口令|密钥|秘钥|令牌")
_VARIANT = re.compile(r" (?:prod|production|dev|staging|test|live|old|new|value|data|b|base)$")
_NAME_KINDS: list[tuple[NameKind | None, re.Pattern[str]]] = [
    (
        None,
        re.compile(
            r"\b(?:page|next|continuation|sync|resume|cancel\w*|pad|eos|bos|unk|sep|cls|mask|key) token$"
            r"|\b(?:public|pub|publishable|cache|storage|primary|foreign|sort|partition|idempotency|object|gpg"
            r"|row|routing|site|commit) key$|^oldpwd$|^(?:is|has|use|show|no) |^nopasswd$"
        ),
    ),
    ("password", re.compile(r"(?:password|passwd|pass ?phrase|\bpwd|密码|口令)$")),
    (
        "password",
        re.compile(r"\b(?:db|smtp|mail|email|redis|mysql|pg|admin|root|user|ftp|ssh|default) ?pass$"),
    ),
    (
        "credential",
        re.compile(
            r"(?:secret|密钥|秘钥|令牌"
            r"|(?:api|access|secret|private|encryption|signing|master|license|auth|account|subscription) ?key"
            r"|(?:api|access|auth|refresh|bearer|session|secret|private|bot|security) ?token)$"
        ),
    ),
    ("ambiguous", re.compile(r"(?:token| key|appkey|\bpass|\bauth|credentials?)$")),
]

_PLACEHOLDER = re.compile(
    r"""\[REDACTED|\.\.\.|…|x{5}|\*{3}|•{3}
    |^(?:\$(?:env:)?(?-i:[A-Z_][A-Z0-9_]*|[A-Za-z_]+|\d)|%\w+%|%[sdrvq]|<[^<>]*>?|\[[a-z _-]*\]?|\W*|x+
        |__\w+__|@\w+@|(?:env|op|vault|arn):.*)$
    |^(?:[a-z]+[_-]){0,3}(?:your|placeholder|redacted)(?:[a-z]*$|[ _-])|[ _-]here$|^(?:你的|您的|请)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_INTERPOLATION = re.compile(
    r"""[$\#]?\{\{?[^{}]*\}\}(?!\w)|[$\#]\{[^{}]*\}|\$\([^()]*\)|%\(\w+\)|\{[a-z_][\w.\[\]'"()!:]*\}|\{\d?\}
    |(?:\$\{|\$\(|\{\{|\#\{)[\w.]*""",
    re.IGNORECASE | re.VERBOSE,
)
_CHANGE_OF_CLASS = re.compile(r"(?=[A-Za-z]\d|\d[A-Za-z]|\w[!@#%^&*+]\w)")
_PATH = re.compile(
    r"(?:~|\.{1,2})/|[A-Za-z]:\\|https?://|/[a-z_.-]+(?:/[\w.@-]*)*$|/(?:Users|Volumes)/"
    r"|[\w./-]+\.(?:pem|key|json|txt|p12)$"
)
_VERSION = re.compile(r"[~^<>=v]*\d+\.\d+\.[\dx]+(?:-[\w.]+)?$")
_SECRET_WORD = re.compile(r"pass|pwd|secret|token|key|cred|auth|密码|密钥", re.IGNORECASE)
_CAPTION_WORD = re.compile(
    r"\b(?:pass(?:word|e|wort)s?|token|key|enter|required|invalid|must|please|characters|the|to|for|of)\b",
    re.IGNORECASE,
)
_NOT_VALUE_WORDS = """
    none null nil true false undefined yes no on off str string bytes bytearray int integer number bool
    boolean any object text varchar char optional required unknown never empty unset default value values
    data result input prompt hidden masked missing invalid incorrect wrong expired changed include omit
    inherit same-origin read write enabled disabled example todo tbd self this await new not and or the is
    was for with from to if in as option options flag argument parameter field file stdin user username pass
    password passwd pwd secret token key apikey api-key api_key bearer basic ask config settings args
    response header headers hashed
"""
_NOT_VALUES = frozenset(_NOT_VALUE_WORDS.split())
_IDENTIFIER = re.compile(r"[*&!@:-]{0,2}[A-Za-z_$][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_$][\w$]*)*[!?.:]?")
_EXPRESSION = re.compile(r"[(\[{]|[*&!]?[A-Za-z_$][\w$.:?!>-]*[(\[<{]")
_HYPHENATED_WORDS = re.compile(r"(?:[a-z]+|\d+)-(?:[a-z]+|\d+)")
_TYPE_NAME = re.compile(
    r"(?i:(?:u?int|float|base|sha|utf|bytes|pkcs|oauth|aes)-?\d|[a-z]*25519|ed448|x509|md5|b64|\d+-bit)"
    r"|\w+(?:Private|Secret|Signing)Key$"
)
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]+)(?:\\*["'`]\]?|\*\*)?(?:[ \t]*:[ \t]+[\w&\[\]]+(?=[ \t]=))?
    (?P<sign>[ \t]*(?:[:?]?=>?|:-?|：|,)[ \t]*|[ \t]+)(?:\*\*[ ])?(?P<quote>[bru]?\\*["'`]{1,3})?\Z""",
    re.VERBOSE,
)
_LINE_START = re.compile(r"(?:\A|\n|\\n)(?: *\d+[\t→|:])?[+-]?(?P<indent>[ \t]*)(?:- )?\Z")
_LINE_END = re.compile(r"[ \t]*(?:\Z|[\r\n#]|\\[rn])")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_SAMPLE_CHARACTERS = 400


@lru_cache(maxsize=4096)
def name_kind(name: str) -> NameKind | None:
    words = _VARIANT.sub("", " ".join(_NAME_WORD.findall(name)).lower())
    kind = next((kind for kind, pattern in _NAME_KINDS if pattern.search(words)), None)
    if kind == "ambiguous" and name.isupper() and words.endswith(" pass"):
        return "password"
    return kind


def is_secret_literal(name: str, value: str) -> bool:
    """`value` is known to be data and not code: it was quoted, or is a field of decoded JSON."""
    kind = name_kind(name)
    value = value[:_SAMPLE_CHARACTERS].strip()
    if not kind or len(value) < 3 or not _is_filled_in(value) or _PATH.match(value) or _VERSION.match(value):
        return False
    if kind == "ambiguous":
        is_variable = name.isupper() and name.endswith("_TOKEN")
        return _looks_random(value) or (is_variable and len(value) >= 8 and _is_mixed_word(value))
    if _is_label(name, value):
        return False
    return kind == "password" or (len(value) >= 4 and not value.isidentifier()) or len(value) >= 6


def _is_filled_in(value: str) -> bool:
    sample = value[:_SAMPLE_CHARACTERS]
    rest, interpolations = _INTERPOLATION.subn(" ", sample)
    # A generated password can hold `$(` or `{a}` by chance, but then what surrounds it is generated too.
    if interpolations and len(_CHANGE_OF_CLASS.findall(rest)) < 3:
        return False
    return value.lower() not in _NOT_VALUES and not _PLACEHOLDER.search(sample)


def _is_label(name: str, value: str) -> bool:
    """A caption, a message, or the name of the place where the secret is kept."""
    if " " in value:
        return bool(
            re.match(r"[,+)]|.*[:+(=]$|[A-Z].* [a-z]+[.?]$", value)
            or (_CAPTION_WORD.search(value) and not re.search(r"[A-Za-z]\d", value))
        )
    if re.fullmatch(r"[A-Z]+(?:_[A-Z0-9]+)+|[一-鿿，。：！]+", value):
        return bool(_SECRET_WORD.search(value))
    letters = re.sub(r"[\W_]", "", value).lower()
    name_letters = re.sub(r"[\W_]", "", name).lower()
    is_route = "/" in value and letters.endswith(name_letters)
    return (is_route or letters.removeprefix("x") in name_letters) and bool(_SECRET_WORD.search(value))


def _is_mixed_word(value: str) -> bool:
    return " " not in value and bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))


def _looks_random(value: str) -> bool:
    """Identifiers are made of words. Generated text falls into short runs of capitals, letters and digits."""
    if len(value) < 12 or not re.fullmatch(r"[A-Za-z0-9_+/=.~:|!@#$%^&*-]+", value):
        return False
    if re.fullmatch(r"[0-9a-fA-F-]{20,}", value):
        return True
    pieces = _PIECE.findall(value)
    switches = len(pieces) - len(re.findall(r"[A-Za-z0-9]+", value))
    if len(value) >= 16 and switches >= 5 and len(value) / len(pieces) < 2.9:
        return True
    in_words = sum(len(piece) for piece in pieces if len(piece) > 2 and re.search("[aeiouAEIOU]", piece))
    has_digit = any(piece.isdigit() for piece in pieces)
    if len(value) >= 20 and has_digit and switches >= 7 and in_words < len(value) * 0.75:
        return True
    return switches >= 3 and in_words < len(value) * (0.6 if has_digit else 0.45)


def _is_assigned_secret(candidate: Candidate) -> bool:
    assignment = _ASSIGNMENT.search(candidate.before.rpartition("\n")[2])
    if not assignment:
        return False
    name, value = assignment["name"], candidate.value
    lead = candidate.before[: len(candidate.before) - len(assignment[0])]
    if lead.endswith("\\") and name[0] in "nrt":
        lead, name = lead + name[0], name[1:]
    if assignment["quote"]:
        # In `input("Password: ") + "x"` the quote closes a string instead of opening one.
        closes = re.match(r"[,;)\]}]+(?:\s|$)|\s*[+%,.]\s|\)?\.\w+\(|\)[:,)]", value)
        in_ternary = re.search(r"\? *[\"']$", lead)
        return not closes and not in_ternary and is_secret_literal(name, value)
    if candidate.after.startswith("...") or not is_secret_literal(name, value):
        return False
    return _is_bare_secret(name, assignment["sign"], lead, candidate)


def _is_bare_secret(name: str, sign: str, lead: str, candidate: Candidate) -> bool:
    """Without quotes, the same shape is a value in a settings file and a variable in a program."""
    value = candidate.value
    is_password = name_kind(name) == "password"
    is_setting = sign in ("=", ":-") and (name.isupper() or name[0] == "-" or lead.endswith((";", "?", "&")))
    is_argument = candidate.after[:1] in (",", ")") and bool(re.search(r"(?:[(,\n]|^)\s*$", lead))
    is_qualified_name = sign == ":" and (value[0] == ":" or lead.endswith("/"))
    is_prose = sign != "=" and _HYPHENATED_WORDS.fullmatch(value) and re.match(r" [a-z]", candidate.after)
    if is_qualified_name or is_prose:
        return False
    if _EXPRESSION.match(value):
        ends_word = re.fullmatch(r"[^.(\[{][^.]*[^.,(\[{<\\]", value) and candidate.after[:1] in "\r\n"
        return bool(is_setting and ends_word and _is_mixed_word(value) and value[-1] not in ")]}>")
    if value.isdigit():
        return len(value) >= (4 if is_password else 8)
    if not _IDENTIFIER.fullmatch(value):
        if not sign.strip() or not value.isascii():
            return is_setting or _is_mixed_word(value) or (name[0] == "-" and "-" in value)
        return True
    if _looks_random(value) and not _TYPE_NAME.match(value):
        return True
    if re.search(r"\w(?:[?!]?\.|::|->)[A-Za-z_]", value):
        return is_setting and not _SECRET_WORD.search(value) and not is_argument
    if is_setting and not is_argument:
        return True
    if re.search(r"\d", value) and not _TYPE_NAME.match(value):
        is_numbered_variable = _SECRET_WORD.search(value) and not re.search(r"\d\d|\d[a-z]", value)
        return len(value) >= 6 and not is_numbered_variable and not re.search(r"_[a-z]+\d*$", value)
    if name[0] == "-":
        is_last = re.match(r"[ \t]*(?:\Z|[\r\n\\|&;\"'`-])", candidate.after)
        return bool(is_last) and not value.isupper() and len(value) >= 5
    line = _LINE_START.search(lead)
    if not (line and _LINE_END.match(candidate.after) and re.fullmatch(r"[A-Z]?[a-z]{5,}", value)):
        return False
    if ":" in sign:
        # With a capital it may be a type, as in `secret: Credential`.
        return value.islower() or (is_password and not _SECRET_WORD.search(value))
    return is_password and not line["indent"] and not name.startswith(("self.", "this."))


def _is_named_value(candidate: Candidate) -> bool:
    """The secret's name is the last telling word before it, as in `<password>` or `name: DB_PASSWORD`."""
    names = [name for name in re.findall(r"[\w.-]+", candidate.before) if name_kind(name)]
    return bool(names) and is_secret_literal(names[-1], candidate.value)


def _is_header_value(candidate: Candidate) -> bool:
    value = candidate.value[:_SAMPLE_CHARACTERS]
    if not _is_filled_in(value) or candidate.after.startswith(("(", "[")):
        return False
    if len(value) >= 20 and value.isalpha() and re.search(r"(?i)authorization\W+bearer $", candidate.before):
        return True
    is_base64 = value.endswith("=") and len(value) % 4 == 0 and not value.islower()
    return is_base64 or _looks_random(value) or (_is_mixed_word(value) and not _TYPE_NAME.match(value))


def _is_generated(candidate: Candidate) -> bool:
    value = candidate.value[:_SAMPLE_CHARACTERS]
    return _is_filled_in(value) and _looks_random(value)


def _is_provider_key(candidate: Candidate) -> bool:
    """The prefix has already spoken for it, so only a blank to fill in or a phrase is let through."""
    value = candidate.value[:_SAMPLE_CHARACTERS]
    return not re.search(r"(?i:[_-]x{8,}$|[_-]your[_-])|^[a-z]+(?:[_-](?:[a-z]{1,14}|v?\d{1,4})){2,}$", value)


def _is_url_password(candidate: Candidate) -> bool:
    # In `http://host:8080/@scope` the colon brings a port.
    if re.match(r"\d{1,5}[/?,']", candidate.value):
        return False
    return candidate.value == "secret" or _is_filled_in(candidate.value)


def _is_key_material(candidate: Candidate) -> bool:
    """Tell a key's body from the code between two mentions of its armour lines."""
    runs = re.findall(r"[A-Za-z0-9+/=]{16,}", candidate.value[:4000])
    encoded = sum(len(run) for run in runs if len(run) >= 40 or _looks_random(run))
    return encoded > len(candidate.value[:4000]) * 0.4


CHECKS: dict[str, Callable[[Candidate], bool]] = {
    "assigned": _is_assigned_secret,
    "filled-in": lambda candidate: _is_filled_in(candidate.value),
    "generated": _is_generated,
    "header": _is_header_value,
    "key-material": _is_key_material,
    "named": _is_named_value,
    "provider": _is_provider_key,
    "url": _is_url_password,
}
