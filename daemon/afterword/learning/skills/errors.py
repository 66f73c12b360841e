"""Refusals, each with a code that programs can rely on."""

from collections.abc import Sequence

from afterword.errors import AfterwordError


class SkillError(AfterwordError):
    def __init__(self, code: str, message: str, advice: str = "") -> None:
        super().__init__(f"{code}: {message}", advice)
        self.code = code


class SynthesisUnavailableError(SkillError):
    """Nothing is drafted unless it can be judged and kept apart from the active skills."""

    def __init__(
        self, message: str, advice: str, missing: Sequence[str] = (), blockers: Sequence[str] = ()
    ) -> None:
        super().__init__("LEARNING_SYNTHESIS_UNAVAILABLE", message, advice)
        self.missing = [*missing]
        self.blockers = [*blockers]
