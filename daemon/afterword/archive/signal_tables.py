"""The tables of learning/signals. A `body` is a signal as JSON."""

SIGNAL_TABLES = """
-- Derived. `position` is the seq from which a change to the conversation puts the signal in doubt.
CREATE TABLE mined_signals (
    conversation INTEGER NOT NULL,
    position INTEGER NOT NULL,
    id TEXT NOT NULL,
    type TEXT NOT NULL,
    time INTEGER NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX mined_signals_by_conversation ON mined_signals (conversation, position);
CREATE INDEX mined_signals_by_type ON mined_signals (type, time);

-- From the collector or an import. Ids are too short to be unique, so `key` tells a repeat.
CREATE TABLE given_signals (
    key TEXT PRIMARY KEY,
    id TEXT NOT NULL,
    type TEXT NOT NULL,
    time INTEGER NOT NULL,
    workspace TEXT,
    identity TEXT,
    paths TEXT NOT NULL,
    cited TEXT,
    body TEXT NOT NULL
);
CREATE INDEX given_signals_by_time ON given_signals (time, id);
"""
