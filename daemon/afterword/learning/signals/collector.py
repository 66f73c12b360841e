"""Signals from programs."""

import os
import threading
import time
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Self, Unpack

from afterword.home import Home
from afterword.learning.signals.buffer import Buffer
from afterword.learning.signals.emitter import Emitter, Options
from afterword.learning.signals.model import InvalidSignalError, Signal
from afterword.learning.signals.reading import Selection, read_signals
from afterword.learning.signals.store import clear_given
from afterword.workspaces import find_workspace

_PAST_TENSE = {"start": "started", "stop": "stopped", "pause": "paused", "resume": "resumed"}
# As seconds this is the year 5138, and as milliseconds 1973.
_LEAST_EPOCH_MILLISECONDS = 1e11
_ELAPSED_MILLISECONDS = (-60_000, 30 * 86_400_000)
"""The clock may have been set back a little. Anything else outside this is from another clock."""
_WORD_CHARACTERS = "".join(map(chr, range(33, 127)))


class LearningCollector(Emitter):
    """Emitting only appends to a buffer, which another thread writes out. It is safe across threads.

    Signals go to the user's archive, under the repository of `workspace` (default: the current directory),
    and also to Loki's files if `loki_dir` is given. A `start_time` is `time.time()`, or epoch milliseconds.
    """

    _shared: ClassVar["LearningCollector | None"] = None
    _sharing = threading.Lock()

    def __init__(
        self,
        loki_dir: str | os.PathLike[str] | None = None,
        *,
        workspace: str | os.PathLike[str] = ".",
        home: Home | None = None,
    ) -> None:
        self._folder = os.path.abspath(os.path.expanduser(workspace))
        files = None if loki_dir is None else Path(loki_dir).expanduser().absolute()
        self._buffer = Buffer(home or Home.locate(), self._folder, files)
        self._enabled = True

    @classmethod
    def shared(cls) -> "LearningCollector":
        with cls._sharing:
            cls._shared = cls._shared or cls()
            return cls._shared

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.stop_flush_timer()
        self.flush()

    def flush(self) -> int:
        """The number written. A failure is logged, never raised, and its signals wait for the next flush."""
        return self._buffer.flush()

    def set_enabled(self, enabled: bool) -> None:
        self._enabled = enabled

    def is_collector_enabled(self) -> bool:
        return self._enabled

    def get_buffer_size(self) -> int:
        return len(self._buffer)

    def stop_flush_timer(self) -> None:
        self._buffer.stop_timer()

    def emit_api_request(
        self,
        endpoint: str,
        method: str,
        start_time: float,
        success: bool,
        *,
        status_code: int | None = None,
        error_message: str = "",
        **options: Unpack[Options],
    ) -> str:
        """A failure is both an error and a failed use of the endpoint, so that its success rate is true."""
        action, elapsed = f"{method} {endpoint}", _elapsed(start_time)
        status = status_code or (200 if success else 500)
        options = _with_context(options, method=method, endpoint=endpoint, statusCode=status)
        use = options.copy()
        use["outcome"] = "success" if success else "failure"
        name = f"api:{endpoint.replace('/', ':')}"
        used = self.emit_tool_efficiency(action, name, execution_time_ms=elapsed, **use)
        if success:
            return used
        message = error_message or "Request failed"
        return self.emit_error_pattern(
            action, "api_error", message, **_with_context(options, durationMs=elapsed)
        )

    def emit_memory_retrieval(
        self,
        query: str,
        retrieved_ids: Sequence[str],
        start_time: float,
        *,
        task_type: str | None = None,
        relevant_ids: Sequence[str] | None = None,
        **options: Unpack[Options],
    ) -> str:
        action, elapsed = "memory_retrieve", _elapsed(start_time)
        options = _with_context(options, taskType=task_type, resultCount=len(retrieved_ids))
        judged = self.emit_context_relevance(
            action,
            query,
            retrieved_ids,
            relevant_ids=relevant_ids,
            **_with_context(options, durationMs=elapsed),
        )
        use = _with_context(options, query=_opening(query))
        use["outcome"] = "success" if retrieved_ids else "partial"
        self.emit_tool_efficiency(action, "api:memory:retrieve", execution_time_ms=elapsed, **use)
        return judged

    def emit_session_operation(
        self,
        op: str,
        session_id: str,
        success: bool,
        *,
        provider: str | None = None,
        error_message: str = "",
        duration_ms: float = 0,
        **options: Unpack[Options],
    ) -> str:
        if op not in _PAST_TENSE:
            raise InvalidSignalError(f"A session's operation is one of {', '.join(_PAST_TENSE)}.")
        action = f"session_{op}"
        options = _with_context(options, sessionId=session_id, provider=provider)
        if not success:
            message = error_message or f"Failed to {op} session"
            return self.emit_error_pattern(action, f"{action}_error", message, **options)
        return self.emit_success_pattern(
            action,
            f"{action}_success",
            [f"session.{op}", "session.update"],
            postconditions=[f"session.status.{_PAST_TENSE[op]}"],
            duration_seconds=duration_ms / 1000,
            **options,
        )

    def emit_settings_change(
        self, key: str, new_value: Any, old_value: Any = None, **options: Unpack[Options]
    ) -> str:
        options = _with_context(options, source=options.pop("source", "api"), previousValue=old_value)
        rejected = [] if old_value is None else [old_value]
        return self.emit_user_preference(
            "settings_change", key, new_value, alternatives_rejected=rejected, **options
        )

    def get_signals(
        self,
        signal_type: str | None = None,
        source: str | None = None,
        since: datetime | None = None,
        limit: int = 100,
    ) -> list[dict[str, Any]]:
        """This workspace's signals, mined ones included, newest first. A `limit` of 0 means all."""
        types = [signal_type] if signal_type else []
        return self._read(Selection(types, source, since, workspace=self._folder, limit=limit))

    def get_signal_by_id(self, signal_id: str) -> dict[str, Any] | None:
        return next(iter(self._read(Selection(workspace=self._folder, id=signal_id, limit=1))), None)

    def clear_signals(self, older_than_days: float = 30) -> int:
        """Delete this workspace's collected and imported signals from the archive. Returns how many."""
        self.flush()
        with self._buffer.open_archive() as archive:
            before = int((time.time() - older_than_days * 86_400) * 1000) + 1
            return clear_given(archive, before, find_workspace(self._folder))

    def _accept(self, key: str, signal: Signal) -> None:
        if self._enabled:
            self._buffer.add(key, signal)

    def _read(self, selection: Selection) -> list[dict[str, Any]]:
        self.flush()
        with self._buffer.open_archive() as archive:
            return [signal.flat() for signal in read_signals(archive, selection)]


def _opening(query: str) -> str:
    """At most 100 characters, and never part of a word: half a secret would not be recognised as one."""
    return query[:101].rstrip(_WORD_CHARACTERS)[:100] if len(query) > 100 else query


def _with_context(options: Options, **known: Any) -> Options:
    extended = options.copy()
    given = {name: value for name, value in known.items() if value is not None}
    extended["context"] = {**given, **(options.get("context") or {})}
    return extended


def _elapsed(start_time: float) -> int:
    started = start_time if start_time >= _LEAST_EPOCH_MILLISECONDS else start_time * 1000
    elapsed, (least, most) = time.time() * 1000 - started, _ELAPSED_MILLISECONDS
    if not least <= elapsed <= most:
        raise InvalidSignalError(
            "`start_time` is not a time in the last 30 days.",
            "Take it from time.time(), not time.monotonic().",
        )
    return max(0, round(elapsed))
