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
