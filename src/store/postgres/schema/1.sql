-- The values of which a gateway has one, such as its stored settings.
CREATE TABLE singletons (name text PRIMARY KEY, body text NOT NULL);

CREATE TABLE teams (id text PRIMARY KEY, body text NOT NULL);
CREATE TABLE team_names (
    folded text COLLATE "C" PRIMARY KEY,
    name text NOT NULL,
    team text NOT NULL REFERENCES teams ON DELETE CASCADE,
    is_alias boolean NOT NULL,
    is_active boolean NOT NULL,
    is_restricted boolean NOT NULL
);
CREATE INDEX ON team_names (team);

CREATE SEQUENCE run_ids;
CREATE TABLE runs (
    id bigint PRIMARY KEY,
    is_listed boolean NOT NULL,
    room text,
    -- Runs that share a queue have the same, and are held by one node.
    queue text,
    has_ended boolean NOT NULL,
    events bigint NOT NULL,
    created_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    summary text NOT NULL
);
CREATE INDEX ON runs (id) WHERE is_listed;
CREATE INDEX ON runs (id) WHERE NOT has_ended;
CREATE INDEX ON runs (room, id) WHERE room IS NOT NULL;
-- One row for each append, by how many events the run had after it.
CREATE TABLE appends (run bigint, events bigint, records text NOT NULL, PRIMARY KEY (run, events));
CREATE TABLE requests (request text PRIMARY KEY, run bigint NOT NULL UNIQUE);
CREATE TABLE effects (request text PRIMARY KEY, at timestamptz NOT NULL, body text NOT NULL);

CREATE TABLE blobs (hash text PRIMARY KEY, unclaimed_since timestamptz, bytes bytea NOT NULL);
CREATE TABLE blob_holders (hash text, run bigint, PRIMARY KEY (hash, run));
CREATE INDEX ON blob_holders (run);

CREATE TABLE usage (
    day date,
    person text,
    team text,
    -- Each is empty where there is none.
    chat text,
    model text,
    -- A tally is spread over several rows, so that runs do not wait for each other's commits.
    shard bigint,
    person_name text NOT NULL,
    counted_at timestamptz NOT NULL DEFAULT now(),
    calls bigint NOT NULL,
    input_tokens bigint NOT NULL,
    cached_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cost double precision,
    unpriced_calls bigint NOT NULL,
    assumed_cost double precision NOT NULL,
    is_estimated boolean NOT NULL,
    money bigint NOT NULL,
    PRIMARY KEY (day, person, team, chat, model, shard)
);
CREATE TABLE alerts (name text PRIMARY KEY, given_at timestamptz NOT NULL);

CREATE TABLE sessions (id text PRIMARY KEY, updated_at timestamptz NOT NULL, body text NOT NULL);
CREATE INDEX ON sessions (updated_at);
CREATE TABLE conversations (id text PRIMARY KEY, body text NOT NULL);
CREATE TABLE messages (session text, id bigint, body text NOT NULL, PRIMARY KEY (session, id));
CREATE SEQUENCE line_ids;
CREATE TABLE lines (session text, id bigint, nonce text, body text NOT NULL, PRIMARY KEY (session, id));
CREATE INDEX ON lines (session, nonce);
CREATE SEQUENCE remark_numbers;
CREATE TABLE remarks (
    session text,
    number bigint,
    request text NOT NULL,
    at timestamptz NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (session, number),
    UNIQUE (session, request)
);

CREATE SEQUENCE input_numbers;
CREATE TABLE inputs (number bigint PRIMARY KEY, body text NOT NULL);
CREATE TABLE seen_inputs (day date, channel text, id text, PRIMARY KEY (day, channel, id));

CREATE SEQUENCE notice_numbers;
CREATE TABLE dues (
    room text,
    subject text,
    is_notice boolean NOT NULL,
    events bigint NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (room, subject)
);
CREATE TABLE deliveries (subject text PRIMARY KEY, run bigint, body text NOT NULL);
CREATE INDEX ON deliveries (run);
CREATE TABLE targets (
    channel text,
    chat text,
    message text,
    run bigint NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (channel, chat, message)
);
CREATE INDEX ON targets (run);
CREATE TABLE undelivered (day date, subject text, body text NOT NULL, PRIMARY KEY (day, subject));

CREATE TABLE admissions (channel text PRIMARY KEY, body text NOT NULL);
CREATE TABLE strangers (
    channel text,
    id text,
    asked_at timestamptz NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (channel, id)
);
CREATE TABLE sign_ins (digest text PRIMARY KEY, until timestamptz NOT NULL);
CREATE TABLE moved_chats (channel text, old_id text, new_id text NOT NULL, PRIMARY KEY (channel, old_id));
CREATE INDEX ON moved_chats (channel, new_id);
CREATE TABLE notes (channel text, name text, body text NOT NULL, PRIMARY KEY (channel, name));
CREATE TABLE known_chats (room text COLLATE "C" PRIMARY KEY, body text NOT NULL);
CREATE TABLE private_chats (channel text, person text, room text NOT NULL, PRIMARY KEY (channel, person));

-- `chat` is empty for the facts that hold everywhere.
CREATE TABLE memories (
    chat text COLLATE "C",
    number bigint,
    id text NOT NULL UNIQUE,
    body text NOT NULL,
    PRIMARY KEY (chat, number)
);
CREATE TABLE memory_states (chat text PRIMARY KEY, count bigint NOT NULL, last_number bigint NOT NULL);

CREATE SEQUENCE schedule_ids;
CREATE TABLE schedules (id bigint PRIMARY KEY, room text NOT NULL, body text NOT NULL);
CREATE INDEX ON schedules (room);

-- The rest is how the nodes divide the work. Of it, only which runs are open is in a backup.
CREATE TABLE nodes (
    id integer GENERATED ALWAYS AS IDENTITY (CYCLE) PRIMARY KEY,
    name text NOT NULL,
    serves boolean NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    seen_at timestamptz NOT NULL DEFAULT now()
);
CREATE TABLE agreements (name text PRIMARY KEY, body text NOT NULL);
CREATE TABLE leases (name text PRIMARY KEY, node integer NOT NULL REFERENCES nodes ON DELETE CASCADE, note text);
CREATE TABLE open_runs (
    run bigint PRIMARY KEY,
    queue text,
    is_turn boolean NOT NULL DEFAULT false,
    node integer REFERENCES nodes ON DELETE SET NULL,
    is_queued boolean NOT NULL DEFAULT true,
    is_working boolean NOT NULL DEFAULT false,
    watched_until timestamptz NOT NULL DEFAULT '-infinity'
);
CREATE INDEX ON open_runs (node);
CREATE INDEX ON open_runs (queue) WHERE queue IS NOT NULL;
CREATE TABLE orders (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    node integer NOT NULL REFERENCES nodes ON DELETE CASCADE,
    run bigint NOT NULL,
    passed_at timestamptz NOT NULL DEFAULT now(),
    is_taken boolean NOT NULL DEFAULT false,
    body text NOT NULL,
    outcome text
);
CREATE TABLE reservations (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    node integer NOT NULL REFERENCES nodes ON DELETE CASCADE,
    run bigint NOT NULL,
    person text NOT NULL,
    chat text,
    money bigint NOT NULL,
    tokens bigint NOT NULL
);
CREATE INDEX ON reservations (run);
CREATE UNLOGGED TABLE live_text (
    run bigint REFERENCES open_runs ON DELETE CASCADE,
    number bigint GENERATED ALWAYS AS IDENTITY,
    body text NOT NULL,
    PRIMARY KEY (run, number)
);

CREATE TABLE evals (id text COLLATE "C" PRIMARY KEY, body text NOT NULL);
CREATE TABLE trials (eval text, number bigint, body text NOT NULL, PRIMARY KEY (eval, number));
