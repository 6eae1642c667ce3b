-- Text as one word of a shell command, so that a remedy can be pasted whatever an id holds.
CREATE OR REPLACE FUNCTION paidonce.shell_word(p_text text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN p_text COLLATE "C" ~ '^[A-Za-z0-9_.:/-]+$' THEN p_text
                ELSE '''' || replace(p_text, '''', '''"''"''') || '''' END
$$;
