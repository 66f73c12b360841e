"""The errors of a query. Each has a `code` for programs."""

from typing import ClassVar

from afterword.errors import AfterwordError, NotFoundError, UsageError


class QueryError(AfterwordError):
    code: ClassVar[str]


class InvalidQueryError(QueryError, UsageError):
    code = "SESSION_QUERY_INVALID_QUERY"


class InvalidFilterError(QueryError, UsageError):
    code = "SESSION_QUERY_INVALID_FILTER"


class InvalidLimitError(QueryError, UsageError):
    code = "SESSION_QUERY_INVALID_LIMIT"


class InvalidWindowError(QueryError, UsageError):
    code = "SESSION_QUERY_INVALID_WINDOW"


class InvalidCursorError(QueryError, UsageError):
    code = "SESSION_QUERY_INVALID_CURSOR"


class SessionNotFoundError(QueryError, NotFoundError):
    code = "SESSION_QUERY_SESSION_NOT_FOUND"


class EventNotFoundError(QueryError, NotFoundError):
    code = "SESSION_QUERY_EVENT_NOT_FOUND"


class InvalidLineageError(QueryError):
    code = "SESSION_QUERY_INVALID_LINEAGE"


class CorruptSessionError(QueryError):
    code = "SESSION_QUERY_CORRUPT_SESSION"


class PersistenceError(QueryError):
    code = "SESSION_QUERY_PERSISTENCE_FAILED"


class IndexFailedError(QueryError):
    code = "SESSION_QUERY_INDEX_FAILED"


class InvalidConfigError(QueryError):
    code = "SESSION_QUERY_INVALID_CONFIG"


def is_count(value: object) -> bool:
    """Whether SQLite can take it as a position or a number of rows."""
    return type(value) is int and 0 <= value < 2**62
