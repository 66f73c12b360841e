"""The tables behind `learning/trajectories.py`."""

TRAJECTORY_TABLES = """
CREATE TABLE learning_queue (conversation INTEGER PRIMARY KEY, first_seq INTEGER NOT NULL);

-- A derived row holds no text: `prompt` is the id of the event that opens its turn.
-- An imported row has no conversation, and keeps what it came with in `imported`.
CREATE TABLE trajectories (
    id TEXT NOT NULL UNIQUE,
    conversation INTEGER,
    seq INTEGER,
    prompt INTEGER,
    created INTEGER NOT NULL,
    completed INTEGER,
    tool_count INTEGER NOT NULL,
    score REAL,
    reasons TEXT NOT NULL,
    imported TEXT
);
CREATE INDEX trajectories_in_order ON trajectories (conversation, seq);
CREATE INDEX trajectories_by_age ON trajectories (created);

-- What was decided about a trajectory. It outlives the derived row.
CREATE TABLE trajectory_marks (
    id TEXT PRIMARY KEY,
    session_id TEXT NOT NULL,
    rating REAL,
    skill TEXT,
    cleaned INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
"""
