"""A hand-written receiver in FastAPI and asyncpg."""
import hmac
import json
import os

import asyncpg
from fastapi import FastAPI, Request, Response

app = FastAPI()


@app.on_event("startup")
async def connect():
    app.state.pool = await asyncpg.create_pool(os.environ["DATABASE"], min_size=8, max_size=8)


@app.post("/hooks/{source}")
async def receive(source: str, request: Request):
    body = await request.body()
    if source == "stripe":
        items = dict(item.split("=") for item in request.headers["stripe-signature"].split(","))
        signed, signature = items["t"].encode() + b"." + body, items["v1"]
    else:
        signed, signature = body, request.headers["x-qvard-signature"]
    if not hmac.compare_digest(hmac.digest(os.environ[source.upper()].encode(), signed, "sha256").hex(), signature):
        return Response(status_code=400)
    event = json.loads(body)
    order = event["data"]["object"].get("client_reference_id") if source == "stripe" else event["id"]

    async with app.state.pool.acquire() as db, db.transaction():
        is_new = await db.fetchval("INSERT INTO events (id, body) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING true", event["id"], body)
        await db.execute("INSERT INTO deliveries (event_id, is_new) VALUES ($1, $2)", event["id"], is_new)
        paid = is_new and order and await db.fetchrow("UPDATE orders SET state = 'paid' WHERE id = $1 AND state <> 'paid' RETURNING total, currency", order)
        if paid:
            await db.execute("INSERT INTO ledger (event_id, order_id, amount, currency) VALUES ($1, $2, $3, $4)", event["id"], order, *paid)
            await db.execute("INSERT INTO outbox (topic, order_id) VALUES ('order.paid', $1)", order)
    return Response(b"{}")
