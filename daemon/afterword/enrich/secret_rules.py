"""Compile the shipped and the user's secret rules, and find where they match."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import Any

import msgspec
import re2
import tomli

from afterword.enrich.secret_checks import CHECKS, Candidate
from afterword.errors import SettingsError
from afterword.shipped import shipped_text

_CONTEXT_BYTES = 80
_AUTOMATON_BYTES = 64 << 20


class Span(msgspec.Struct, gc=False):
    """A secret's place in UTF-8 text, and what replaces it."""

    start: int
    end: int
    marker: bytes


class Rule(msgspec.Struct, forbid_unknown_fields=True):
    """One table of `rules/secrets.toml`, whose head explains the fields."""

    patterns: list[str]
    check: str = ""
    within: str = ""
    gate: str = ""
    examples: list[str] = []
    counter_examples: list[str] = []


@cache
def shipped_rules() -> dict[str, Rule]:
    document = tomli.loads(shipped_text("rules", "secrets.toml"))
    rules = msgspec.convert(document["rules"], dict[str, Rule])
    for rule in rules.values():
        rule.patterns = [_expanded(pattern, document["fragments"]) for pattern in rule.patterns]
    return rules


def _expanded(pattern: str, fragments: Mapping[str, str]) -> str:
    return re.sub(r"<<(\w+)>>", lambda use: f"(?:{_expanded(fragments[use[1]], fragments)})", pattern)


class SecretFinder:
    """One pass of one automaton says which patterns occur. Only those are then run to find where."""

    def __init__(self, overrides: Mapping[str, str]) -> None:
        for name, pattern in overrides.items():
            _validate(name, pattern)
        self._overrides = overrides

    def find(self, data: bytes) -> list[Span]:
        """The spans are in the order of the rules, and may overlap."""
        present = self._automaton.Match(data)
        if not present:
            return []
        return [span for index in sorted(present) for span in self._patterns[index].spans(data)]

    @cached_property
    def _patterns(self) -> list["_Pattern"]:
        own = {name: Rule([pattern]) for name, pattern in self._overrides.items() if pattern}
        shipped = {name: rule for name, rule in shipped_rules().items() if name not in self._overrides}
        return [
            _Pattern(name, rule, source) for name, rule in (own | shipped).items() for source in rule.patterns
        ]

    @cached_property
    def _automaton(self) -> Any:
        options = _quiet_options()
        options.max_mem = _AUTOMATON_BYTES
        automaton = re2.Set.SearchSet(options)
        for pattern in self._patterns:
            automaton.Add(pattern.gate)
        try:
            automaton.Compile()
        except re2.error as error:
            raise SettingsError(
                "The patterns under `secrets` are too large together.", "Shorten their counted repeats."
            ) from error
        return automaton


class _Pattern:
    def __init__(self, name: str, rule: Rule, source: str) -> None:
        self.gate = rule.gate or source
        self._source = source
        self._within = re2.compile(rule.within.encode()) if rule.within else None
        self._check = CHECKS[rule.check] if rule.check else None
        self._marker = b"[REDACTED:%s]" % re.sub(r"[^\w.-]+", "-", name).encode()

    @cached_property
    def _compiled(self) -> Any:
        return re2.compile(self._source.encode(), _quiet_options())

    def spans(self, data: bytes) -> Iterator[Span]:
        for start, end in self._places(data):
            if start < end and (not self._check or self._check(_candidate(data, start, end))):
                yield Span(start, end, self._marker)

    def _places(self, data: bytes) -> Iterator[tuple[int, int]]:
        # A shipped pattern has one group for each way of quoting, of which one takes part.
        groups = range(1, self._compiled.groups + 1) if self._check else [min(self._compiled.groups, 1)]
        for match in self._compiled.finditer(data):
            place = max(map(match.span, groups))
            if self._within:
                yield from (inner.span(1) for inner in self._within.finditer(data, *place))
            else:
                yield place


def _candidate(data: bytes, start: int, end: int) -> Candidate:
    return Candidate(
        before=data[max(0, start - _CONTEXT_BYTES) : start].decode(errors="ignore"),
        value=data[start:end].decode(errors="replace"),
        after=data[end : end + _CONTEXT_BYTES].decode(errors="ignore"),
    )


def _quiet_options() -> Any:
    options = re2.Options()
    options.log_errors = False
    return options


def _validate(name: str, pattern: str) -> None:
    advice = "Write it in RE2's syntax, which has no look-around and no back-references."
    try:
        re2.compile(pattern.encode(), _quiet_options())
    except re2.error as error:
        # RE2 goes on to quote the pattern, which may be the secret itself.
        reason = error.args[0].decode(errors="replace").partition(":")[0]
        raise SettingsError(
            f"config.toml: `secrets.{name}` is not a valid pattern: {reason}.", advice
        ) from None
    if r"\C" in pattern.replace("\\\\", ""):
        raise SettingsError(f"`secrets.{name}` uses \\C, which can split a character.", "Use a dot instead.")
