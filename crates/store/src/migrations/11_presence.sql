-- Visits, lines, areas and occupancy. schema.sql describes the tables.

CREATE INDEX events_of_visits ON events (id) WHERE type = 'reidd.visit.ended';

CREATE TABLE visits (identity INTEGER PRIMARY KEY, state TEXT NOT NULL) STRICT;
CREATE TABLE walkers (track_key INTEGER PRIMARY KEY, state TEXT NOT NULL) STRICT;

CREATE TABLE passages (
    track_key INTEGER NOT NULL,
    place     TEXT NOT NULL,
    kind      TEXT NOT NULL,
    first     INTEGER NOT NULL,
    last      INTEGER NOT NULL,
    PRIMARY KEY (track_key, place, kind, first)
) STRICT, WITHOUT ROWID;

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
    scope          TEXT NOT NULL,
    quarter        INTEGER NOT NULL,
    seconds        INTEGER NOT NULL,
    person_seconds INTEGER NOT NULL,
    most           INTEGER NOT NULL,
    PRIMARY KEY (scope, quarter)
) STRICT, WITHOUT ROWID;
CREATE INDEX occupancy_by_quarter ON occupancy (quarter);
