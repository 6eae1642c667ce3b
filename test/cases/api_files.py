"""A provider's API as a user describes it in a file."""
import base64
import re

from apis import ago, iso, unix
from peers import peer
from rig import ROOT, doc_blocks, same

PROVIDER = doc_blocks(ROOT / "docs/provider-files.md")["ini"][0]
API = doc_blocks(ROOT / "docs/provider-apis.md")["ini"][0]
PAYMENT = {"id": "p1", "status": "succeeded", "amount": 1000, "currency": "EUR", "order": "o1", "paid_at": iso(ago(1))}


def with_file(shop, text, key="k", more=""):
    (shop.dir / "acme.ini").write_text(text)
    return f"[source acme]\nprovider = acme.ini\nsecret = s\napi_key = {key}\n{more}"


def lists(call):
    rows = {"/v1/payments": [PAYMENT], "/v1/refunds": [{"id": "r1", "payment": "p1", "status": "succeeded", "amount": 300, "currency": "EUR"}]}
    return 200, {"data": rows[call.path], "has_more": False}


def test_documented_api_is_asked_in_each_way_of_authentication(shop):
    with peer(lists) as server:
        api = API.replace("https://api.acme.example", server.url)
        shop.open(extra=with_file(shop, PROVIDER + api)).order("o1")
        assert "Booked now: 2." in shop.cli("reconcile", "acme", "--api", "--apply")
        same((shop.net(), shop.state("o1"), server.calls[0].headers["Acme-Version"]), (7, "paid", "2"), "outcome")
        for auth, header, want in (("bearer", "Authorization", "Bearer k"), ("basic", "Authorization", "Basic azo="), ("header X-Key", "X-Key", "k")):
            with_file(shop, PROVIDER + re.sub("auth = .*", f"auth = {auth}", api))
            assert "Differences: 0." in shop.cli("reconcile", "acme", "--api")
            same([(name, value) for name, value in server.calls[-1].headers.items() if name in ("Authorization", "X-Key")], [(header, want)], auth)


def test_test_mode_asks_the_sandbox_and_no_redirect_is_followed(shop):
    with peer(lists) as live, peer(lambda call: (302, b"", {"Location": live.url + call.target})) as sandbox:
        source = with_file(shop, PROVIDER + API.replace("https://api.acme.example", live.url).replace("https://sandbox.acme.example", sandbox.url))
        shop.configure(source)
        shop.config.write_text(shop.config.read_text().replace("[spool]", "mode = test\n[spool]"))
        shop.cli("migrate")
        assert "HTTP 302" in shop.cli("reconcile", "acme", "--api", expect=1)
    same((len(live.calls), len(sandbox.calls)), (0, 1), "requests")


def test_oauth_token_is_kept_until_it_is_refused_and_never_shown(shop):
    tokens = []

    def answer(call):
        if call.path == "/token":
            if (call.headers["Authorization"], call.body) != ("Basic " + base64.b64encode(b"id:hunter2").decode(), b"grant_type=client_credentials"):
                return 401, {"error": "id:hunter2"}
            tokens.append(f"hunter{len(tokens) + 3}")
            return 200, {"access_token": tokens[-1], "expires_in": 3600}
        is_withdrawn = len(tokens) == 1 and len(server.calls) > 3
        return lists(call) if call.headers["Authorization"] == f"Bearer {tokens[-1]}" and not is_withdrawn else 401

    with peer(answer) as server:
        api = API.replace("auth = bearer", "auth = oauth /token").replace("={since}", "={since}&to={until}\nwindow = 20d")
        shop.open(extra=with_file(shop, PROVIDER + api, "id:hunter2", f"api_url = {server.url}\n")).order("o1")
        told = shop.cli("reconcile", "acme", "--api", "--apply")
        same((len(tokens), shop.net()), (2, 7), "tokens and money")
        newer, older = [(unix(call.query["updated_after"]), unix(call.query["to"])) for call in server.calls[-2:]]
        same((newer[1] - newer[0], older[1], round((newer[1] - older[0]) / 86400)), (20 * 86400, newer[0], 30), "the windows")
        shop.config.write_text(shop.config.read_text().replace("id:hunter2", "id:hunter1"))
        told += shop.cli("reconcile", "acme", "--api", "--apply", expect=1) + shop.cli("status")
    assert "asking for a token: HTTP 401; check the api_key" in told and "hunter" not in told, told


def test_extending_file_inherits_replaces_and_removes_lists(shop):
    with peer(lambda call: (200, {"data": [], "has_more": False})) as server:
        text = "[provider]\nformat = 1\nextends = stripe\n[api]\nheader = Stripe-Version: 2020-08-27\n[list payouts]\n" \
               "[list events]\nget = /v1/events?type=charge.*&created[gte]={since_unix}\nitems = /data/*\n"
        shop.open(extra=with_file(shop, text, more=f"api_url = {server.url}\n"))
        shop.cli("reconcile", "acme", "--api")
    same([(call.path, call.query.get("type"), call.headers["Stripe-Version"]) for call in server.calls],
         [("/v1/events", "charge.*", "2020-08-27"), ("/v1/balance_transactions", None, "2020-08-27")], "requests")


def test_look_ups_in_a_circle_end(shop):
    with peer(lambda call: lists(call) if call.query else (200, PAYMENT)) as server:
        circle = "[object payment.again]\nlookup = again\nid = /id\n[lookup again]\nget = /v1/payments/{id}\nobject = payment\n"
        shop.open(extra=with_file(shop, PROVIDER + API + circle, more=f"api_url = {server.url}\n"))
        assert "leads round in a circle" in shop.cli("reconcile", "acme", "--api", expect=2)


def test_faults_are_named_with_their_line(shop):
    shop.configure(with_file(shop, ""))
    for old, new, message in (
            ("[event]\n", "[event]\nbody = form\n", "write body = either"),
            ("url = https://api.acme.example\n", "", "the API has no address"),
            ("auth = bearer", "auth = header", "header takes a name"),
            ("Acme-Version: 2", "Acme-Version 2", "a name, a colon and a value"),
            ("get = /v1/refunds", "get = @elsewhere.example/v1/refunds", "[list refunds] get: must be a path"),
            ("/v1/payments?limit=100&updated_after={since}", "/v1/payments", "the list has no start"),
            ("{since}", "{start}", "one of: id since until"),
            ("{since}", "{since", "lacks its }"),
            ("object = refund", "object = refnud", "there is no [object refnud]"),
            ("next = after={last_id}\n", "", "[list refunds] next: is missing"),
            ("after={last_id}", "after", "must be one parameter"),
            ('"@time"', '"@when"', "a string that starts with @: must be @object"),
            ('{"id"', "{id", "must be a JSON object"),
            ("type = payment.succeeded\ntime", "time", "gives nothing"),
            ("object = refund", "object = refund\noptional = maybe", "yes, no or warn"),
            ("object = refund", "object = refund\nfor_each_id = /id", "state both or neither"),
            ("/v1/refunds", "/v1/{id}/refunds", "has {id} if there is a for_each"),
            ("object = refund", "object = refund\ndelay = 1h", "time: is missing"),
            ("object = refund", "object = refund\nwindow = 1d", "needs {until}"),
            ("get = /v1/refunds?limit=100&updated_after={since}\n", "", "get: is missing"),
            ("[object refund]", "[object refund]\nid = /id", "goes with lookup"),
            ("[object refund]", "[object refund]\nid = /id\nlookup = other", "no [lookup] has this reason"),
            ("items = /data/*", "items = /data/*/payment", "ends in /*")):
        assert old in PROVIDER + API, old
        with_file(shop, (PROVIDER + API).replace(old, new, 1))
        told = shop.cli("explain", "acme", expect=2)
        assert message in told and re.search(r"acme\.ini:\d+:", told), told
