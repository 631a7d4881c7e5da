-- Reports, history, corrections and tags. schema.sql describes the tables.

ALTER TABLE tracks ADD COLUMN placed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tracks ADD COLUMN novelty REAL NOT NULL DEFAULT 0;
ALTER TABLE tracks ADD COLUMN crowd INTEGER NOT NULL DEFAULT 0;

CREATE TABLE tags (
    identity INTEGER NOT NULL,
    tag      TEXT NOT NULL,
    PRIMARY KEY (identity, tag)
) STRICT, WITHOUT ROWID;

CREATE TABLE departed (
    event    INTEGER PRIMARY KEY,
    identity INTEGER NOT NULL,
    expired  INTEGER
) STRICT;
CREATE INDEX departed_uncounted ON departed (event) WHERE expired IS NULL;

CREATE TABLE embeddings (
    track_key  INTEGER PRIMARY KEY,
    colourless INTEGER NOT NULL,
    direction  BLOB NOT NULL
) STRICT;

CREATE TABLE stays (
    camera     TEXT NOT NULL,
    quarter    INTEGER NOT NULL,
    zone       TEXT NOT NULL,
    tags       TEXT NOT NULL,
    class      INTEGER NOT NULL,
    identities INTEGER NOT NULL,
    people     REAL NOT NULL,
    variance   REAL NOT NULL,
    partial    REAL NOT NULL,
    seconds    REAL NOT NULL,
    PRIMARY KEY (camera, quarter, zone, tags, class)
) STRICT, WITHOUT ROWID;

CREATE TABLE moves (
    quarter     INTEGER NOT NULL,
    origin      TEXT NOT NULL,
    destination TEXT NOT NULL,
    zone        TEXT NOT NULL,
    tags        TEXT NOT NULL,
    moves       REAL NOT NULL,
    seconds     REAL NOT NULL,
    PRIMARY KEY (quarter, origin, destination, zone, tags)
) STRICT, WITHOUT ROWID;

-- Whoever the store still knows of goes into the first reports. How many were about at each
-- decision was not kept, so today's number stands in.
UPDATE tracks SET
    crowd = (SELECT count(*) FROM identities WHERE state = 'live'),
    novelty = iif((SELECT type FROM events WHERE id = first_event) = 'reidd.identity.created',
                  probability, 1 - probability);
INSERT INTO departed SELECT last_event, id, NULL FROM identities WHERE state = 'expired';
