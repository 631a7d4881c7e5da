-- Tracks and identities can be listed in order of capture time.
CREATE INDEX tracks_by_time ON tracks (first);
CREATE INDEX identities_by_time ON identities (state, last_seen);
