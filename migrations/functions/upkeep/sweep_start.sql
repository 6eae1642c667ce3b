-- Locks a sweep's mark, and returns where it goes on; NULL if another poller has it. Once a day it
-- starts over, for the rows that it had to spare.
CREATE OR REPLACE FUNCTION paidonce.sweep_start(p_name text) RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
    m paidonce.marks;
BEGIN
    SELECT * INTO m FROM paidonce.marks WHERE name = p_name FOR UPDATE SKIP LOCKED;
    IF m.rewound_at < now() - interval '1 day' THEN
        UPDATE paidonce.marks SET at = '-infinity', rewound_at = now() WHERE name = p_name RETURNING * INTO m;
    END IF;
    RETURN m.at;
END $$;
