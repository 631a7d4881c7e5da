-- Operators' corrections can be undone. Those made before this version cannot.
CREATE TABLE corrections (
    event    INTEGER PRIMARY KEY, -- the one that announced it
    time     INTEGER NOT NULL,
    identity INTEGER NOT NULL,    -- the one that took the tracks
    source   INTEGER NOT NULL,    -- the one that they left
    earlier  TEXT NOT NULL        -- JSON: see `corrections.rs`
) STRICT;
