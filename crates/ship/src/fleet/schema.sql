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
    explanation text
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

CREATE TABLE sigilo.checkpoints (
    branch integer NOT NULL,
    count bigint NOT NULL,
    -- Hours since 1970, by the host's clock.
    hour bigint NOT NULL,
    received timestamptz NOT NULL DEFAULT now(),
    checkpoint text NOT NULL CHECK (length(checkpoint) <= 1024),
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
    signed_count bigint, signed_hour bigint, checkpoint text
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
    SELECT target, signed_count, signed_hour, checkpoint WHERE signed_count > after
    ON CONFLICT DO NOTHING;
    RETURN sigilo.forked_at(target);
END
$$;

-- Drops what arrived before `before` and its host has since pruned, which keeps every chain verifiable, and the
-- ledgers that have been silent since then and hold no incident. Answers how many events went.
CREATE FUNCTION sigilo.prune(before timestamptz) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    silent integer[];
    span record;
    dropped bigint;
    total bigint;
BEGIN
    -- A host that wakes now waits, and then finds that it must start again.
    PERFORM pg_advisory_xact_lock(hashtextextended('sigilo ' || ledger, 0)) FROM sigilo.silent(before) AS ledger;
    silent := ARRAY(SELECT branch FROM sigilo.branches WHERE ledger IN (SELECT sigilo.silent(before)));
    WITH gone AS (DELETE FROM sigilo.events WHERE branch = ANY (silent) RETURNING type)
    SELECT count(type) INTO total FROM gone;
    DELETE FROM sigilo.checkpoints WHERE branch = ANY (silent);
    DELETE FROM sigilo.branches WHERE branch = ANY (silent);
    FOR span IN
        SELECT b.branch, ends[1]::bigint AS first, least(ends[2]::bigint, aged.count) AS last
        FROM sigilo.branches b,
            LATERAL (SELECT coalesce(max(count), 0) AS count FROM sigilo.checkpoints c
                     WHERE c.branch = b.branch AND c.received < before) aged,
            LATERAL (SELECT event FROM sigilo.events e WHERE e.branch = b.branch AND e.type = 'prune') notice,
            regexp_matches(notice.event, '\[([0-9]{1,18}),([0-9]{1,18})\]', 'g') AS ends
    LOOP
        UPDATE sigilo.events SET salt = NULL, microseconds = NULL, type = NULL, event = NULL
        WHERE branch = span.branch AND position BETWEEN span.first AND span.last
            AND type NOT IN ('prune', 'unsigned', 'fork');
        GET DIAGNOSTICS dropped = ROW_COUNT;
        total := total + dropped;
    END LOOP;
    RETURN total;
END
$$;

CREATE FUNCTION sigilo.silent(since timestamptz) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    SELECT b.ledger FROM sigilo.branches b GROUP BY b.ledger
    HAVING bool_and(
        coalesce((SELECT c.received FROM sigilo.checkpoints c WHERE c.branch = b.branch ORDER BY c.count DESC LIMIT 1), b.received) < $1
        AND NOT EXISTS (SELECT FROM sigilo.events e WHERE e.branch = b.branch AND e.type = 'incident')
    )
$$;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA sigilo FROM PUBLIC;
GRANT USAGE ON SCHEMA sigilo TO sigilo_shipper, sigilo_reader;
GRANT EXECUTE ON FUNCTION sigilo.format TO sigilo_shipper, sigilo_reader;
GRANT EXECUTE ON FUNCTION sigilo.holds, sigilo.receive TO sigilo_shipper;
GRANT SELECT ON ALL TABLES IN SCHEMA sigilo TO sigilo_reader;
