CREATE TABLE batches (
    key TEXT PRIMARY KEY,      -- a hash of the workflow, the file of rows, the model and the seed
    salt TEXT NOT NULL,        -- a row's run has an id made from this and the row
    again INTEGER NOT NULL,    -- whether --again began it
    stamps TEXT                -- JSON: how the files that it read stood at its end; NULL before that
);
