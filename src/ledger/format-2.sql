DROP VIEW passage_texts;
DROP TABLE passages;
DROP TABLE signatures;

-- Each text of a run, once. Other rows refer to it by id, as texts.rs describes.
CREATE TABLE texts (
    id INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    hash INTEGER,
    text TEXT NOT NULL
);
CREATE INDEX texts_by_hash ON texts (run, hash);

-- The texts that people and apps wrote, which a search reads. `turn` is an id in `turns`.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    text INTEGER NOT NULL,
    turn INTEGER,
    part TEXT NOT NULL
);
CREATE INDEX passages_by_text ON passages (run, text);

-- A summary's turn has the number that the script's next turn would have had.
ALTER TABLE turns RENAME TO old_turns;
DROP INDEX turns_by_revision;
CREATE TABLE turns (
    id INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    is_summary INTEGER NOT NULL,
    number INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    -- Each write makes it the highest of the run, so that a reader can ask for what has changed.
    revision INTEGER NOT NULL,
    -- Ids in `texts`. `given` is what the script got of a reply that grew afterwards.
    instruction INTEGER NOT NULL,
    reply INTEGER,
    given INTEGER,
    -- The prompt: [kind, words before, text id, words after] for each part.
    message TEXT NOT NULL,
    turn TEXT NOT NULL,
    bookmark TEXT,
    UNIQUE (run, is_summary, number, attempt)
);
CREATE INDEX turns_by_revision ON turns (run, revision);

-- An earlier turn has up to three texts: its prompt as one part, its instruction and its reply.
INSERT INTO texts SELECT id * 3, run, NULL, prompt FROM old_turns
    UNION ALL SELECT id * 3 + 1, run, NULL, instruction FROM old_turns WHERE instruction IS NOT NULL
    UNION ALL SELECT id * 3 + 2, run, NULL, reply FROM old_turns WHERE reply IS NOT NULL ORDER BY 1;
INSERT INTO turns SELECT id, run, is_summary, number, attempt, revision, id * 3 + (instruction IS NOT NULL),
    iif(reply IS NULL, NULL, id * 3 + 2), NULL, json_array(json_array('whole', '', id * 3, '')), turn, bookmark
    FROM old_turns;
DROP TABLE old_turns;

INSERT INTO texts SELECT -number, id, NULL, plan ->> '$.inputs.topic' AS text
    FROM runs JOIN plans ON run = id WHERE text IS NOT NULL;
INSERT INTO passages (run, text, turn, part) SELECT run, text, turn, part FROM (
    SELECT run, id AS text, NULL AS turn, 'topic' AS part FROM texts WHERE id < 0
    UNION ALL SELECT run, instruction, id, 'prompt' FROM turns WHERE NOT is_summary
    UNION ALL SELECT run, reply, id, iif(is_summary, 'summary', 'reply') FROM turns WHERE reply IS NOT NULL
) JOIN runs ON runs.id = run ORDER BY runs.number, text;

-- The turn that asked for a summary, and the turn whose prompt a request carries: ids in `turns`.
ALTER TABLE summaries ADD COLUMN turn INTEGER;
ALTER TABLE requests ADD COLUMN turn INTEGER;

ALTER TABLE runs ADD COLUMN job TEXT NOT NULL DEFAULT 'script';
UPDATE runs SET job = 'send' WHERE id IN (SELECT run FROM plans WHERE plan -> '$.job.send' IS NOT NULL);
-- From here on `reason` is a `Problem`.
UPDATE runs SET reason = json_object('message', reason) WHERE reason IS NOT NULL;

-- Stops no longer pass through the ledger.
ALTER TABLE runs DROP COLUMN signal;
DROP TABLE mcp_halt;

ALTER TABLE runs ADD COLUMN files TEXT NOT NULL DEFAULT '[]';
ALTER TABLE runs ADD COLUMN continues TEXT;

-- What each of a script's calls of `recall` found, so that a replay finds the same.
CREATE TABLE recalls (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    found TEXT NOT NULL,
    PRIMARY KEY (run, number)
) WITHOUT ROWID;
