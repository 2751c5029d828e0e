-- The fleet's store, format 1. docs/fleet.md describes it.

DO $$
DECLARE
    wanted name;
BEGIN
    IF current_setting('server_encoding') <> 'UTF8' THEN
        RAISE 'the database must have the encoding UTF8, and has %', current_setting('server_encoding');
    END IF;
    FOREACH wanted IN ARRAY ARRAY['sigilo_shipper', 'sigilo_reader'] LOOP
        IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = wanted) THEN
            EXECUTE format('CREATE ROLE %I NOLOGIN', wanted);
        END IF;
    END LOOP;
END
$$;

CREATE SCHEMA sigilo;

CREATE FUNCTION sigilo.format() RETURNS integer LANGUAGE sql AS 'SELECT 1';

-- One history of one ledger. A ledger's second branch is a fork, and holds only what differs from its parent.
CREATE TABLE sigilo.branches (
    branch integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    ledger text NOT NULL CHECK (length(ledger) <= 256),
    -- The key that came with the ledger's first events.
    public_key bytea NOT NULL CHECK (length(public_key) = 32),
    parent integer REFERENCES sigilo.branches,
    -- The position and link that its first event follows.
    after bigint NOT NULL,
    follows bytea NOT NULL CHECK (length(follows) = 32),
    machine text NOT NULL CHECK (length(machine) <= 256),
    sender name NOT NULL DEFAULT session_user,
    address inet DEFAULT inet_client_addr(),
    received timestamptz NOT NULL DEFAULT now(),
    -- The owner's word that a fork is harmless.
    explanation text,
    -- It had been silent since `expired_before`, so the store dropped its bodies up to this position.
    expired_through bigint,
    expired_before timestamptz
);
CREATE INDEX ON sigilo.branches (ledger);

-- `event` is the exact text that the chain covers. The last four are null once it is pruned.
CREATE TABLE sigilo.events (
    position bigint NOT NULL,
    branch integer NOT NULL,
    digest bytea NOT NULL,
    link bytea NOT NULL,
    salt bytea,
    microseconds bigint,
    type text,
    event text CHECK (octet_length(event) <= 64 << 20),
    PRIMARY KEY (branch, position)
);
CREATE INDEX ON sigilo.events (branch, microseconds, position);
CREATE INDEX ON sigilo.events (branch, type, microseconds, position);

-- When the events up to `count` arrived, and the checkpoint that signs them, if one came along.
CREATE TABLE sigilo.checkpoints (
    branch integer NOT NULL,
    count bigint NOT NULL,
    received timestamptz NOT NULL DEFAULT now(),
    -- Hours since 1970, by the host's clock.
    hour bigint,
    checkpoint text CHECK (length(checkpoint) <= 1024),
    PRIMARY KEY (branch, count)
);

-- For people who write their own queries.
CREATE VIEW sigilo.log AS
SELECT ledger, branch, position, to_timestamp(microseconds / 1e6) AS time, type, event::json AS event
FROM sigilo.events JOIN sigilo.branches USING (branch)
WHERE event IS NOT NULL;

CREATE FUNCTION sigilo.branch_with(ledger text, place bigint, link bytea) RETURNS integer
LANGUAGE sql STABLE AS $$
    SELECT b.branch FROM sigilo.branches b
    WHERE b.ledger = $1 AND (SELECT e.link FROM sigilo.events e WHERE e.branch = b.branch AND e.position = $2) = $3
    ORDER BY b.branch LIMIT 1
$$;

CREATE FUNCTION sigilo.forked_at(branch integer) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN b.parent IS NULL THEN 0 ELSE b.after + 1 END FROM sigilo.branches b WHERE b.branch = $1
$$;

-- Null if the store lacks this link. Otherwise the position at which its branch forked, or 0.
-- Only who has the ledger can name a link, so it gives nothing away.
CREATE FUNCTION sigilo.holds(ledger text, place bigint, link bytea) RETURNS bigint
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT sigilo.forked_at(sigilo.branch_with($1, $2, $3))
$$;

-- Inserts the events that follow the link `follows` at the position `after`, and answers as `holds` does for them.
-- It changes nothing and answers null if the store lacks that link, or already has the first of them.
CREATE FUNCTION sigilo.receive(
    ledger text, public_key bytea, machine text, after bigint, follows bytea,
    positions bigint[], digests bytea[], links bytea[], salts bytea[], times bigint[], types text[], events text[],
    signed_hour bigint, checkpoint text
) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    root sigilo.branches;
    target integer;
BEGIN
    -- Clones of one machine take turns.
    PERFORM pg_advisory_xact_lock(hashtextextended('sigilo ' || ledger, 0));
    SELECT * INTO root FROM sigilo.branches b WHERE b.ledger = receive.ledger ORDER BY b.branch LIMIT 1;
    target := CASE after WHEN 0 THEN root.branch ELSE sigilo.branch_with(ledger, after, follows) END;
    IF (target IS NULL AND after <> 0) OR (positions[1] > after) IS NOT TRUE
        OR sigilo.branch_with(ledger, positions[1], links[1]) IS NOT NULL THEN
        RETURN NULL;
    END IF;
    IF target IS NULL OR (SELECT max(e.position) FROM sigilo.events e WHERE e.branch = target) > after THEN
        INSERT INTO sigilo.branches (ledger, public_key, parent, after, follows, machine)
        VALUES (ledger, coalesce(root.public_key, public_key), target, after, follows, machine)
        RETURNING branch INTO target;
    END IF;
    INSERT INTO sigilo.events (branch, position, digest, link, salt, microseconds, type, event)
    SELECT target, new.* FROM unnest(positions, digests, links, salts, times, types, events) AS new (place)
    WHERE new.place > after;
    INSERT INTO sigilo.checkpoints (branch, count, hour, checkpoint)
    SELECT target, max(place), signed_hour, checkpoint FROM unnest(positions) AS place;
    RETURN sigilo.forked_at(target);
END
$$;

-- Drops the bodies that arrived before `before` and that their host has pruned, or whose branch has been silent since.
-- Answers how many went.
CREATE FUNCTION sigilo.prune(before timestamptz) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    old record;
    span record;
    dropped bigint;
    total bigint := 0;
BEGIN
    FOR old IN
        SELECT branch, max(count) FILTER (WHERE received < before) AS through, max(received) < before AS is_silent
        FROM sigilo.checkpoints GROUP BY branch HAVING min(received) < before
    LOOP
        FOR span IN
            SELECT ends[1]::bigint AS first, least(ends[2]::bigint, old.through) AS last, '{}'::text[] AS kept
            FROM sigilo.events, regexp_matches(event, '\[([0-9]{1,18}),([0-9]{1,18})\]', 'g') AS ends
            WHERE branch = old.branch AND type = 'prune'
            UNION ALL
            -- A fork may go on with the runs and the tools that it shares with this branch.
            SELECT 0, old.through, CASE WHEN EXISTS (SELECT FROM sigilo.branches WHERE parent = old.branch)
                THEN ARRAY['incident', 'start', 'definition'] ELSE ARRAY['incident'] END
            WHERE old.is_silent
        LOOP
            UPDATE sigilo.events SET salt = NULL, microseconds = NULL, type = NULL, event = NULL
            WHERE branch = old.branch AND position BETWEEN span.first AND span.last
                AND type <> ALL (span.kept || ARRAY['prune', 'unsigned', 'fork']);
            GET DIAGNOSTICS dropped = ROW_COUNT;
            total := total + dropped;
        END LOOP;
        UPDATE sigilo.branches SET expired_through = old.through, expired_before = before
        WHERE branch = old.branch AND old.is_silent AND expired_through IS DISTINCT FROM old.through;
    END LOOP;
    RETURN total;
END
$$;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA sigilo FROM PUBLIC;
GRANT USAGE ON SCHEMA sigilo TO sigilo_shipper, sigilo_reader;
GRANT EXECUTE ON FUNCTION sigilo.format TO sigilo_shipper, sigilo_reader;
GRANT EXECUTE ON FUNCTION sigilo.holds, sigilo.receive TO sigilo_shipper;
GRANT SELECT ON ALL TABLES IN SCHEMA sigilo TO sigilo_reader;
