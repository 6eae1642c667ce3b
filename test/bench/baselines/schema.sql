-- What a hand-written handler keeps: with the order, five writes per payment.
CREATE TABLE events (id text PRIMARY KEY, received_at timestamptz DEFAULT now(), body bytea);
CREATE TABLE deliveries (id bigserial PRIMARY KEY, received_at timestamptz DEFAULT now(), event_id text,
                         is_new boolean);
CREATE TABLE ledger (id bigserial PRIMARY KEY, booked_at timestamptz DEFAULT now(), event_id text UNIQUE,
                     order_id text, amount numeric, currency text);
CREATE TABLE outbox (id bigserial PRIMARY KEY, run_at timestamptz DEFAULT now(), topic text, order_id text,
                     done boolean DEFAULT false, UNIQUE (topic, order_id));
CREATE INDEX ON outbox (run_at) WHERE NOT done;
