-- Tables are private; programs read the views. `position` is a frame's place on its vessel's clock.

CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE instrument (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, settings TEXT);

CREATE TABLE folder (
    id INTEGER PRIMARY KEY,
    instrument_id INTEGER NOT NULL REFERENCES instrument,
    path TEXT NOT NULL,
    UNIQUE (instrument_id, path)
);

CREATE TABLE description (
    instrument_id INTEGER NOT NULL REFERENCES instrument,
    folder TEXT NOT NULL,
    file TEXT NOT NULL,
    source TEXT NOT NULL,
    vessels TEXT NOT NULL,
    last_vessel_id INTEGER, -- once the file is gone, it describes no newer vessel
    PRIMARY KEY (instrument_id, folder, file)
);

CREATE TABLE vessel (
    id INTEGER PRIMARY KEY,
    instrument_id INTEGER NOT NULL REFERENCES instrument,
    name TEXT NOT NULL,
    folder TEXT NOT NULL,
    clock TEXT NOT NULL,
    first_run INTEGER NOT NULL,
    facts TEXT NOT NULL DEFAULT '{}',
    start_ms INTEGER,
    interval_ms INTEGER,
    um_per_px REAL,
    revision INTEGER NOT NULL DEFAULT 0,
    live_until_s REAL NOT NULL DEFAULT 0,
    measured_s REAL NOT NULL DEFAULT 0,
    urgency INTEGER NOT NULL DEFAULT 0, -- 0 nothing queued, 1 backlog, 2 live
    turn INTEGER NOT NULL DEFAULT 0,
    UNIQUE (instrument_id, name, folder, clock, first_run)
);
CREATE INDEX vessel_name ON vessel (name);
CREATE INDEX vessel_next ON vessel (urgency DESC, turn) WHERE urgency > 0;

-- The folders that hold a vessel's images, and all above them.
CREATE TABLE place (
    vessel_id INTEGER NOT NULL REFERENCES vessel,
    folder TEXT NOT NULL,
    PRIMARY KEY (vessel_id, folder)
) WITHOUT ROWID;
CREATE INDEX place_by_folder ON place (folder);

CREATE TABLE channel (
    vessel_id INTEGER NOT NULL REFERENCES vessel,
    name TEXT NOT NULL,
    PRIMARY KEY (vessel_id, name)
) WITHOUT ROWID;

CREATE TABLE run (
    vessel_id INTEGER NOT NULL REFERENCES vessel,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (vessel_id, first)
) WITHOUT ROWID;

CREATE TABLE site (
    id INTEGER PRIMARY KEY,
    vessel_id INTEGER NOT NULL REFERENCES vessel,
    well TEXT NOT NULL,
    name TEXT NOT NULL,
    plan TEXT NOT NULL DEFAULT '[]', -- IDs of the recipes for new frames
    estimated_um_per_px REAL,
    estimated_at INTEGER,
    UNIQUE (vessel_id, well, name)
);

CREATE TABLE file (
    id INTEGER PRIMARY KEY,
    folder_id INTEGER NOT NULL REFERENCES folder,
    name TEXT NOT NULL,
    size_bytes INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    digest TEXT,
    present INTEGER NOT NULL DEFAULT 1,
    recheck INTEGER NOT NULL DEFAULT 0, -- its driver is to report it again
    retired INTEGER NOT NULL DEFAULT 0, -- a later run has taken its name
    reason TEXT, -- why it is not measured
    site_id INTEGER REFERENCES site,
    position INTEGER,
    channel TEXT,
    phase INTEGER,
    um_per_px REAL,
    flags TEXT,
    chosen INTEGER NOT NULL DEFAULT 0 -- of the files that claim its frame, this one is measured
);
CREATE UNIQUE INDEX file_name ON file (folder_id, name) WHERE retired = 0;
CREATE INDEX file_frame ON file (site_id, position);
CREATE INDEX file_skipped ON file (reason) WHERE reason IS NOT NULL;

CREATE TABLE queue (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, so a measurement of replaced work is recognised
    vessel_id INTEGER NOT NULL,
    well TEXT NOT NULL,
    site_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    queued_s REAL NOT NULL,
    not_before_s REAL NOT NULL DEFAULT 0,
    read_errors INTEGER NOT NULL DEFAULT 0,
    crashes INTEGER NOT NULL DEFAULT 0,
    UNIQUE (site_id, position)
);
CREATE INDEX queue_of_vessel ON queue (vessel_id, position);
CREATE INDEX queue_of_well ON queue (vessel_id, well, position);

CREATE TABLE recipe (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    version TEXT NOT NULL,
    model_hash TEXT NOT NULL,
    definition TEXT NOT NULL,
    UNIQUE (name, version)
);

CREATE TABLE observation (
    id INTEGER PRIMARY KEY,
    site_id INTEGER NOT NULL REFERENCES site,
    position INTEGER NOT NULL,
    recipe TEXT NOT NULL,
    recipe_id INTEGER NOT NULL REFERENCES recipe,
    file_id INTEGER NOT NULL REFERENCES file,
    digest TEXT,
    um_per_px REAL,
    estimated_um_per_px REAL,
    flags TEXT NOT NULL,
    failure TEXT,
    stale INTEGER NOT NULL DEFAULT 0,
    data BLOB,
    UNIQUE (site_id, position, recipe)
);
CREATE INDEX observation_to_retry ON observation (site_id, position) WHERE stale = 1 AND failure IS NOT NULL;

CREATE TABLE checkpoint (
    site_id INTEGER NOT NULL REFERENCES site,
    recipe_id INTEGER NOT NULL REFERENCES recipe,
    position INTEGER NOT NULL,
    frames INTEGER NOT NULL,
    state BLOB, -- after the frame at `position`
    PRIMARY KEY (site_id, recipe_id, position)
);

CREATE TABLE result (
    id INTEGER PRIMARY KEY,
    site_id INTEGER NOT NULL REFERENCES site,
    position INTEGER NOT NULL,
    recipe TEXT NOT NULL,
    revision INTEGER NOT NULL,
    current INTEGER NOT NULL,
    recipe_id INTEGER NOT NULL REFERENCES recipe,
    file_id INTEGER NOT NULL REFERENCES file,
    digest TEXT,
    um_per_px REAL,
    status TEXT NOT NULL,
    flags TEXT NOT NULL,
    reason TEXT,
    metrics TEXT NOT NULL,
    UNIQUE (site_id, position, recipe, revision)
);

CREATE INDEX result_doubtful ON result (site_id, recipe_id, position) WHERE status = 'doubtful' AND current;

-- A tracked cell in one frame. Each metric of the assays adds a column.
CREATE TABLE point (
    site_id INTEGER NOT NULL,
    recipe_id INTEGER NOT NULL,
    frame INTEGER NOT NULL, -- as in checkpoint.frames
    track INTEGER NOT NULL,
    position INTEGER NOT NULL,
    parent INTEGER NOT NULL,
    PRIMARY KEY (site_id, recipe_id, frame, track)
) WITHOUT ROWID;

CREATE TABLE reading (
    instrument_id INTEGER NOT NULL REFERENCES instrument,
    position INTEGER NOT NULL,
    metrics TEXT NOT NULL,
    PRIMARY KEY (instrument_id, position)
) WITHOUT ROWID;

-- One rule on one well, on one vessel (no well), or on an instrument's readings (vessel 0).
CREATE TABLE watch (
    id INTEGER PRIMARY KEY,
    rule TEXT NOT NULL,
    instrument_id INTEGER NOT NULL REFERENCES instrument,
    vessel_id INTEGER NOT NULL,
    well TEXT NOT NULL,
    condition TEXT NOT NULL,
    changed_from INTEGER,
    judged_through INTEGER,
    UNIQUE (rule, instrument_id, vessel_id, well)
);

CREATE TABLE round (
    watch_id INTEGER NOT NULL REFERENCES watch,
    position INTEGER NOT NULL,
    state TEXT NOT NULL, -- before this round
    PRIMARY KEY (watch_id, position)
) WITHOUT ROWID;

CREATE TABLE alert (
    id TEXT PRIMARY KEY,
    watch_id INTEGER NOT NULL REFERENCES watch,
    position INTEGER NOT NULL,
    resolved_at INTEGER,
    value REAL NOT NULL,
    metric TEXT NOT NULL,
    threshold REAL NOT NULL,
    state TEXT NOT NULL,
    revision INTEGER NOT NULL,
    notify_after INTEGER, -- the last queued work that may show it to be over
    notified INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX alert_of_watch ON alert (watch_id);
CREATE INDEX alert_firing ON alert (watch_id) WHERE state = 'firing';

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,
    alert_id TEXT NOT NULL REFERENCES alert,
    rule TEXT NOT NULL,
    target TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting',
    attempts INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX outbox_of_alert ON outbox (alert_id);
CREATE INDEX outbox_waiting ON outbox (rule, target) WHERE state = 'waiting';

CREATE TABLE fault (
    instrument TEXT NOT NULL,
    subject TEXT NOT NULL,
    vessel TEXT,
    well TEXT,
    message TEXT NOT NULL,
    since_s REAL NOT NULL,
    active INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    PRIMARY KEY (instrument, subject)
);

CREATE INDEX fault_active ON fault (instrument) WHERE active;

CREATE TABLE event (seq INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, body TEXT NOT NULL);
