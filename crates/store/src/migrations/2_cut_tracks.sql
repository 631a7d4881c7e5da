-- A track can be cut, and what was kept of its later crops then goes to the track that follows.

-- A thumbnail from before has no time, and so stays with its track.
ALTER TABLE thumbnails ADD COLUMN time INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tracks ADD COLUMN next INTEGER;
CREATE INDEX tracks_by_next ON tracks (next) WHERE next IS NOT NULL;

-- A track can be looked up by its producer's id.
CREATE INDEX tracks_by_name ON tracks (camera, track);
