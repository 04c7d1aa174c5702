-- Keys and values are bytes, because text collates by locale and jsonb rewrites what it is given.
CREATE TABLE tulip_meta (format integer NOT NULL, id bytea NOT NULL);
CREATE TABLE tulip_records (key bytea PRIMARY KEY, version bigint NOT NULL, value bytea NOT NULL);

-- Makes a batch of commits in one transaction. The arrays hold one element for each write, and
-- `ends` says where each commit's writes end. A write with no version deletes its record, and one
-- with a version and no value only checks it. Gives, for each commit, the key that stopped it.
CREATE FUNCTION tulip_commit(
    ends integer[], keys bytea[], expected bigint[], versions bigint[], new_values bytea[]
) RETURNS SETOF bytea LANGUAGE plpgsql AS $$
DECLARE
    first integer := 1;
    last integer;
    conflict bytea;
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'tulip_commit must see the latest commits, so it needs read committed isolation';
    END IF;
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    -- Row locks cannot cover a record that must not exist. These are taken in order, so they never
    -- deadlock, and there are at most 256 of them however large the batch.
    PERFORM pg_advisory_xact_lock('tulip_records'::regclass::oid::integer, bucket)
    FROM (SELECT DISTINCT get_byte(sha256(k), 0) AS bucket FROM unnest(keys) k ORDER BY 1) buckets;

    FOREACH last IN ARRAY ends LOOP
        conflict := NULL;
        FOR i IN first..last LOOP
            IF (SELECT version FROM tulip_records WHERE key = keys[i]) IS DISTINCT FROM expected[i] THEN
                conflict := keys[i];
                EXIT;
            END IF;
        END LOOP;
        FOR i IN first..last LOOP
            EXIT WHEN conflict IS NOT NULL;
            IF versions[i] IS NULL AND expected[i] IS NOT NULL THEN
                DELETE FROM tulip_records WHERE key = keys[i];
            ELSIF new_values[i] IS NOT NULL THEN
                INSERT INTO tulip_records VALUES (keys[i], versions[i], new_values[i])
                ON CONFLICT (key) DO UPDATE SET version = excluded.version, value = excluded.value;
            END IF;
        END LOOP;
        first := last + 1;
        RETURN NEXT conflict;
    END LOOP;
END $$;
