"""The skills that are active. Candidates and the ledger are files: see `learning/skills`."""

SKILL_TABLES = """
-- `scope` is the folder of a workspace, or '' for the user's own skills, which every workspace sees.
CREATE TABLE skills (
    name TEXT NOT NULL,
    scope TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (name, scope)
) WITHOUT ROWID;
"""
