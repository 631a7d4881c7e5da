-- What is kept of each track for learning.
CREATE TABLE sketches (
    track_key   INTEGER PRIMARY KEY,
    stored      INTEGER NOT NULL,
    probability REAL,             -- that it belongs with its identity's other tracks, once reviewed
    crops       INTEGER NOT NULL,
    quality     TEXT NOT NULL,
    embedding   BLOB NOT NULL,
    sketch      BLOB NOT NULL
) STRICT;

-- Once a track is erased, or past retention, no one could ask for its sketch to be forgotten.
CREATE TRIGGER sketches_go_with_tracks AFTER DELETE ON tracks BEGIN
    DELETE FROM sketches WHERE track_key = old.key;
END;

-- `state` is JSON, and `current` and `previous` are what was learnt, as model files.
CREATE TABLE learning (name TEXT PRIMARY KEY, value BLOB NOT NULL) STRICT;
