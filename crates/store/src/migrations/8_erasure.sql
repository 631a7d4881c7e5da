-- An erasure reaches the totals and the event log, and a key no longer holds a tracker's id.

ALTER TABLE keys DROP COLUMN track;
CREATE INDEX departed_by_identity ON departed (identity);
CREATE INDEX corrections_by_identity ON corrections (identity);
CREATE INDEX corrections_by_source ON corrections (source);

-- The zone and tags under which each expired identity went into the totals, so that an erasure can
-- take it out again.
CREATE TABLE counted (identity INTEGER PRIMARY KEY, zone TEXT NOT NULL, tags TEXT NOT NULL) STRICT;

-- Each erasure, with the first event that it may have redacted, so that the event log can do the same.
CREATE TABLE erasures (event INTEGER PRIMARY KEY, first_event INTEGER NOT NULL) STRICT;

-- The zone is that of the total which a visit's first track began, and the tags are in its expiry.
INSERT INTO counted
SELECT id,
       coalesce((SELECT zone FROM tracks CROSS JOIN moves
                     ON quarter = first - first % 900000 AND origin = '' AND destination = camera
                 WHERE identity = identities.id ORDER BY first, key LIMIT 1), ''),
       coalesce((SELECT group_concat(value, ' ') FROM events, json_each(line, '$.data.tags')
                 WHERE events.id = last_event AND events.type = 'reidd.identity.expired'), '')
FROM identities
WHERE state = 'expired' AND id NOT IN (SELECT identity FROM departed WHERE expired IS NULL);

-- The log still has the events of those who were erased before.
INSERT INTO erasures SELECT id, (SELECT min(id) FROM events) FROM events WHERE type = 'reidd.identity.erased';
