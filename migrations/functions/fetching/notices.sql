-- Notices: storing them under a cap, handing them out at a pace, and what becomes of them.
--
-- A source has three lanes, which take turns and have a cap and an allowance each. So made-up ids, which can only be
-- strangers, take nothing from signed notices or from those about payments on record.

-- For the responder. Returns noticed, or duplicate if the id is waiting already, or full if there is no room for it.
CREATE OR REPLACE FUNCTION paidonce.notice_put(p_source text, p_scope text, p_lookup text, p_id text,
                                               p_is_signed boolean, p_received_at timestamptz, p_request bytea)
RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2500ms'
SET enable_seqscan = off SET jit = off AS $$
DECLARE
    v_lane text := CASE WHEN p_is_signed THEN 'signed'
                        WHEN EXISTS (SELECT FROM paidonce.payments WHERE payment_id = p_id AND scope = p_scope)
                        THEN 'known' ELSE 'stranger' END;
    v_at timestamptz := least(p_received_at, now());
    notice paidonce.notices;
BEGIN
    IF p_lookup = '?' THEN -- it is only to be shown
        PERFORM paidonce.commit_durably(), paidonce.attention_unknown_type(p_source, p_scope, p_id, NULL);
        RETURN 'ignored';
    END IF;
    SELECT * INTO notice FROM paidonce.notices WHERE source = p_source AND lookup = p_lookup AND object_id = p_id;
    IF NOT FOUND THEN
        IF paidonce.notice_lane_is_full(p_source, v_lane) THEN
            RETURN 'full';
        END IF;
    ELSIF notice.lane IN (v_lane, 'signed') AND
          (CASE WHEN notice.is_claimed THEN notice.is_repeated ELSE notice.due_at <= now() END) THEN
        RETURN 'duplicate'; -- a fetch is yet to begin, so a repeat need not write
    END IF;

    PERFORM paidonce.commit_durably();
    INSERT INTO paidonce.notices AS t (source, lookup, object_id, lane, request, noticed_at, due_at)
    VALUES (p_source, p_lookup, p_id, v_lane, nullif(p_request, ''), v_at,
            v_at + CASE p_lookup WHEN '' THEN interval '1 minute' ELSE '0' END) -- a probe stays to be seen
    ON CONFLICT (source, lookup, object_id) DO UPDATE
    SET lane = CASE t.lane WHEN 'signed' THEN t.lane ELSE v_lane END, is_repeated = t.is_claimed, misses = 0,
        due_at = CASE WHEN t.is_claimed THEN t.due_at ELSE least(t.due_at, v_at) END;
    RETURN CASE WHEN notice.lane IS NULL OR (notice.misses > 0 AND NOT notice.is_claimed)
                THEN 'noticed' ELSE 'duplicate' END;
END $$;

-- Whether a lane has its 10,000 notices. One with a whole request counts once more for each 4 KiB of that. No lock is
-- taken, so responders that ask at the same moment may each add one more. A flood has them counted only once a second.
CREATE OR REPLACE FUNCTION paidonce.notice_lane_is_full(p_source text, p_lane text) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM paidonce.notice_lanes WHERE source = p_source AND lane = p_lane AND full_until > now()) THEN
        RETURN true;
    ELSIF (SELECT count(*) + coalesce(sum(octet_length(request) / 4096), 0) FROM paidonce.notices
           WHERE source = p_source AND lane = p_lane) < 10000 THEN
        RETURN false;
    END IF;
    INSERT INTO paidonce.notice_lanes (source, lane, full_until) VALUES (p_source, p_lane, now() + interval '1 second')
    ON CONFLICT (source, lane) DO UPDATE SET full_until = excluded.full_until;
    RETURN true;
END $$;

-- The source's lanes from which a notice that was due by p_until could be fetched now. A lane that anyone can write to
-- may waste one fetch a second, and save up for a minute of that or, where ids must be real, for ten.
CREATE OR REPLACE FUNCTION paidonce.notice_lanes_open(p_source text, p_until timestamptz)
RETURNS TABLE (lane text, fetches bigint, fetched_at timestamptz) LANGUAGE sql STABLE AS $$
    SELECT k.lane, coalesce(l.fetches, 0), coalesce(l.fetched_at, '-infinity')
    FROM (VALUES ('signed', NULL), ('known', interval '10 minutes'), ('stranger', '1 minute')) k (lane, allowance)
    LEFT JOIN paidonce.notice_lanes l ON l.source = p_source AND l.lane = k.lane
    WHERE (l.spent_until + interval '1 second' > now() + k.allowance) IS NOT TRUE
      AND NOT EXISTS (SELECT FROM paidonce.notice_lanes WHERE source = p_source AND paused_until > now())
      AND (SELECT min(due_at) FROM paidonce.notices n WHERE n.source = p_source AND n.lane = k.lane)
          <= least(now(), p_until)
$$;

-- For the poller, at every turn: whether the source needs a fetcher.
CREATE OR REPLACE FUNCTION paidonce.notices_wait(p_source text, p_until timestamptz) RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM paidonce.notices_call_for_list(p_source);
    RETURN EXISTS (SELECT FROM paidonce.notice_lanes_open(p_source, p_until));
END $$;

-- Among a flood of made-up ids a real one cannot be told apart, but the API's own list has only real ones. So for as
-- long as strangers keep crowding in, the reconciliation runs every minute or, if it is slow, a tenth of the time.
CREATE OR REPLACE FUNCTION paidonce.notices_call_for_list(p_source text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF paidonce.notices_are_flooded(p_source) THEN
        UPDATE paidonce.reconciliations
        SET next_at = ran_at + least(greatest(10 * (next_at - interval '1 day' - ran_at), '1 minute'), '1 hour')
        WHERE source = p_source AND kind = 'api' AND began_at IS NULL AND next_at >= ran_at + interval '1 day'
          AND ran_at < (SELECT max(due_at) FROM paidonce.notices WHERE source = p_source AND lane = 'stranger');
    END IF;
END $$;

-- Whether many strangers wait, and many have lately been fetched in vain.
CREATE OR REPLACE FUNCTION paidonce.notices_are_flooded(p_source text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM paidonce.notice_lanes
                   WHERE source = p_source AND lane = 'stranger' AND strained_at > now() - interval '1 hour') AND
           EXISTS (SELECT FROM paidonce.notices WHERE source = p_source AND lane = 'stranger'
                   ORDER BY due_at OFFSET 60)
$$;

-- Takes the source's next notice, if there is one, for 30 seconds. The caller waits for wait_ms before it fetches, so
-- that all pollers together keep to p_per_second. Strangers are taken from both ends in turn: a real id is then not
-- behind a flood that began after it, nor behind one that has ended.
CREATE OR REPLACE FUNCTION paidonce.notice_claim(p_source text, p_until timestamptz, p_per_second integer)
RETURNS TABLE (lookup text, object_id text, request bytea, lease text, wait_ms bigint)
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    v_locked boolean := paidonce.lock_subject('notices of', p_source);
    v_slot timestamptz;
    v_lane record;
    notice paidonce.notices;
BEGIN
    SELECT * INTO v_lane FROM paidonce.notice_lanes_open(p_source, p_until) ORDER BY fetched_at LIMIT 1;
    IF v_lane.lane = 'stranger' AND v_lane.fetches % 2 = 1 THEN
        SELECT * INTO notice FROM paidonce.notices WHERE source = p_source AND lane = v_lane.lane
        AND due_at <= least(now(), p_until) ORDER BY due_at DESC LIMIT 1 FOR UPDATE SKIP LOCKED;
    ELSE
        SELECT * INTO notice FROM paidonce.notices WHERE source = p_source AND lane = v_lane.lane
        AND due_at <= least(now(), p_until) ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED;
    END IF;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    PERFORM set_config('synchronous_commit', 'off', true); -- a claim that is lost is only made again
    SELECT greatest(max(fetched_at), clock_timestamp() - interval '1 second') + interval '1 second' / p_per_second
    INTO v_slot FROM paidonce.notice_lanes WHERE source = p_source;
    INSERT INTO paidonce.notice_lanes AS l (source, lane, fetches, fetched_at, spent_until)
    VALUES (p_source, notice.lane, 1, v_slot, now() + interval '1 second')
    ON CONFLICT (source, lane) DO UPDATE SET fetches = l.fetches + 1, fetched_at = v_slot,
                                             spent_until = greatest(l.spent_until, now()) + interval '1 second';
    RETURN QUERY
    UPDATE paidonce.notices
    SET is_claimed = true, is_repeated = false, due_at = clock_timestamp() + interval '30 seconds'
    WHERE source = p_source AND lookup = notice.lookup AND object_id = notice.object_id
    RETURNING lookup::text, object_id::text, request, to_jsonb(due_at) #>> '{}',
              greatest(ceil(1000 * extract(epoch FROM v_slot - clock_timestamp())), 0)::bigint;
END $$;

-- Records how a fetch ended: with news, with nothing new (same), with an id that the API does not know (unknown), or
-- not at all (failed). If the notice has been claimed again since, that fetch decides.
CREATE OR REPLACE FUNCTION paidonce.notice_finish(p_source text, p_lookup text, p_id text, p_lease timestamptz,
                                                  p_outcome text, p_error text, p_retry_after_s bigint) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    v_locked boolean := paidonce.lock_subject('notices of', p_source);
    v_pause interval;
    v_had_failed boolean;
    v_is_early boolean;
    v_doubts_key boolean;
    notice paidonce.notices;
BEGIN
    SELECT * INTO notice FROM paidonce.notices
    WHERE source = p_source AND lookup = p_lookup AND object_id = p_id AND is_claimed AND due_at = p_lease FOR UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM set_config('synchronous_commit', 'off', true); -- what was fetched has been committed before
    v_had_failed := notice.failures > 0;
    v_is_early := paidonce.notice_may_be_early(notice, p_outcome);
    notice.misses := notice.misses + (p_outcome = 'unknown' OR v_is_early)::integer;
    notice.failures := CASE p_outcome WHEN 'failed' THEN notice.failures + 1 ELSE 0 END;
    notice.failing_since := CASE p_outcome WHEN 'failed' THEN coalesce(notice.failing_since, now()) END;
    v_pause := paidonce.notice_pause(notice, CASE WHEN v_is_early THEN 'early' ELSE p_outcome END);

    IF v_pause IS NULL THEN
        DELETE FROM paidonce.notices WHERE source = p_source AND lookup = p_lookup AND object_id = p_id;
    ELSE
        UPDATE paidonce.notices
        SET due_at = now() + v_pause, is_claimed = false, is_repeated = false, misses = notice.misses,
            failures = notice.failures, failing_since = notice.failing_since, error = p_error,
            lane = CASE WHEN v_is_early AND lane = 'stranger' THEN 'known' ELSE lane END
        WHERE source = p_source AND lookup = p_lookup AND object_id = p_id;
    END IF;
    PERFORM paidonce.notice_lane_learn(notice, p_outcome, v_pause IS NULL, p_retry_after_s);
    v_doubts_key := paidonce.notice_judge_key(notice, p_outcome);
    IF v_had_failed OR p_outcome = 'failed' OR v_doubts_key THEN
        PERFORM paidonce.notices_flag(p_source);
    END IF;
END $$;

-- Whether the API's answer may be older than the notice: its payment is still pending, or the provider itself said
-- that something happened and the answer shows nothing. Some providers name a payment by the shop's reference, or
-- by one of two ids.
CREATE OR REPLACE FUNCTION paidonce.notice_may_be_early(notice paidonce.notices, p_outcome text) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT p_outcome IN ('news', 'same') AND notice.request IS NULL AND notice.lookup <> '' AND (
        (p_outcome = 'same' AND notice.lane = 'signed') OR
        EXISTS (SELECT FROM paidonce.payments WHERE source = notice.source AND state = 'pending'
                AND (payment_id IN (notice.object_id, substring(notice.object_id FROM '^[^:]*'),
                                    substring(notice.object_id FROM '[^:]*$')) OR
                     (reference = notice.object_id AND order_id IS NULL))))
$$;

-- How long until the notice is fetched again; NULL if it is done with. The outcomes are those of notice_finish, and
-- `early` where notice_may_be_early holds. n has the counts that include this fetch.
CREATE OR REPLACE FUNCTION paidonce.notice_pause(notice paidonce.notices, p_outcome text) RETURNS interval
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_patience interval := interval '1 second' * 10 ^ least(notice.misses, 3); -- 10, 100, 1,000 s
BEGIN
    IF notice.is_repeated THEN
        RETURN '0';
    ELSIF p_outcome = 'failed' THEN
        -- At once, then doubling from 1 s to 15 minutes. It ends only after three days, and on a person's word.
        IF notice.failing_since < now() - interval '3 days' AND EXISTS (
            SELECT FROM paidonce.attention_items WHERE subject = notice.source AND scope = ''
            AND reason = 'fetch_failing' AND resolved_at > notice.failing_since) THEN
            RETURN NULL;
        END IF;
        RETURN interval '1 second' * least(floor(2 ^ least(notice.failures - 2, 10)), 900);
    ELSIF p_outcome = 'early' THEN
        RETURN CASE WHEN notice.misses < 3 THEN v_patience END;
    ELSIF p_outcome <> 'unknown' THEN
        RETURN NULL;
    ELSIF notice.request IS NOT NULL THEN
        -- A new certificate may not be served yet, and a request that was answered 200 is not sent again. Under a
        -- certificate that is on record, `unknown` means that the request is forged.
        RETURN CASE WHEN notice.misses < 4 AND NOT EXISTS (SELECT FROM paidonce.certificates WHERE url = notice.lookup)
                    THEN v_patience END;
    ELSIF notice.lane = 'stranger' THEN
        RETURN NULL;
    ELSIF notice.misses < 3 THEN
        -- The id is real, or the provider itself named it, so the API may only be behind.
        RETURN v_patience;
    END IF;
    -- Or the key is another account's, unless the API has known some id since.
    RETURN CASE WHEN notice.noticed_at > now() - interval '3 days' AND NOT EXISTS (
        SELECT FROM paidonce.notice_lanes WHERE source = notice.source AND found_at > notice.noticed_at)
        THEN interval '15 minutes' END;
END $$;

-- News gives the lane its second back. An API that asks for a pause gets it, as does one that fails time after time.
CREATE OR REPLACE FUNCTION paidonce.notice_lane_learn(notice paidonce.notices, p_outcome text, p_is_done boolean,
                                                      p_retry_after_s bigint) RETURNS void LANGUAGE sql AS $$
    UPDATE paidonce.notice_lanes
    SET spent_until = spent_until - interval '1 second' * (p_outcome = 'news' OR lane = 'signed')::integer,
        strained_at = CASE WHEN p_outcome IN ('same', 'unknown') AND spent_until > now() + interval '30 seconds'
                           THEN now() ELSE strained_at END,
        failures = CASE p_outcome WHEN 'failed' THEN failures + 1 ELSE 0 END,
        paused_until = CASE WHEN p_outcome <> 'failed' THEN paused_until
            ELSE now() + interval '1 second' * greatest(least(p_retry_after_s, 900), least((failures - 4) / 2, 10)) END,
        dropped = dropped + (p_outcome = 'unknown' AND p_is_done)::integer,
        dropped_at = CASE WHEN p_outcome = 'unknown' AND p_is_done THEN now() ELSE dropped_at END
    WHERE source = notice.source AND lane = notice.lane
$$;

-- Counts the ids that the API denies in a row, as it does all of them to a key of another account or mode. Returns
-- whether the key is in doubt, or was until now.
CREATE OR REPLACE FUNCTION paidonce.notice_judge_key(notice paidonce.notices, p_outcome text) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    IF p_outcome = 'failed' OR notice.request IS NOT NULL OR notice.lookup = '' THEN
        RETURN false;
    ELSIF p_outcome = 'unknown' THEN
        UPDATE paidonce.notice_lanes SET denied = denied + 1, denied_since = coalesce(denied_since, now())
        WHERE source = notice.source AND lane = notice.lane
          AND notice.misses = CASE notice.lane WHEN 'stranger' THEN 1 ELSE 3 END;
        RETURN true;
    END IF;
    UPDATE paidonce.notice_lanes SET found_at = now() WHERE source = notice.source AND lane = notice.lane;
    UPDATE paidonce.notice_lanes SET denied = 0, denied_since = NULL WHERE source = notice.source AND denied > 0;
    RETURN FOUND;
END $$;

-- Keeps one item open for a source while a notice keeps failing, or the API denies every id. Made-up ids look the same,
-- so strangers count for less. Once resolved, only a later failure opens it again.
CREATE OR REPLACE FUNCTION paidonce.notices_flag(p_source text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_since timestamptz;
    v_detail text;
BEGIN
    SELECT failing_since, 'what a notice names cannot be fetched, and the poller keeps trying: ' || error
    INTO v_since, v_detail FROM paidonce.notices
    WHERE source = p_source AND failing_since IS NOT NULL
      AND (failures >= 5 OR failing_since < now() - interval '2 minutes')
    UNION ALL
    SELECT denied_since, 'the API knows none of the ids that notices have named since ' || paidonce.utc(denied_since) ||
                         '; unless they are made up, the api_key is of another account or of the other mode'
    FROM paidonce.notice_lanes
    WHERE source = p_source AND CASE lane WHEN 'stranger' THEN denied >= 5 AND denied_since < now() - interval '1 hour'
                                          ELSE denied >= 3 OR denied_since < now() - interval '1 hour' END
    ORDER BY 1 DESC LIMIT 1;
    IF NOT FOUND THEN
        DELETE FROM paidonce.attention_items WHERE subject = p_source AND scope = '' AND reason = 'fetch_failing';
        RETURN;
    END IF;
    INSERT INTO paidonce.attention_items AS a (reason, scope, subject, source, detail)
    VALUES ('fetch_failing', '', p_source, p_source, v_detail)
    ON CONFLICT (subject, scope, reason) DO UPDATE SET detail = excluded.detail, resolved_at = NULL
    WHERE (a.resolved_at >= v_since) IS NOT TRUE;
END $$;
