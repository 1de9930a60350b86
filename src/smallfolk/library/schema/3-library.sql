-- Of a mailbox: how far it was read, so that only newer mail is read when it grows.
ALTER TABLE documents ADD COLUMN bookmark TEXT NOT NULL DEFAULT '';
