-- Handovers between overlapping views are counted apart from walks. Earlier totals hold both as moves.
ALTER TABLE moves ADD COLUMN handovers REAL NOT NULL DEFAULT 0;
