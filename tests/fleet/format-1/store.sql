
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA sigilo;

CREATE FUNCTION sigilo.branch_with(ledger text, place bigint, link bytea) RETURNS integer
    LANGUAGE sql STABLE
    AS $_$
    SELECT b.branch FROM sigilo.branches b
    WHERE b.ledger = $1 AND (SELECT e.link FROM sigilo.events e WHERE e.branch = b.branch AND e.position = $2) = $3
    ORDER BY b.branch LIMIT 1
$_$;

CREATE FUNCTION sigilo.forked_at(branch integer) RETURNS bigint
    LANGUAGE sql STABLE
    AS $_$
    SELECT CASE WHEN b.parent IS NULL THEN 0 ELSE b.after + 1 END FROM sigilo.branches b WHERE b.branch = $1
$_$;

CREATE FUNCTION sigilo.format() RETURNS integer
    LANGUAGE sql
    AS $$SELECT 1$$;

CREATE FUNCTION sigilo.holds(ledger text, place bigint, link bytea) RETURNS bigint
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
    SELECT sigilo.forked_at(sigilo.branch_with($1, $2, $3))
$_$;

CREATE FUNCTION sigilo.prune(before timestamp with time zone) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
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

CREATE FUNCTION sigilo.receive(ledger text, public_key bytea, machine text, after bigint, follows bytea, positions bigint[], digests bytea[], links bytea[], salts bytea[], times bigint[], types text[], events text[], signed_hour bigint, checkpoint text) RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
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

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE sigilo.branches (
    branch integer NOT NULL,
    ledger text NOT NULL,
    public_key bytea NOT NULL,
    parent integer,
    after bigint NOT NULL,
    follows bytea NOT NULL,
    machine text NOT NULL,
    sender name DEFAULT SESSION_USER NOT NULL,
    address inet DEFAULT inet_client_addr(),
    received timestamp with time zone DEFAULT now() NOT NULL,
    explanation text,
    expired_through bigint,
    expired_before timestamp with time zone,
    CONSTRAINT branches_follows_check CHECK ((length(follows) = 32)),
    CONSTRAINT branches_ledger_check CHECK ((length(ledger) <= 256)),
    CONSTRAINT branches_machine_check CHECK ((length(machine) <= 256)),
    CONSTRAINT branches_public_key_check CHECK ((length(public_key) = 32))
);

ALTER TABLE sigilo.branches ALTER COLUMN branch ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sigilo.branches_branch_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE sigilo.checkpoints (
    branch integer NOT NULL,
    count bigint NOT NULL,
    received timestamp with time zone DEFAULT now() NOT NULL,
    hour bigint,
    checkpoint text,
    CONSTRAINT checkpoints_checkpoint_check CHECK ((length(checkpoint) <= 1024))
);

CREATE TABLE sigilo.events (
    "position" bigint NOT NULL,
    branch integer NOT NULL,
    digest bytea NOT NULL,
    link bytea NOT NULL,
    salt bytea,
    microseconds bigint,
    type text,
    event text,
    CONSTRAINT events_event_check CHECK ((octet_length(event) <= (64 << 20)))
);

CREATE VIEW sigilo.log AS
 SELECT branches.ledger,
    events.branch,
    events."position",
    to_timestamp((((events.microseconds)::numeric / '1000000'::numeric))::double precision) AS "time",
    events.type,
    (events.event)::json AS event
   FROM (sigilo.events
     JOIN sigilo.branches USING (branch))
  WHERE (events.event IS NOT NULL);

INSERT INTO sigilo.branches OVERRIDING SYSTEM VALUE VALUES (1, '0834860befc7cc8bc5ca6c34a858db7a', '\x55b771ce45b47eca3696800d9ed4c72d083b8f8ec88f5d149cdaee0351de9add', NULL, 0, '\x0000000000000000000000000000000000000000000000000000000000000000', 'web1', 'owner', '127.0.0.1', '2027-01-02 15:31:26.320985+00', NULL, NULL, NULL);
INSERT INTO sigilo.branches OVERRIDING SYSTEM VALUE VALUES (2, '0834860befc7cc8bc5ca6c34a858db7a', '\x55b771ce45b47eca3696800d9ed4c72d083b8f8ec88f5d149cdaee0351de9add', 1, 41, '\xae68a57be825432b8ae17732aaf9d0dbc7ece0e705137e3c4641a082157182db', 'web2', 'owner', '127.0.0.1', '2027-01-02 15:31:26.57346+00', 'web2 was cloned from web1', NULL, NULL);

INSERT INTO sigilo.checkpoints VALUES (1, 41, '2027-01-02 15:31:26.320985+00', 499690, '{"ledger":"0834860befc7cc8bc5ca6c34a858db7a","count":41,"head":"ae68a57be825432b8ae17732aaf9d0dbc7ece0e705137e3c4641a082157182db","time":"2027-01-02T10:10:22.559001216Z","public_key":"55b771ce45b47eca3696800d9ed4c72d083b8f8ec88f5d149cdaee0351de9add","signature":"d3e4422e23c424ccf562e94207f6be6f9b51245767bf6c70ef15608b2d1335034c4ac02939ab4fb91bc87e17e976d410c0f34c9e90144560e35bbe1e88cdaf06"}');
INSERT INTO sigilo.checkpoints VALUES (1, 42, '2027-01-02 15:31:26.461405+00', 499695, '{"ledger":"0834860befc7cc8bc5ca6c34a858db7a","count":42,"head":"b83b7f4d72c0d653c1b07228853906ad9e13bacac21946acf6985a22f864216c","time":"2027-01-02T15:31:26.398907961Z","public_key":"55b771ce45b47eca3696800d9ed4c72d083b8f8ec88f5d149cdaee0351de9add","signature":"e68b4fa837ef5493d4ce4f083e44ba5b2fc3fd899809f39438ee5aacf9670041d8e663e3b8983785747d96a6a7660ce7a37c0fe4daa76df7b73dcbccf2f7e608"}');
INSERT INTO sigilo.checkpoints VALUES (2, 42, '2027-01-02 15:31:26.57346+00', 499695, '{"ledger":"0834860befc7cc8bc5ca6c34a858db7a","count":42,"head":"f19c418deb6e6c98c93eeab8f9e83ee77e487e5b3b1f02e8cbbc76fd959c7757","time":"2027-01-02T15:31:26.503059712Z","public_key":"55b771ce45b47eca3696800d9ed4c72d083b8f8ec88f5d149cdaee0351de9add","signature":"9036e82268499fb26cc45537a8c656b5623d20bc4abc4111b8ffd84d8d8101f3fc1e4842d53bca0d6eadbecbb2484ea896c4dd32cdf5678cf28a2478c289e204"}');
INSERT INTO sigilo.checkpoints VALUES (2, 43, '2027-01-02 15:31:26.609389+00', 499695, '{"ledger":"0834860befc7cc8bc5ca6c34a858db7a","count":43,"head":"9c1ca496280e0372068aab3c57a7aff5fea48bc5a99e861f56e01a78896ef66b","time":"2027-01-02T15:31:26.58604528Z","public_key":"55b771ce45b47eca3696800d9ed4c72d083b8f8ec88f5d149cdaee0351de9add","signature":"3a1d6c9d21c00dacb57c0856ace0b8d83b938881bea0e431a6af75c43c15e144fe13984778c95c60f35753e5335aa20d4e230ad9eb75cce3a3d6fdac02280c00"}');

INSERT INTO sigilo.events VALUES (1, 1, '\xe7c707fc4891d18f4def5622acccdb84abc3438b01d5c1eab68f57e4a3f1b88d', '\x66bb9eb1b619d4d2a6108a1b16ff3c46b5cd705a43c081e0d99115bf4d1e1d18', NULL, NULL, NULL, NULL);
INSERT INTO sigilo.events VALUES (2, 1, '\x8f01eb7934831ded3dd4dd7bd87c9be437f43d44529ad57c23d7c9b9a0f7578d', '\x5e39e971eb92d80b3b5ddc1600d30e8b3068881258c52c93d8a0c1222562d97e', '\x3366116761f3685d3e2580df77719de6', 1798761600000000, 'alive', '{"sigilo":1,"time":"2027-01-01T00:00:00Z","type":"alive","what":"layer","machine":"web1","server":"hr","id":"s0000000000000007n1"}');
INSERT INTO sigilo.events VALUES (3, 1, '\x8439c0826558b8c4a22c17a02077054f870e72146bb0307f30f3bdc65a84e0ef', '\x5d6f3e9b87c51d5cd3709334739fc268abb5e5284ace55973e05064234d2eaaa', '\x0993ccb5a40c82d286a6a07f8c968106', 1798761601000000, 'gap', '{"sigilo":1,"time":"2027-01-01T00:00:01Z","type":"gap","cause":"overflow","lost":3,"since":"2027-01-01T00:00:00Z","machine":"web1","server":"hr","id":"s0000000000000007n2"}');
INSERT INTO sigilo.events VALUES (4, 1, '\x5e3d731d75354e7a2fb5269c157f61a39745be1c9709315b5ee3905c6cf8a0d1', '\x6fe1151594404d539ea9ec7a1ede91ec38242b000677eb4bfd734ee03f5c8c11', '\xfe7674ace01b833f302c218066caccec', 1798761602000000, 'observed', '{"sigilo":1,"time":"2027-01-01T00:00:02Z","type":"observed","since":"2027-01-01T00:00:00Z","tool":"list_plans","findings":[],"key_id":"ceef49171db3276b","subjects":[{"others":["[EMAIL:00000000000000aa]"],"categories":["contact"]}],"machine":"web1","server":"hr","id":"s0000000000000007n3"}');
INSERT INTO sigilo.events VALUES (5, 1, '\x408aead8f8c0a462fff9c4f3f6eb036c3d867e764de47c3d66789e1c8066f639', '\x456060a95ec05f91ba026582ce57d9df2e269ef9b645af9dbeb89f30db3a4d72', '\xabc514653557e28b474c7e52139e1fdc', 1798884622513121, 'prune', '{"sigilo":1,"time":"2027-01-02T10:10:22.513121Z","type":"prune","before":"2026-07-06T10:10:22.512080949Z","count":1,"positions":[[1,1]],"machine":"web1"}');
INSERT INTO sigilo.events VALUES (6, 1, '\x5a22c55f35ea9ef161b64a8f42c11eec617843abfae68f2dcc08257312342804', '\x17aaafd0e048147fe2df975346cedb4b951f50d778bf735a62630ec97cff5f25', '\xd2a022d39c9ef649c2f5f7b233bf99fa', 1798884622519883, 'start', '{"sigilo":1,"time":"2027-01-02T10:10:22.519883Z","type":"start","what":"scan","release":"0.1.0","machine":"web1","run":"b17e73f04ec68467an4026531836p11858t799292","id":"sd51623f650ce35c7n0"}');
INSERT INTO sigilo.events VALUES (7, 1, '\x1e39b22125c712e9aed0d7a5e766c4efa06878fb37b6555747aee6a9cd2375ca', '\xc616ce61bd61446c9345ee0662a1c4ccf1a949cc2cecb68ac52f2de7f903f192', '\xaaf93b85e57f55235f636dfac68cc3c9', 1798884622520575, 'scan', '{"sigilo":1,"time":"2027-01-02T10:10:22.520575Z","type":"scan","path":"/srv/sample/app.log","sha256":"d92ba1714e6922a4191f8b4ddf9f422fd9ba5c8b6a9bea74533bd713c713dba1","bytes":65,"findings":[{"rule":"cpf","category":"identification","count":1},{"rule":"birth-date","category":"identification","count":1}],"subject_records":1,"unidentified_records":0,"earliest":"2027-01-01T10:00:00Z","latest":"2027-01-01T10:00:00Z","machine":"web1","run":"b17e73f04ec68467an4026531836p11858t799292","known_as":"b17e73f04ec68467an4026531836p11858t799292f1","id":"sd51623f650ce35c7n1"}');
INSERT INTO sigilo.events VALUES (8, 1, '\x154f79e24debfd10d415073ba3ea635902de4a76e83409d22f89bf1f5dabff04', '\x7d97756279508298f2dead47ebde40a6a7bee088abd84ea3282842367628cfcf', '\x92d3e476f88b9276a4b3b52002997c73', 1798884622520575, 'exposed', '{"sigilo":1,"time":"2027-01-02T10:10:22.520575Z","type":"exposed","since":"2027-01-01T10:00:00Z","findings":[{"rule":"cpf","category":"identification","count":1},{"rule":"birth-date","category":"identification","count":1}],"key_id":"ceef49171db3276b","subjects":[{"confirmed":["[CPF:9cfc66e38c804ec3]"],"categories":["identification"],"band":"elderly"}],"machine":"web1","run":"b17e73f04ec68467an4026531836p11858t799292","refers_to":["b17e73f04ec68467an4026531836p11858t799292f1"],"id":"sd51623f650ce35c7n2"}');
INSERT INTO sigilo.events VALUES (9, 1, '\xdc98a11abdb2a9f5c3a0b620ab3619fa29fcfdedeca6c23552760682ee6ead3f', '\x8aab4450840e176d8999793a24e3da51d26486c087bda9f4142daa680d932904', '\x6eaf1257fe55558ffc47f211970309dd', 1798884622520633, 'stop', '{"sigilo":1,"time":"2027-01-02T10:10:22.520633Z","type":"stop","what":"scan","machine":"web1","run":"b17e73f04ec68467an4026531836p11858t799292","id":"sd51623f650ce35c7n3"}');
INSERT INTO sigilo.events VALUES (10, 1, '\x06a0db17ac8b36ccdcaea8c8f3dfbbd12886c3d0b9bc0492eb5746b478c65048', '\xdb337f91f600dacd62fb07e1a2b23c3da4ab0ff5a01c155e12e2d09b4ae1d814', '\x2682de595b47d1cb3b41eca34b292f32', 1798884622528591, 'start', '{"sigilo":1,"time":"2027-01-02T10:10:22.528591Z","type":"start","what":"redact","release":"0.1.0","machine":"web1","agent":"cursor","server":"hr","run":"b17e73f04ec68467an4026531836p11862t799293","id":"s20871f4985601de1n0"}');
INSERT INTO sigilo.events VALUES (11, 1, '\xce3671f3c143cfc8cf9985f3915f2bafa09a392427f9664e852bca9a53f8cb36', '\xd03e9eafeab158edc120e12d6aa8eda23c0b7f5853fe1e4be209437a5e1b126b', '\x07ddbc05c6d14504578cb9a03b05ae05', 1798884622529875, 'masked', '{"sigilo":1,"time":"2027-01-02T10:10:22.529875Z","type":"masked","since":"2027-01-02T10:10:22.529872484Z","findings":[{"rule":"cpf","category":"identification","count":1},{"rule":"birth-date","category":"identification","count":1}],"key_id":"ceef49171db3276b","subjects":[{"confirmed":["[CPF:9cfc66e38c804ec3]"],"categories":["identification"],"band":"elderly"}],"machine":"web1","agent":"cursor","server":"hr","run":"b17e73f04ec68467an4026531836p11862t799293","id":"s20871f4985601de1n1"}');
INSERT INTO sigilo.events VALUES (12, 1, '\x4264ddc9c2098371f4489bb3a407dcc71a0abf025f16db1784f381e812a604c7', '\x23b1bb94dd652cfd4df09bb4f536ffdf3c2ad9ed538b8697d4b13e905fd3b4b2', '\x322248c0c8405fca8e0af9a0af0c3caf', 1798884622529990, 'stop', '{"sigilo":1,"time":"2027-01-02T10:10:22.52999Z","type":"stop","what":"redact","machine":"web1","agent":"cursor","server":"hr","run":"b17e73f04ec68467an4026531836p11862t799293","id":"s20871f4985601de1n2"}');
INSERT INTO sigilo.events VALUES (13, 1, '\x99641b42f04087dfcbdfc4c98bc09081b141d90f8929f422d5bd0d520db47f52', '\xb8c8c17474886ca418830ca161d2d5d236b21f6809e048ceed7a721cdeaa1677', '\x7483372b9aeeee24f4014d8709337314', 1798884622542055, 'start', '{"sigilo":1,"time":"2027-01-02T10:10:22.542055Z","type":"start","what":"capture","release":"0.1.0","machine":"web1","run":"b17e73f04ec68467an4026531836p11871t799294","id":"sfeb7fa2b244f04aen0"}');
INSERT INTO sigilo.events VALUES (14, 1, '\x47ce8148bbacfa4678818df5f2794c170809153413474f127b4b6b8ff1e2ce4a', '\xf9738c3d77d0850eb86f0af3d024646f285f34b3a2f3534cc4a43b0fcf09318b', '\x71ff97cb7023b7835b93faa11800979c', 1798884622542084, 'watching', '{"sigilo":1,"time":"2027-01-02T10:10:22.542084Z","type":"watching","capture":"/srv/sample/usual.pcap","learning":true,"baseline":"/srv/sample/home/baseline.txt","by":"root","uid":0,"machine":"web1","run":"b17e73f04ec68467an4026531836p11871t799294","id":"sfeb7fa2b244f04aen1"}');
INSERT INTO sigilo.events VALUES (15, 1, '\x4e769960d2943b7c0c259d9e9bbc775f80501a96772a3c6676d8f802aa9b4332', '\x10293de3ef3505a815a43e04979537708872a23614326220a3dc25dc468b2308', '\x48a7feecbab79e6a0966bc16ec81b8d4', 1767607200000000, 'connections', '{"sigilo":1,"time":"2026-01-05T10:00:00Z","type":"connections","endpoint":"api.model-vendor.example/dns","host":"api.model-vendor.example","port":null,"transport":"dns","ip":"10.0.0.53","named_by":"lookup","since":"2026-01-05T10:00:00Z","count":1,"watch":"b17e73f04ec68467an4026531836p11871t799294","capture":"/srv/sample/usual.pcap","machine":"web1","agent":"10.0.0.5","id":"sfeb7fa2b244f04aen2"}');
INSERT INTO sigilo.events VALUES (16, 1, '\x7fa42030a978653b575bafe47946123f4a7f45e6008bc8e64e4be6f738ce5097', '\x83566a99a5910d7a5adce5baa540eee41913e22d8a2a85bc1693674a8b624ced', '\xa1749411924cf5501cf21a1703569aef', 1767607200006000, 'connections', '{"sigilo":1,"time":"2026-01-05T10:00:00.006Z","type":"connections","endpoint":"api.model-vendor.example:443/tcp","host":"api.model-vendor.example","port":443,"transport":"tcp","ip":"192.0.2.10","named_by":"sni","since":"2026-01-05T10:00:00.002Z","count":1,"bytes_sent":1522,"watch":"b17e73f04ec68467an4026531836p11871t799294","capture":"/srv/sample/usual.pcap","machine":"web1","agent":"10.0.0.5","id":"sfeb7fa2b244f04aen3"}');
INSERT INTO sigilo.events VALUES (17, 1, '\xfbea74c46502644b040faed37a02986ea08bd954b75d3c7c5c97da83cda41916', '\x085dbb8aea600fd115ac47bdb9fdbaacafef99956de8c2aeb309b8059a38673b', '\x8ebf4c2c6c3fbeca0ba99b0b73467d98', 1767607200011000, 'connections', '{"sigilo":1,"time":"2026-01-05T10:00:00.011Z","type":"connections","endpoint":"hr.acme.example/dns","host":"hr.acme.example","port":null,"transport":"dns","ip":"10.0.0.53","named_by":"lookup","since":"2026-01-05T10:00:00.011Z","count":1,"watch":"b17e73f04ec68467an4026531836p11871t799294","capture":"/srv/sample/usual.pcap","machine":"web1","agent":"10.0.0.5","id":"sfeb7fa2b244f04aen4"}');
INSERT INTO sigilo.events VALUES (18, 1, '\x6d2286c4714cf379e60236658daa0393b21d491b90c6b346cd57cb7dfe7ef415', '\x30d4c6b5a5f06981cf8242c27d0b7ddb2785f437087007d06928d17dc88b1cb1', '\x1153f30e119a0ce45d70e3dac560d6b9', 1767607200017000, 'connections', '{"sigilo":1,"time":"2026-01-05T10:00:00.017Z","type":"connections","endpoint":"hr.acme.example:443/tcp","host":"hr.acme.example","port":443,"transport":"tcp","ip":"192.0.2.11","named_by":"sni","since":"2026-01-05T10:00:00.013Z","count":1,"bytes_sent":1513,"watch":"b17e73f04ec68467an4026531836p11871t799294","capture":"/srv/sample/usual.pcap","machine":"web1","agent":"10.0.0.5","id":"sfeb7fa2b244f04aen5"}');
INSERT INTO sigilo.events VALUES (19, 1, '\xa9c61a1898703ac517418cb770bc8c3646897314ac922a26f9aa427c3ba9cbac', '\xb85369d76184d884e8fbab9d48c18962fc017a4bb49fb8ed9ff469784b05ff81', '\x30d348fbd20c0e54189b1833d3d7f25e', 1767607200022000, 'connections', '{"sigilo":1,"time":"2026-01-05T10:00:00.022Z","type":"connections","endpoint":"files.acme.example/dns","host":"files.acme.example","port":null,"transport":"dns","ip":"10.0.0.53","named_by":"lookup","since":"2026-01-05T10:00:00.022Z","count":1,"watch":"b17e73f04ec68467an4026531836p11871t799294","capture":"/srv/sample/usual.pcap","machine":"web1","agent":"10.0.0.5","id":"sfeb7fa2b244f04aen6"}');
INSERT INTO sigilo.events VALUES (20, 1, '\x219842502e4c4732cb88e39c433e9727963cde586f15cd2eb920d28f208b6185', '\xaad9126f62b448746b65f2f246b233dc22254e9e97aa969be7645a853d739de7', '\x82b0e27ce8107ce146c5600719e8a9eb', 1767607200027000, 'connections', '{"sigilo":1,"time":"2026-01-05T10:00:00.027Z","type":"connections","endpoint":"files.acme.example:80/tcp","host":"files.acme.example","port":80,"transport":"tcp","ip":"198.51.100.10","named_by":"http","since":"2026-01-05T10:00:00.024Z","count":1,"bytes_sent":56,"watch":"b17e73f04ec68467an4026531836p11871t799294","capture":"/srv/sample/usual.pcap","machine":"web1","agent":"10.0.0.5","id":"sfeb7fa2b244f04aen7"}');
INSERT INTO sigilo.events VALUES (21, 1, '\x61a6f7d77d78b221a86258fad913b8a200340d06ef89490dd2033d1882639803', '\x6a67658caf157fab96a1769f72fdb55edbfc580ec7a265c2bd141e8409db8536', '\x787598eeb12af11da813eba0192abb36', 1767607200032000, 'connections', '{"sigilo":1,"time":"2026-01-05T10:00:00.032Z","type":"connections","endpoint":"db.acme.example/dns","host":"db.acme.example","port":null,"transport":"dns","ip":"10.0.0.53","named_by":"lookup","since":"2026-01-05T10:00:00.032Z","count":1,"watch":"b17e73f04ec68467an4026531836p11871t799294","capture":"/srv/sample/usual.pcap","machine":"web1","agent":"10.0.0.5","id":"sfeb7fa2b244f04aen8"}');
INSERT INTO sigilo.events VALUES (22, 1, '\x19ce8753d7265edc75f68a842f2bc20299fd59e697a7c72a8829cf9ad15c9031', '\xf164ddb075ed0b8c5c76046da8316dd22c6b3db0d20ee681adb777ccf2874ea7', '\xf44b428dcf0d7042465fd9195b4008c4', 1767607200037000, 'connections', '{"sigilo":1,"time":"2026-01-05T10:00:00.037Z","type":"connections","endpoint":"db.acme.example:5432/tcp","host":"db.acme.example","port":5432,"transport":"tcp","ip":"10.0.0.20","named_by":"dns","since":"2026-01-05T10:00:00.034Z","count":1,"bytes_sent":8,"watch":"b17e73f04ec68467an4026531836p11871t799294","capture":"/srv/sample/usual.pcap","machine":"web1","agent":"10.0.0.5","id":"sfeb7fa2b244f04aen9"}');
INSERT INTO sigilo.events VALUES (23, 1, '\x7840c4ec09283f3b8064832012cd68a1a7845e613012fe3f4688d77231a855cd', '\xfa32d6b8bbe41bdac1a0385b9832bcead305c1e8639713701dc847eb10a2c788', '\xdc8da4beb15aa2900a679dc0e41b8a41', 1798884622543994, 'baseline', '{"sigilo":1,"time":"2027-01-02T10:10:22.543994Z","type":"baseline","action":"added","via":"learn","endpoint":"api.model-vendor.example:443/tcp","baseline":"/srv/sample/home/baseline.txt","by":"root","uid":0,"watch":"b17e73f04ec68467an4026531836p11871t799294","capture":"/srv/sample/usual.pcap","machine":"web1","agent":"10.0.0.5","id":"sfeb7fa2b244f04aen10"}');
INSERT INTO sigilo.events VALUES (24, 1, '\x580a880a783d1a2b94fa32b80171c92a9f37a859f03fce95c396c40c5c29af7f', '\xf5aedf9a66d1194d8b485347a578dfb3547b82f5b4ff3f6479512d8b1c185e9f', '\xf3234a6c2e859013caa0bc526551a596', 1798884622543999, 'baseline', '{"sigilo":1,"time":"2027-01-02T10:10:22.543999Z","type":"baseline","action":"added","via":"learn","endpoint":"db.acme.example:5432/tcp","baseline":"/srv/sample/home/baseline.txt","by":"root","uid":0,"watch":"b17e73f04ec68467an4026531836p11871t799294","capture":"/srv/sample/usual.pcap","machine":"web1","agent":"10.0.0.5","id":"sfeb7fa2b244f04aen11"}');
INSERT INTO sigilo.events VALUES (25, 1, '\x4c9de77c0b683b0c3bd6324127459401a1497720d8cece94739045855a3b3271', '\x2542fa002c33542381c9f4c9ca4a4c7ec8268e09bb3e4db6c14e3f84806826c1', '\x3a10892212d1f6341a25429ba4304595', 1798884622544001, 'baseline', '{"sigilo":1,"time":"2027-01-02T10:10:22.544001Z","type":"baseline","action":"added","via":"learn","endpoint":"files.acme.example:80/tcp","baseline":"/srv/sample/home/baseline.txt","by":"root","uid":0,"watch":"b17e73f04ec68467an4026531836p11871t799294","capture":"/srv/sample/usual.pcap","machine":"web1","agent":"10.0.0.5","id":"sfeb7fa2b244f04aen12"}');
INSERT INTO sigilo.events VALUES (26, 1, '\xc6a5eb4a8156c111ae2efa2ca0e85186956e8c6fa9cf90c4c5d2f299b424e47d', '\x2aa5b1b849c31194a0b82abc2cb2cd38fa3fcdec80eaaf892f579f4ba9f283de', '\x683accfc59329fec7660d8b0a9506ab9', 1798884622544002, 'baseline', '{"sigilo":1,"time":"2027-01-02T10:10:22.544002Z","type":"baseline","action":"added","via":"learn","endpoint":"hr.acme.example:443/tcp","baseline":"/srv/sample/home/baseline.txt","by":"root","uid":0,"watch":"b17e73f04ec68467an4026531836p11871t799294","capture":"/srv/sample/usual.pcap","machine":"web1","agent":"10.0.0.5","id":"sfeb7fa2b244f04aen13"}');
INSERT INTO sigilo.events VALUES (27, 1, '\x10b90841946a37c39bb9ec9249a502bb3452f77027c5a6a38bc7d05401fb08da', '\xba9664a4dbb918be3fff7dff891938194ca75687709b5ffe83d56f637249e781', '\x563017e06311536d0390ce32794c81f6', 1798884622544715, 'stop', '{"sigilo":1,"time":"2027-01-02T10:10:22.544715Z","type":"stop","what":"capture","machine":"web1","run":"b17e73f04ec68467an4026531836p11871t799294","id":"sfeb7fa2b244f04aen14"}');
INSERT INTO sigilo.events VALUES (28, 1, '\xb57fa2aac09df645a6554d050f3b96b72ec9b6d3ad50d641ac4a86d9da7d004b', '\xebdd82aebce87aadf90c38ec50f7064acd44f4f8af266e26f7e2d6b8d45156fc', '\x41c8a1e648850708822b874c004e22c5', 1798884622556966, 'start', '{"sigilo":1,"time":"2027-01-02T10:10:22.556966Z","type":"start","what":"capture","release":"0.1.0","machine":"web1","run":"b17e73f04ec68467an4026531836p11874t799295","id":"s9c7b0b89ba0f4c4en0"}');
INSERT INTO sigilo.events VALUES (29, 1, '\x41f4a11d22c84ef5ab231ebf2f199d5f85eb61b56e2787fffb781e3dae1bc7da', '\x857280f39d82a16ec64041074b883dc07ef4af3cce51893f4ba760da2fbb8387', '\x3018aa1012aab1895e62deabb1e213cb', 1798884622557000, 'watching', '{"sigilo":1,"time":"2027-01-02T10:10:22.557Z","type":"watching","capture":"/srv/sample/novel.pcap","learning":false,"baseline":"/srv/sample/home/baseline.txt","by":"root","uid":0,"machine":"web1","run":"b17e73f04ec68467an4026531836p11874t799295","id":"s9c7b0b89ba0f4c4en1"}');
INSERT INTO sigilo.events VALUES (30, 1, '\x833ca6aae36a27ba8db39f415f3dbd74a25c44b98b8545a2dddf09456b917163', '\x564974f59167a4c95588b99471c5ba3cab5ff124e7cc5b6c392a4f9453b61381', '\x456853cd62301c999f3bca439af18de9', 1767693630044000, 'novel', '{"sigilo":1,"time":"2026-01-06T10:00:30.044Z","type":"novel","endpoint":"collect.unknown-party.example:443/tcp","host":"collect.unknown-party.example","port":443,"transport":"tcp","ip":"203.0.113.66","named_by":"sni","severity":"high","reason":"new_domain","source":"10.0.0.5:33010","watch":"b17e73f04ec68467an4026531836p11874t799295","capture":"/srv/sample/novel.pcap","machine":"web1","agent":"10.0.0.5","id":"s9c7b0b89ba0f4c4en2"}');
INSERT INTO sigilo.events VALUES (31, 1, '\xde7d8a6730e266a43a8ce34afa8265ee2a36d0e81fec221e6bc6aff525263ab8', '\x7bf0e83b9b53c2800329a452d42df43af8db89254356b43e5fd02dcc3b781037', '\x276376273e536b34f1220a24fdf1fd60', 1767693600000000, 'connections', '{"sigilo":1,"time":"2026-01-06T10:00:00Z","type":"connections","endpoint":"api.model-vendor.example/dns","host":"api.model-vendor.example","port":null,"transport":"dns","ip":"10.0.0.53","named_by":"lookup","since":"2026-01-06T10:00:00Z","count":1,"watch":"b17e73f04ec68467an4026531836p11874t799295","capture":"/srv/sample/novel.pcap","machine":"web1","agent":"10.0.0.5","id":"s9c7b0b89ba0f4c4en3"}');
INSERT INTO sigilo.events VALUES (32, 1, '\xf56625a447469ca6877af51a99a8c42fb52e381d69d6a450c42b1d21cf8f1157', '\x761ed1b0d32e33f88ecf730e14517ec06e46d3a241ecb2a641e77d96f9be37e9', '\xaa341e4b49162790c222f471929893a8', 1767693600006000, 'connections', '{"sigilo":1,"time":"2026-01-06T10:00:00.006Z","type":"connections","endpoint":"api.model-vendor.example:443/tcp","host":"api.model-vendor.example","port":443,"transport":"tcp","ip":"192.0.2.80","named_by":"sni","since":"2026-01-06T10:00:00.002Z","count":1,"bytes_sent":1522,"watch":"b17e73f04ec68467an4026531836p11874t799295","capture":"/srv/sample/novel.pcap","machine":"web1","agent":"10.0.0.5","id":"s9c7b0b89ba0f4c4en4"}');
INSERT INTO sigilo.events VALUES (33, 1, '\x7ac1d5e95bd1bd1f5bb75fbd641979f73ef16e12f556b2ceaa85117239ef2648', '\x1e8dc3f3bc43d1b493c907678f987602f56a98d2c6a439ccb6887406aa0d8852', '\xc2ce1aec75f083e07d30bb513171bb42', 1767693600011000, 'connections', '{"sigilo":1,"time":"2026-01-06T10:00:00.011Z","type":"connections","endpoint":"hr.acme.example/dns","host":"hr.acme.example","port":null,"transport":"dns","ip":"10.0.0.53","named_by":"lookup","since":"2026-01-06T10:00:00.011Z","count":1,"watch":"b17e73f04ec68467an4026531836p11874t799295","capture":"/srv/sample/novel.pcap","machine":"web1","agent":"10.0.0.5","id":"s9c7b0b89ba0f4c4en5"}');
INSERT INTO sigilo.events VALUES (34, 1, '\xeaa4182261c8c4fee8c789463055de557d283963b22af1b6a2ad84ea6889e648', '\xd50b9504517f027740c000a66386a29401d398b85271a538a6c0d5c015a0e59b', '\x227ec4f8d9ebceb87a38df68237ec631', 1767693600017000, 'connections', '{"sigilo":1,"time":"2026-01-06T10:00:00.017Z","type":"connections","endpoint":"hr.acme.example:443/tcp","host":"hr.acme.example","port":443,"transport":"tcp","ip":"192.0.2.81","named_by":"sni","since":"2026-01-06T10:00:00.013Z","count":1,"bytes_sent":1513,"watch":"b17e73f04ec68467an4026531836p11874t799295","capture":"/srv/sample/novel.pcap","machine":"web1","agent":"10.0.0.5","id":"s9c7b0b89ba0f4c4en6"}');
INSERT INTO sigilo.events VALUES (35, 1, '\x843aa80de9948d28c934034f1047504be2fb3cb6ec38a4b548409f01203d7657', '\xf3659001c30884bd8854edef3f938500f64534e003f48af2463d8d8901465fc9', '\xec81853ad24c3e00359184c6a7e4ecbd', 1767693600022000, 'connections', '{"sigilo":1,"time":"2026-01-06T10:00:00.022Z","type":"connections","endpoint":"files.acme.example/dns","host":"files.acme.example","port":null,"transport":"dns","ip":"10.0.0.53","named_by":"lookup","since":"2026-01-06T10:00:00.022Z","count":1,"watch":"b17e73f04ec68467an4026531836p11874t799295","capture":"/srv/sample/novel.pcap","machine":"web1","agent":"10.0.0.5","id":"s9c7b0b89ba0f4c4en7"}');
INSERT INTO sigilo.events VALUES (36, 1, '\x13475f4d3ef89989f38b499c0217f0c16db6e4a49df92f4578502bd6205a7e38', '\xdc2aecf5d8ca023ad8762ef0ba1a012cb5a2e3bf84c5b570943dcda983ba3b61', '\x2561dff0f5b6f38b386b6cd0a8ef537a', 1767693600027000, 'connections', '{"sigilo":1,"time":"2026-01-06T10:00:00.027Z","type":"connections","endpoint":"files.acme.example:80/tcp","host":"files.acme.example","port":80,"transport":"tcp","ip":"198.51.100.80","named_by":"http","since":"2026-01-06T10:00:00.024Z","count":1,"bytes_sent":56,"watch":"b17e73f04ec68467an4026531836p11874t799295","capture":"/srv/sample/novel.pcap","machine":"web1","agent":"10.0.0.5","id":"s9c7b0b89ba0f4c4en8"}');
INSERT INTO sigilo.events VALUES (37, 1, '\x88a4dd5b0dcf8ba5bd3395da0d6d6442aaf261269adbefa88e3af090d1999c64', '\xf9f3e9c32ed2d26fd22471154b038d570f1906dd3a41af104279c78b40843d1b', '\x0d56fad43b298a79e27a31a95afb46b0', 1767693600032000, 'connections', '{"sigilo":1,"time":"2026-01-06T10:00:00.032Z","type":"connections","endpoint":"db.acme.example/dns","host":"db.acme.example","port":null,"transport":"dns","ip":"10.0.0.53","named_by":"lookup","since":"2026-01-06T10:00:00.032Z","count":1,"watch":"b17e73f04ec68467an4026531836p11874t799295","capture":"/srv/sample/novel.pcap","machine":"web1","agent":"10.0.0.5","id":"s9c7b0b89ba0f4c4en9"}');
INSERT INTO sigilo.events VALUES (38, 1, '\x85f47f161020bb76476e65c4a49ccf08d2f14de9aaeb314502b7e64e1d986468', '\x5a799ff9734284b89076faa443facbf669d0e0e12ab4b2a579d206e54ac33a84', '\xdb64767861357b5edf8db50867ed2c87', 1767693600037000, 'connections', '{"sigilo":1,"time":"2026-01-06T10:00:00.037Z","type":"connections","endpoint":"db.acme.example:5432/tcp","host":"db.acme.example","port":5432,"transport":"tcp","ip":"10.0.0.20","named_by":"dns","since":"2026-01-06T10:00:00.034Z","count":1,"bytes_sent":8,"watch":"b17e73f04ec68467an4026531836p11874t799295","capture":"/srv/sample/novel.pcap","machine":"web1","agent":"10.0.0.5","id":"s9c7b0b89ba0f4c4en10"}');
INSERT INTO sigilo.events VALUES (39, 1, '\xce29a2067b462c6bfee855746436e928eb0b22a946f1e9c19f2b88f76d693393', '\x32594b20befb66a0a803ed3c768871f2798c9d3370d959c186faf657441e4c74', '\xbac9d7cf2531c62e9b2a835674c11a85', 1767693630042000, 'connections', '{"sigilo":1,"time":"2026-01-06T10:00:30.042Z","type":"connections","endpoint":"collect.unknown-party.example/dns","host":"collect.unknown-party.example","port":null,"transport":"dns","ip":"10.0.0.53","named_by":"lookup","since":"2026-01-06T10:00:30.042Z","count":1,"watch":"b17e73f04ec68467an4026531836p11874t799295","capture":"/srv/sample/novel.pcap","machine":"web1","agent":"10.0.0.5","id":"s9c7b0b89ba0f4c4en11"}');
INSERT INTO sigilo.events VALUES (40, 1, '\x1be06e298d524b017d92a467269ce87a5947f5c1720e6159c40804ba124888f1', '\xc2452edeb69fe430c425c81e07404c835974fdd0e72a077fc3cdfb677bb8161d', '\x74e8a014373fa45b967bfb7635c6d02a', 1767693630048000, 'connections', '{"sigilo":1,"time":"2026-01-06T10:00:30.048Z","type":"connections","endpoint":"collect.unknown-party.example:443/tcp","host":"collect.unknown-party.example","port":443,"transport":"tcp","ip":"203.0.113.66","named_by":"sni","since":"2026-01-06T10:00:30.044Z","count":1,"bytes_sent":1527,"watch":"b17e73f04ec68467an4026531836p11874t799295","capture":"/srv/sample/novel.pcap","machine":"web1","agent":"10.0.0.5","id":"s9c7b0b89ba0f4c4en12"}');
INSERT INTO sigilo.events VALUES (41, 1, '\x12bb2f14809ebf575b475f7a7d67136ab444eac1121d2e6b5ea7a29b8066ac7a', '\xae68a57be825432b8ae17732aaf9d0dbc7ece0e705137e3c4641a082157182db', '\xc75df600f48e8b80a5b1de164cd0a4bc', 1798884622558560, 'stop', '{"sigilo":1,"time":"2027-01-02T10:10:22.55856Z","type":"stop","what":"capture","machine":"web1","run":"b17e73f04ec68467an4026531836p11874t799295","id":"s9c7b0b89ba0f4c4en13"}');
INSERT INTO sigilo.events VALUES (42, 1, '\x54e89bc42011de15a36da50fe77c3b3341b94bf917915ecf7183afe4b8e5f11e', '\xb83b7f4d72c0d653c1b07228853906ad9e13bacac21946acf6985a22f864216c', '\x11e1b2fdc30f94e94fd6227d4097ffe3', 1798891200000000, 'alive', '{"sigilo":1,"time":"2027-01-02T12:00:00Z","type":"alive","what":"layer","machine":"web1","id":"s00000000000000a1n1"}');
INSERT INTO sigilo.events VALUES (42, 2, '\xc2d944581e8d0a75afad4e18bd671349c4326e363974327f92194ff11e09690b', '\xf19c418deb6e6c98c93eeab8f9e83ee77e487e5b3b1f02e8cbbc76fd959c7757', '\xee565b2b5de551bf89a3b8d8fbd1639f', 1798891200000000, 'alive', '{"sigilo":1,"time":"2027-01-02T12:00:00Z","type":"alive","what":"layer","machine":"web2","id":"s00000000000000a1n1"}');
INSERT INTO sigilo.events VALUES (43, 2, '\x3c340aa69e13cdde6b4b71b55bd195382558b25e9a4f75aa8cb113b605b2e1e5', '\x9c1ca496280e0372068aab3c57a7aff5fea48bc5a99e861f56e01a78896ef66b', '\xb1bc50e0ef8cd6a3ce09ebc3f9ed44c8', 1798903886585616, 'fork', '{"sigilo":1,"time":"2027-01-02T15:31:26.585616Z","type":"fork","position":42,"machine":"web2"}');

SELECT pg_catalog.setval('sigilo.branches_branch_seq', 2, true);

ALTER TABLE ONLY sigilo.branches
    ADD CONSTRAINT branches_pkey PRIMARY KEY (branch);

ALTER TABLE ONLY sigilo.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (branch, count);

ALTER TABLE ONLY sigilo.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (branch, "position");

CREATE INDEX branches_ledger_idx ON sigilo.branches USING btree (ledger);

CREATE INDEX events_branch_microseconds_position_idx ON sigilo.events USING btree (branch, microseconds, "position");

CREATE INDEX events_branch_type_microseconds_position_idx ON sigilo.events USING btree (branch, type, microseconds, "position");

ALTER TABLE ONLY sigilo.branches
    ADD CONSTRAINT branches_parent_fkey FOREIGN KEY (parent) REFERENCES sigilo.branches(branch);

GRANT USAGE ON SCHEMA sigilo TO sigilo_shipper;
GRANT USAGE ON SCHEMA sigilo TO sigilo_reader;

REVOKE ALL ON FUNCTION sigilo.branch_with(ledger text, place bigint, link bytea) FROM PUBLIC;

REVOKE ALL ON FUNCTION sigilo.forked_at(branch integer) FROM PUBLIC;

REVOKE ALL ON FUNCTION sigilo.format() FROM PUBLIC;
GRANT ALL ON FUNCTION sigilo.format() TO sigilo_shipper;
GRANT ALL ON FUNCTION sigilo.format() TO sigilo_reader;

REVOKE ALL ON FUNCTION sigilo.holds(ledger text, place bigint, link bytea) FROM PUBLIC;
GRANT ALL ON FUNCTION sigilo.holds(ledger text, place bigint, link bytea) TO sigilo_shipper;

REVOKE ALL ON FUNCTION sigilo.prune(before timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION sigilo.receive(ledger text, public_key bytea, machine text, after bigint, follows bytea, positions bigint[], digests bytea[], links bytea[], salts bytea[], times bigint[], types text[], events text[], signed_hour bigint, checkpoint text) FROM PUBLIC;
GRANT ALL ON FUNCTION sigilo.receive(ledger text, public_key bytea, machine text, after bigint, follows bytea, positions bigint[], digests bytea[], links bytea[], salts bytea[], times bigint[], types text[], events text[], signed_hour bigint, checkpoint text) TO sigilo_shipper;

GRANT SELECT ON TABLE sigilo.branches TO sigilo_reader;

GRANT SELECT ON TABLE sigilo.checkpoints TO sigilo_reader;

GRANT SELECT ON TABLE sigilo.events TO sigilo_reader;

GRANT SELECT ON TABLE sigilo.log TO sigilo_reader;

