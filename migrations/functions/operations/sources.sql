-- Sources come and go, but their ids stay in their scopes.

-- The scope of a source's latest event; NULL if it has none. The hourly sums say when that was.
CREATE OR REPLACE FUNCTION paidonce.source_scope(p_source text) RETURNS text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN coalesce(
        (SELECT scope FROM paidonce.event_log WHERE source = p_source AND received_at >= paidonce.summarised_until()
         ORDER BY received_at DESC LIMIT 1),
        (SELECT scope FROM paidonce.deliveries WHERE source = p_source AND received_at = (
             SELECT max(last_at) FROM paidonce.delivery_sums WHERE source = p_source) LIMIT 1));
END $$;

-- Why a source may not have this scope; NULL if it may.
CREATE OR REPLACE FUNCTION paidonce.scope_obstacle(p_source text, p_scope text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('source %s has events in the scope %s, which would be booked again in %s; write scope = %2$s under '
                  '[source %1$s] or, for another account, give the source a new name', p_source, former, p_scope)
    FROM paidonce.source_scope(p_source) former WHERE former <> p_scope
$$;

-- Fails if the source may not have this scope, and else gives NULL. Callers first ask scope_is_settled.
CREATE OR REPLACE FUNCTION paidonce.scope_require(p_source text, p_scope text) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    v_obstacle text := paidonce.scope_obstacle(p_source, p_scope);
BEGIN
    IF v_obstacle IS NOT NULL THEN
        RAISE '%', v_obstacle USING ERRCODE = 'PO004';
    END IF;
    RETURN NULL;
END $$;

-- For `migrate`, which blames the setting.
CREATE OR REPLACE PROCEDURE paidonce.sources_refuse_changes(p_sources jsonb) LANGUAGE plpgsql AS $$
DECLARE
    source record;
BEGIN
    FOR source IN SELECT * FROM paidonce.scope_obstacles(p_sources) LOOP
        RAISE '%', source.obstacle USING ERRCODE = 'PO003', TABLE = 'source ' || source.name, COLUMN = 'scope';
    END LOOP;
    FOR source IN SELECT * FROM paidonce.sources_lacking_keys(p_sources) LOOP
        RAISE '%', source.obstacle USING ERRCODE = 'PO003', TABLE = 'source ' || source.name, COLUMN = 'api_key';
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION paidonce.sources_lacking_keys(p_sources jsonb) RETURNS TABLE (name text, obstacle text)
LANGUAGE sql IMMUTABLE AS $$
    SELECT key, format('source %s has no api_key, and its webhooks state no amount, so a buyer could pay any order '
                       'at a price of their choice; add api_key and api_url, or accept that with the line: '
                       'unchecked = amount', key)
    FROM jsonb_each(p_sources) WHERE value ? 'lacks_api_key'
$$;

CREATE OR REPLACE FUNCTION paidonce.scope_obstacles(p_sources jsonb) RETURNS TABLE (name text, obstacle text)
LANGUAGE sql STABLE AS $$
    SELECT key, obstacle FROM jsonb_each(p_sources), paidonce.scope_obstacle(key, value->>'scope') obstacle
    WHERE value->>'scope' IS DISTINCT FROM (SELECT sources->key->>'scope' FROM paidonce.installation)
      AND obstacle IS NOT NULL
$$;

-- Records the configured sources, each with its `scope` and `has_api_key`; one whose scope is refused, without that.
-- Makes scope_is_settled(source, scope), so that an event of such a source need not ask.
CREATE OR REPLACE PROCEDURE paidonce.sources_record(p_sources jsonb) LANGUAGE plpgsql AS $$
DECLARE
    v_before jsonb := (SELECT sources FROM paidonce.installation);
    v_name text;
BEGIN
    FOR v_name IN SELECT name FROM paidonce.scope_obstacles(p_sources) LOOP
        p_sources := p_sources #- ARRAY[v_name, 'scope'];
    END LOOP;
    UPDATE paidonce.installation SET sources = p_sources WHERE sources IS DISTINCT FROM p_sources;
    IF FOUND THEN
        CALL paidonce.define_constant('scope_is_settled(text, text) RETURNS boolean',
                                      format($sql$(%L::jsonb->$1->>'scope' = $2) IS TRUE$sql$, p_sources));
        CALL paidonce.sources_inherit(v_before, p_sources);
    END IF;
END $$;

-- What waits under the name of a source that is gone passes to one of the same scope.
CREATE OR REPLACE PROCEDURE paidonce.sources_inherit(p_before jsonb, p_sources jsonb) LANGUAGE plpgsql AS $$
DECLARE
    renamed record;
BEGIN
    FOR renamed IN
        SELECT source AS former, min(key) AS heir
        FROM (SELECT source FROM paidonce.notices UNION
              SELECT source FROM paidonce.attention_items WHERE resolved_at IS NULL) gone, jsonb_each(p_sources)
        WHERE NOT p_sources ? source
          AND value->>'scope' = coalesce(p_before->source->>'scope', paidonce.source_scope(source)) GROUP BY source
    LOOP
        UPDATE paidonce.attention_items SET source = renamed.heir
        WHERE source = renamed.former AND resolved_at IS NULL AND reason <> 'fetch_failing';
        WITH moved AS (DELETE FROM paidonce.notices WHERE source = renamed.former RETURNING *)
        INSERT INTO paidonce.notices (source, lookup, object_id, lane, request, noticed_at)
        SELECT renamed.heir, lookup, object_id, lane, request, noticed_at FROM moved ON CONFLICT DO NOTHING;
        PERFORM paidonce.notices_flag(renamed.former);
    END LOOP;
END $$;
