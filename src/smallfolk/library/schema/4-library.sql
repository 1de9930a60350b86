-- Each collection has its own roots and exclusions. A document is stored once, however many hold it.
CREATE TABLE collections (
    id INTEGER PRIMARY KEY,         -- Random, so that a stored run never names a later collection.
    name TEXT NOT NULL UNIQUE
);
INSERT INTO collections VALUES (0, 'default');

ALTER TABLE roots RENAME TO old_roots;
CREATE TABLE roots (
    collection INTEGER NOT NULL REFERENCES collections,
    path TEXT NOT NULL,
    anchor TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (collection, path)
) WITHOUT ROWID;
INSERT INTO roots SELECT 0, path, anchor FROM old_roots;
DROP TABLE old_roots;

ALTER TABLE exclusions RENAME TO old_exclusions;
CREATE TABLE exclusions (
    collection INTEGER NOT NULL REFERENCES collections,
    path TEXT NOT NULL,
    PRIMARY KEY (collection, path)
) WITHOUT ROWID;
INSERT INTO exclusions SELECT 0, path FROM old_exclusions;
DROP TABLE old_exclusions;

-- The documents that each collection holds. One that none holds is deleted.
CREATE TABLE members (
    collection INTEGER NOT NULL REFERENCES collections,
    path TEXT NOT NULL,
    PRIMARY KEY (collection, path)
) WITHOUT ROWID;
CREATE INDEX members_path ON members (path);
INSERT INTO members SELECT 0, path FROM documents;

CREATE TRIGGER member_added AFTER INSERT ON members BEGIN
    UPDATE revision SET number = random();
END;
CREATE TRIGGER member_deleted AFTER DELETE ON members BEGIN
    UPDATE revision SET number = random();
END;

-- Each table of a document, with typed values, for queries.
CREATE TABLE tables (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    digest BLOB NOT NULL,           -- Of its data, so that a copy of a file is not counted twice.
    outline TEXT NOT NULL,          -- JSON.
    data BLOB NOT NULL              -- An SQLite database.
);
CREATE INDEX tables_document ON tables (document);
