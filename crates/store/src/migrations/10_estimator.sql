-- A visit leaves the totals by the weights that put it there. Until now there was one set of them.

ALTER TABLE counted ADD COLUMN estimator INTEGER NOT NULL DEFAULT 1;
ALTER TABLE tracks ADD COLUMN elsewhere REAL NOT NULL DEFAULT 0.1;
