-- Rows from this time on are not in the sums. As a function, the planner can know its value.
CREATE OR REPLACE FUNCTION paidonce.summarised_until() RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT at FROM paidonce.marks WHERE name = 'summaries');
END $$;
