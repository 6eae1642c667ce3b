-- The last step of `migrate`: records the mode, binds the orders table and renews the grants.
CREATE OR REPLACE PROCEDURE paidonce.install(p_mode text, p_orders jsonb) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO paidonce.installation AS i (mode, orders) VALUES (p_mode, p_orders)
    ON CONFLICT (only_row) DO UPDATE SET orders = p_orders WHERE i.mode = p_mode;
    IF NOT FOUND THEN
        RAISE 'this schema was installed in the other mode, and keeps it so that test and real money never mix; give % mode a schema or a database of its own',
            p_mode USING ERRCODE = 'PO003', TABLE = 'database', COLUMN = 'mode';
    END IF;

    IF p_orders->>'table' IS NULL AND to_regclass('paidonce.orders') IS NULL THEN
        CREATE TABLE paidonce.orders (
            id text PRIMARY KEY,
            state text DEFAULT 'pending',
            amount numeric,
            currency text
        );
    END IF;
    CALL paidonce.orders_bind(jsonb_build_object('table', 'paidonce.orders') || jsonb_strip_nulls(p_orders));
    CALL paidonce.grants_renew();
END $$;
