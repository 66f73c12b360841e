"""Shell commands, reduced to what stays the same from one run to the next."""

import re
from functools import lru_cache
from typing import Any, Literal

Check = Literal["test", "build", "lint"]

_LONGEST = 4000
_COMMAND_FIELDS = ("command", "cmd", "commandLine")
_SCRIPTED_CALL = re.compile(r"""\b(?:cmd|command)"?\s*:\s*"((?:[^"\\]|\\.)*)\"""")
_HEREDOC = re.compile(r"(?s)<<-?\s*['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:\n\s*\1\b|\Z)")
_TOKEN = re.compile(
    r"""&&|\|\||[;|\n]|\#[^\n]*|(?:\d|&)?>>?\s*&?[^\s;|&)]+|(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^\s;|&>])+""",
    re.S,
)
_NOISE = re.compile(r"#|(?:\d|&)?>|\\\n")
_ASSIGNMENT = re.compile(r"\w+=")
_WRAPPERS = frozenset(["env", "time", "sudo", "command", "exec", "nohup", "do", "then", "else", "{", "!"])
_SHELLS = frozenset(["sh", "bash", "zsh"])
_SCAFFOLDING = re.compile(
    r"cd|pushd|popd|export|set|source|echo|printf|true|sleep|for|if|while|done|fi|exit|[.}]"
)
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9]*(?:[:_-][a-z0-9]+)*")
_HAS_SUBCOMMANDS = re.compile(
    "git|gh|go|cargo|npm|pnpm|yarn|bun|deno|npx|bunx|uvx?|pip3?|poetry|pipenv|pdm|hatch|make|just|mise|task|docker"
    "|podman|kubectl|helm|terraform|dotnet|mvnw?|gradlew?|swift|bundle|rails|rake|mix|composer|brew|apt|apt-get"
    "|systemctl|aws|gcloud|az|flutter|dart|ruff|golangci-lint|alembic|prisma|bazel|zig"
)
_LEADS_ON = ("run", "exec", "compose", "pr", "issue", "release", "mod", "tool", "pip", "workflow", "dlx")
_OPTIONS_WITH_VALUE = frozenset(
    ["-C", "-c", "-f", "--prefix", "--filter", "--cwd", "--dir", "--project", "--with", "--directory"]
)
_INTERPRETER = re.compile(r"python[\d.]*|py|node|ruby|sh|bash|zsh|php|tsx")
_LAUNCHER = (
    r"(?:(?:uv|poetry|pipenv|pdm|hatch) run|(?:bundle|pnpm|npm|mise) exec|npx|bunx|uvx|pnpm|yarn|python -m) "
)
_RUNNER = (
    r"(?:go|cargo|npm|pnpm|yarn|bun|deno|make|just|mise|task|dotnet|mvnw?|gradlew?|swift|rails|rake|mix|composer"
    r"|flutter|dart|bazel|zig)(?: run)? "
)
_CHECKS: dict[Check, tuple[str, str]] = {
    "test": (
        "pytest|unittest|jest|vitest|mocha|rspec|phpunit|tox|nox|ctest|bats|playwright",
        "tests?|nextest|spec|e2e|verify",
    ),
    "build": ("tsc|xcodebuild|cmake|ninja|webpack|gcc|clang|javac|rustc|make$", "build|compile|package|all"),
    "lint": (
        "ruff(?! format)|mypy|pyright|eslint|flake8|pylint|golangci-lint|shellcheck|rubocop|biome",
        "lint|vet|clippy|check|typecheck|type-check",
    ),
}
_CHECK = re.compile(
    "|".join(
        rf"(?P<{check}>(?:{_LAUNCHER})?(?:{programs})(?: |$)|{_RUNNER}(?:{tasks})\b)"
        for check, (programs, tasks) in _CHECKS.items()
    )
)


def command_text(arguments: Any) -> str:
    """What a shell tool was asked to run. Empty for a call that only polls or stops an earlier one."""
    if isinstance(arguments, dict):
        for field in _COMMAND_FIELDS:
            if isinstance(value := arguments.get(field), str):
                return value
            if isinstance(value, list) and value:
                wrapped = len(value) == 3 and value[1] in ("-c", "-lc", "-Command")
                return str(value[2]) if wrapped else " ".join(map(str, value))
    elif isinstance(arguments, str):
        if "tools." not in arguments:
            return arguments
        scripts = (found.replace("\\n", "\n") for found in _SCRIPTED_CALL.findall(arguments))
        return "\n".join(re.sub(r"\\(.)", r"\1", script) for script in scripts)
    return ""


@lru_cache(maxsize=4096)
def simple_commands(command: str) -> tuple[tuple[str, ...], ...]:
    """The words of each command in a line, without `cd`, variables, redirections or what it is piped into."""
    text = _HEREDOC.sub(r"\2", command[:_LONGEST]) if "<<" in command else command[:_LONGEST]
    found: list[tuple[str, ...]] = []
    words: list[str] = []
    piped = False
    for token in (*_TOKEN.findall(text), ";"):
        if token in ("&&", "||", ";", "\n", "|"):
            if words and not piped:
                found += _unwrapped(words)
            words, piped = [], token == "|"
        elif not _NOISE.match(token):
            words.append(token)
    return tuple(found)


def normalise(command: str) -> str:
    """Equal for two runs of the same thing, and still fit to run: `cd a && pytest -q 2>&1 | tail` is `pytest -q`."""
    return " && ".join(map(" ".join, simple_commands(command)))


@lru_cache(maxsize=4096)
def outline(command: str) -> tuple[str, ...]:
    """Each program with its subcommand or script, and no arguments: `("git add", "npm run build")`."""
    return tuple(map(_head, simple_commands(command)))


@lru_cache(maxsize=4096)
def checks_in(command: str) -> tuple[Check, ...]:
    """Whether it runs tests, a build or a linter; one line may run several."""
    kinds = {
        found.lastgroup
        for words in simple_commands(command)
        if (found := _CHECK.match(_head(words))) and not {"--version", "--help"}.intersection(words)
    }
    return tuple(check for check in _CHECKS if check in kinds)


def _unwrapped(words: list[str]) -> tuple[tuple[str, ...], ...]:
    if words[0].startswith("("):
        words[0] = words[0].lstrip("(")
    if words[-1].endswith(")") and "(" not in "".join(words):
        words[-1] = words[-1].rstrip(")")
    at = 0
    while at < len(words) and (not words[at] or words[at] in _WRAPPERS or _ASSIGNMENT.match(words[at])):
        at += 1
    rest = tuple(filter(None, words[at + 2 :] if words[at : at + 1] == ["timeout"] else words[at:]))
    if not rest or _SCAFFOLDING.fullmatch(rest[0]):
        return ()
    if len(rest) == 3 and rest[1] in ("-c", "-lc") and rest[0].rpartition("/")[2] in _SHELLS:
        return simple_commands(rest[2][1:-1] if rest[2][0] in "'\"" else rest[2])
    return (rest,)


def _head(words: tuple[str, ...]) -> str:
    program = words[0].rpartition("/")[2]
    if _INTERPRETER.fullmatch(program):
        program = "python" if program.startswith("py") else program
        if words[1:2] == ("-m",):
            return " ".join((program, *words[1:3]))
        script = words[1].rpartition("/")[2] if len(words) > 1 else ""
        return f"{program} {script}" if re.fullmatch(r"\w[\w.-]*", script) else program
    head = [program]
    if _HAS_SUBCOMMANDS.fullmatch(program):
        for at, word in enumerate(words[1:], 1):
            if word.startswith("-") or words[at - 1] in _OPTIONS_WITH_VALUE:
                continue
            if head[-1] == "run" and word.startswith("python"):
                return _head(words[at:])
            if not _SUBCOMMAND.fullmatch(word):
                break
            head.append(word)
            if word not in _LEADS_ON:
                break
    return " ".join(head)
