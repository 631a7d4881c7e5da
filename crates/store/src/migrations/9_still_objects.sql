-- Reports leave out what never moved. Earlier tracks have no box, and so still count.

ALTER TABLE tracks ADD COLUMN still_at TEXT;
CREATE INDEX tracks_still ON tracks (last) WHERE still_at IS NOT NULL AND last > first;
