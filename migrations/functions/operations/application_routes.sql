-- What an application asks over HTTP. These run as their owner, so the responder's role needs no table.

-- An account's balances, with amounts as text. An account that is unknown has none.
CREATE OR REPLACE FUNCTION paidonce.account_get(p_account text) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN (SELECT jsonb_build_object('account', p_account, 'balances', coalesce(
                jsonb_agg(jsonb_build_object('currency', currency, 'balance', balance::text) ORDER BY currency), '[]'))
            FROM paidonce.accounts WHERE account = p_account);
END $$;

-- Spends, and returns as account_get does; NULL if the message is not paid for.
CREATE OR REPLACE FUNCTION paidonce.account_spend(p_account text, p_message_id text, p_amount numeric, p_currency text)
RETURNS jsonb LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2500ms' AS $$
BEGIN
    IF paidonce.spend(p_account, p_message_id, p_amount, p_currency) THEN
        RETURN paidonce.account_get(p_account);
    END IF;
    RETURN NULL;
END $$;

-- A reference's rows of the view `subscriptions`, the longest access first.
CREATE OR REPLACE FUNCTION paidonce.subscriptions_get(p_reference text) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN (SELECT coalesce(jsonb_agg(to_jsonb(s) || jsonb_build_object(
                       'paid_through', paidonce.utc(paid_through), 'cancel_at', paidonce.utc(cancel_at),
                       'updated_at', paidonce.utc(updated_at), 'access_until', paidonce.utc(access_until))
                   ORDER BY access_until DESC NULLS LAST, subscription_id, scope), '[]')
            FROM paidonce.subscriptions s WHERE reference = p_reference);
END $$;
