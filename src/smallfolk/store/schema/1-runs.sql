CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    workflow TEXT NOT NULL,
    source TEXT NOT NULL,      -- where the workflow is: MODULE:NAME or FILE.py:NAME
    arguments TEXT NOT NULL,   -- JSON
    model TEXT NOT NULL,
    seed INTEGER NOT NULL,
    started REAL NOT NULL,     -- Unix time
    status TEXT NOT NULL,
    seconds REAL NOT NULL DEFAULT 0,
    result TEXT,               -- JSON
    error TEXT,
    question TEXT,             -- JSON: what a waiting run has asked
    forked_from TEXT
);
CREATE INDEX runs_by_age ON runs (started);

CREATE TABLE steps (
    run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    path TEXT NOT NULL,
    number INTEGER NOT NULL,   -- the order of finishing, from 1
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    request TEXT NOT NULL,     -- a hash of what was asked
    result TEXT NOT NULL,      -- JSON
    -- These four include the steps inside this one.
    calls INTEGER NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    evaluated_tokens INTEGER NOT NULL,
    generated_tokens INTEGER NOT NULL,
    UNIQUE (run, path),
    UNIQUE (run, number)
);

CREATE TABLE events (
    run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    path TEXT NOT NULL,
    kind TEXT NOT NULL,
    agent TEXT NOT NULL,
    text TEXT NOT NULL,
    data TEXT NOT NULL,        -- JSON
    UNIQUE (run, number)
);
