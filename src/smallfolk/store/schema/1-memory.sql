CREATE TABLE memories (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- A forgotten memory's number never names another.
    kind TEXT NOT NULL CHECK (kind IN ('finding', 'stated', 'learned')),
    key TEXT NOT NULL,                     -- Two memories of a kind with one key are the same memory.
    text TEXT NOT NULL,
    quote TEXT NOT NULL,
    source TEXT NOT NULL,
    question TEXT NOT NULL,
    style TEXT NOT NULL,
    liked INTEGER NOT NULL,
    run_id TEXT NOT NULL,
    made REAL NOT NULL,
    used REAL NOT NULL,
    uses INTEGER NOT NULL,
    UNIQUE (kind, key)
);

CREATE TABLE seen_stories (
    key TEXT PRIMARY KEY,
    seen REAL NOT NULL
) WITHOUT ROWID;
