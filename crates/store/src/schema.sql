-- The schema of a new store. An older one comes to the same by the steps in `migrations`.
--
-- Times are Unix milliseconds. Columns named `stored` and `expires` are on the pipeline's steady
-- timeline, which a step of the host clock does not move; the others are as events show them.
-- An identity is the 60 bits of its id. Every table must be listed in `personal.rs`.

-- Exactly one row.
CREATE TABLE meta (
    store_id    TEXT NOT NULL,
    ancestors   TEXT NOT NULL DEFAULT '',   -- ids of the stores it was restored from, with spaces between
    last_event  INTEGER NOT NULL DEFAULT 0,
    written     INTEGER NOT NULL DEFAULT 0, -- bytes of all events ever
    tick        INTEGER NOT NULL DEFAULT 0, -- the matcher's time
    skew        INTEGER NOT NULL DEFAULT 0  -- the steady timeline less the host clock
) STRICT;

-- The model that the gallery was built with. At most one row.
CREATE TABLE model (checksum TEXT NOT NULL, bytes BLOB NOT NULL) STRICT;

-- The matcher's state, which only the matcher can read.
CREATE TABLE records (key BLOB NOT NULL UNIQUE, value BLOB NOT NULL) STRICT;

-- It has no full index, since each would cost a page an event. The events of an identity lie
-- between its first_event and last_event.
CREATE TABLE events (
    id        INTEGER PRIMARY KEY,
    stored    INTEGER NOT NULL,
    written   INTEGER NOT NULL, -- bytes of all events before it
    time      INTEGER NOT NULL,
    type      TEXT NOT NULL,
    subject   INTEGER,
    camera    TEXT,
    track_key INTEGER,
    line      TEXT NOT NULL     -- the event's JSON, as it is published
) STRICT;
CREATE INDEX events_of_visits ON events (id) WHERE type = 'reidd.visit.ended';

-- This and `tracks` are the fold of the events. A row outlives its identity until its last event goes.
CREATE TABLE identities (
    id          INTEGER PRIMARY KEY,
    state       TEXT NOT NULL DEFAULT 'live', -- live, expired or merged
    successor   INTEGER,                      -- what a merged identity is now; never itself merged
    reason      TEXT,                         -- why it expired
    created     INTEGER NOT NULL,
    last_seen   INTEGER NOT NULL,
    last_camera TEXT NOT NULL,
    ended       INTEGER,                      -- when it expired or was merged
    first_event INTEGER NOT NULL,
    last_event  INTEGER NOT NULL
) STRICT;
CREATE INDEX identities_by_successor ON identities (successor) WHERE successor IS NOT NULL;
CREATE INDEX identities_by_time ON identities (state, last_seen);
CREATE INDEX identities_by_state ON identities (state, last_event);

CREATE TABLE tracks (
    key         INTEGER PRIMARY KEY,
    identity    INTEGER NOT NULL,
    camera      TEXT NOT NULL,
    track       TEXT NOT NULL,
    first       INTEGER NOT NULL, -- until it ends, this and `last` are kept by `spans.rs`
    last        INTEGER NOT NULL,
    crops       INTEGER,          -- null until it ends
    probability REAL NOT NULL,
    first_event INTEGER NOT NULL,
    event       INTEGER NOT NULL, -- its latest decision
    next        INTEGER,          -- the track that goes on, if this one was cut
    placed      INTEGER NOT NULL DEFAULT 0, -- whether an operator put it where it is
    novelty     REAL NOT NULL DEFAULT 0,    -- for this, `crowd` and `elsewhere`, see `report/visit.rs`
    crowd       INTEGER NOT NULL DEFAULT 0,
    still_at    TEXT,                       -- its box as x,y,w,h, if it is known never to have moved
    elsewhere   REAL NOT NULL DEFAULT 0.1
) STRICT;
CREATE INDEX tracks_by_identity ON tracks (identity);
CREATE INDEX tracks_by_time ON tracks (first);
CREATE INDEX tracks_by_name ON tracks (camera, track);
CREATE INDEX tracks_by_next ON tracks (next) WHERE next IS NOT NULL;
CREATE INDEX tracks_still ON tracks (last) WHERE still_at IS NOT NULL AND last > first;

CREATE TABLE thumbnails (
    track_key INTEGER PRIMARY KEY,
    flagged   INTEGER NOT NULL,
    jpeg      BLOB NOT NULL,
    time      INTEGER NOT NULL DEFAULT 0 -- of its crop; 0 if it was kept before version 2
) STRICT;

CREATE TABLE descriptors (
    id        INTEGER PRIMARY KEY,
    stored    INTEGER NOT NULL,
    written   INTEGER NOT NULL, -- bytes of the descriptors before it
    track_key INTEGER NOT NULL,
    camera    TEXT NOT NULL,
    time      INTEGER NOT NULL,
    quality   TEXT NOT NULL,
    bytes     BLOB NOT NULL
) STRICT;
CREATE INDEX descriptors_by_track ON descriptors (track_key);

-- What each recent idempotency key led to. The key is a digest.
CREATE TABLE keys (
    key       BLOB PRIMARY KEY,
    expires   INTEGER NOT NULL,
    track_key INTEGER
) STRICT, WITHOUT ROWID;
CREATE INDEX keys_by_expiry ON keys (expires);

-- The files that each folder feed has read since its horizon, by digests.
CREATE TABLE files (
    id      INTEGER PRIMARY KEY,
    camera  TEXT NOT NULL,
    stamp   INTEGER NOT NULL,
    name    INTEGER NOT NULL,
    version INTEGER NOT NULL,
    content INTEGER NOT NULL
) STRICT;
CREATE INDEX files_by_stamp ON files (camera, stamp);

-- How far each feed and sink has come, in its own terms. `PositionKey` lists the names.
CREATE TABLE positions (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- Messages that an edge has yet to hand to its broker.
CREATE TABLE spool (id INTEGER PRIMARY KEY AUTOINCREMENT, message BLOB NOT NULL) STRICT;

CREATE TABLE audit (
    id       INTEGER PRIMARY KEY,
    time     INTEGER NOT NULL,
    action   TEXT NOT NULL, -- see `Action`
    identity INTEGER,
    actor    TEXT NOT NULL
) STRICT;

-- What is kept of each track for learning.
CREATE TABLE sketches (
    track_key   INTEGER PRIMARY KEY,
    stored      INTEGER NOT NULL,
    probability REAL,             -- that it belongs with its identity's other tracks, once linked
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

-- The tags of live identities, and of expired ones until they are counted.
CREATE TABLE tags (
    identity INTEGER NOT NULL,
    tag      TEXT NOT NULL,
    PRIMARY KEY (identity, tag)
) STRICT, WITHOUT ROWID;

-- What it takes to undo each of the operators' corrections. A row goes with its event.
CREATE TABLE corrections (
    event    INTEGER PRIMARY KEY, -- the one that announced it
    time     INTEGER NOT NULL,
    identity INTEGER NOT NULL,    -- the one that took the tracks
    source   INTEGER NOT NULL,    -- the one that they left
    earlier  TEXT NOT NULL        -- JSON: see `corrections.rs`
) STRICT;
CREATE INDEX corrections_by_identity ON corrections (identity);
CREATE INDEX corrections_by_source ON corrections (source);

-- Expired identities that have yet to be added to the totals, or whose history is still kept.
CREATE TABLE departed (
    event    INTEGER PRIMARY KEY, -- its expiry
    identity INTEGER NOT NULL,
    expired  INTEGER              -- on the steady timeline; null until it is counted
) STRICT;
CREATE INDEX departed_by_identity ON departed (identity);
CREATE INDEX departed_uncounted ON departed (event) WHERE expired IS NULL;

-- How each expired identity went into the totals, so that an erasure can take it out again.
CREATE TABLE counted (
    identity  INTEGER PRIMARY KEY,
    zone      TEXT NOT NULL,
    tags      TEXT NOT NULL,
    estimator INTEGER NOT NULL DEFAULT 1 -- its version: see `report/estimator.rs`
) STRICT;

-- Each erasure, with the first event that it may have redacted, so that the event log can do the same.
CREATE TABLE erasures (event INTEGER PRIMARY KEY, first_event INTEGER NOT NULL) STRICT;

-- With history.keep, the tracks that have left the gallery.
CREATE TABLE embeddings (
    track_key  INTEGER PRIMARY KEY,
    colourless INTEGER NOT NULL,
    direction  BLOB NOT NULL -- a signed byte a value
) STRICT;

-- This and `moves` are the totals behind reports. They name no one. See `report/visit.rs`.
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
    handovers   REAL NOT NULL DEFAULT 0,
    PRIMARY KEY (quarter, origin, destination, zone, tags)
) STRICT, WITHOUT ROWID;

-- What `presence` knows of each live identity's visit, and of each track near lines or areas, as JSON.
CREATE TABLE visits (identity INTEGER PRIMARY KEY, state TEXT NOT NULL) STRICT;
CREATE TABLE walkers (track_key INTEGER PRIMARY KEY, state TEXT NOT NULL) STRICT;

-- Each track's crossings of lines, and its times in areas. See `report/passages.rs`.
CREATE TABLE passages (
    track_key INTEGER NOT NULL,
    place     TEXT NOT NULL,
    kind      TEXT NOT NULL, -- in, out or inside
    first     INTEGER NOT NULL,
    last      INTEGER NOT NULL,
    PRIMARY KEY (track_key, place, kind, first)
) STRICT, WITHOUT ROWID;

-- This and the next two are totals too.
CREATE TABLE crossings (
    quarter INTEGER NOT NULL,
    line    TEXT NOT NULL,
    zone    TEXT NOT NULL,
    tags    TEXT NOT NULL,
    inward  INTEGER NOT NULL,
    outward INTEGER NOT NULL,
    PRIMARY KEY (quarter, line, zone, tags)
) STRICT, WITHOUT ROWID;

CREATE TABLE area_stays (
    quarter    INTEGER NOT NULL,
    area       TEXT NOT NULL,
    zone       TEXT NOT NULL,
    tags       TEXT NOT NULL,
    class      INTEGER NOT NULL,
    identities INTEGER NOT NULL,
    seconds    REAL NOT NULL,
    PRIMARY KEY (quarter, area, zone, tags, class)
) STRICT, WITHOUT ROWID;

CREATE TABLE occupancy (
    scope          TEXT NOT NULL, -- `site`, or `camera ` or `area ` and an id
    quarter        INTEGER NOT NULL,
    seconds        INTEGER NOT NULL,
    person_seconds INTEGER NOT NULL,
    most           INTEGER NOT NULL,
    PRIMARY KEY (scope, quarter)
) STRICT, WITHOUT ROWID;
CREATE INDEX occupancy_by_quarter ON occupancy (quarter);
