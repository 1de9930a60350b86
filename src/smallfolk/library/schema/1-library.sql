-- The files and folders that were added.
CREATE TABLE roots (path TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE documents (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL UNIQUE,
    stamp TEXT NOT NULL,            -- Size and times when it was read. Empty: read it again.
    title TEXT NOT NULL,
    problem TEXT,                   -- Why it, or a part of it, could not be read.
    away INTEGER NOT NULL DEFAULT 0 -- Its folder cannot be reached for now.
);
CREATE INDEX documents_away ON documents (id) WHERE away;

-- Paths under a root that were taken out of the library.
CREATE TABLE exclusions (path TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    position INTEGER NOT NULL,
    page INTEGER,
    line INTEGER,
    heading TEXT NOT NULL,
    text TEXT NOT NULL,
    digest BLOB NOT NULL            -- Of what is embedded, so that the same words are embedded once.
);
CREATE INDEX passages_document ON passages (document);
CREATE INDEX passages_digest ON passages (digest);

-- all-MiniLM-L6-v2, as 384 signed bytes.
CREATE TABLE vectors (
    passage INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE,
    vector BLOB NOT NULL
);

CREATE VIRTUAL TABLE words USING fts5 (body, context, tokenize = 'porter ascii');
CREATE TRIGGER passage_deleted AFTER DELETE ON passages BEGIN
    DELETE FROM words WHERE rowid = old.id;
END;

-- Changes whenever the vectors to be searched do, so that a copy of them can tell that it is stale.
CREATE TABLE revision (number INTEGER NOT NULL);
INSERT INTO revision VALUES (random());

CREATE TRIGGER vector_added AFTER INSERT ON vectors BEGIN
    UPDATE revision SET number = random();
END;
CREATE TRIGGER vector_deleted AFTER DELETE ON vectors BEGIN
    UPDATE revision SET number = random();
END;
CREATE TRIGGER document_set_aside AFTER UPDATE OF away ON documents BEGIN
    UPDATE revision SET number = random();
END;
