"""The local SQLite archive, which may be the only copy of a conversation."""
