"""Whole checkouts in a real Vendure, by the recipe of docs/shops.md. Stripe is a stand-in on loopback."""
import contextlib
import json
import threading
import urllib.error
import urllib.parse
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rig import ROOT, Shop, free_port, same, wait_until
from scenes import edit_config, make_due
from senders import SECRETS, intent

HANDLER_SECRET = "whsec_ZXhhbXBsZS1vbmx5LWtleS0wMTIzNDU2"
PASSWORD = "example-only-password"


class Stripe(BaseHTTPRequestHandler):
    """Grants each payment intent and refund, and keeps what it was asked."""
    asked = []

    def do_POST(self):
        form = dict(urllib.parse.parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.asked.append({**form, "id": f"pi_{len(self.asked)}"})
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"id": self.asked[-1]["id"], "client_secret": "example", "status": "succeeded"}).encode())


def post(url, body, headers):
    return urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json", **headers}), timeout=60)


class Session:
    def __init__(self, url):
        self.url, self.token = url, ""

    def __call__(self, query):
        """Returns the result of the query's last field."""
        with post(self.url, json.dumps({"query": query}).encode(), {"Authorization": f"Bearer {self.token}"}) as answer:
            self.token = answer.headers.get("vendure-auth-token", self.token)
            result = json.load(answer)
        assert "errors" not in result and "Error" not in json.dumps(result), result
        return list(result["data"].values())[-1]


class Vendure:
    def __init__(self, host, stripe_port):
        port = free_port()
        self.url, self.database = f"http://127.0.0.1:{port}", host.postgres.new_database()
        host.env |= {"VENDURE_DISABLE_TELEMETRY": "true", "VENDURE_SETTINGS": json.dumps({
            "port": port, "stripePort": stripe_port, "stripeSecret": SECRETS["stripe"], "handlerSecret": HANDLER_SECRET, "password": PASSWORD,
            "database": {"host": str(host.postgres.dir), "database": self.database}})}
        server = host.spawn("node", ROOT / "test/vendure/server.js", cwd=host.dir)
        wait_until(lambda: "The shop is open." in host.log() or server.poll() is not None, "Vendure", 600)
        assert server.poll() is None, host.log()
        self.admin = Session(self.url + "/admin-api")
        self.admin(f'mutation {{ login(username: "admin", password: "{PASSWORD}") {{ __typename }} }}')
        self.admin("""mutation {
            updateChannel(input: {id: 1, defaultCurrencyCode: EUR, availableCurrencyCodes: [EUR, JPY]}) { __typename }
            createProduct(input: {translations: [{languageCode: en, name: "Mug", slug: "mug", description: ""}]}) { id } }""")
        self.admin("""mutation { createProductVariants(input: [{productId: 1, sku: "mug", price: 3700, stockOnHand: 100,
                                                                translations: [{languageCode: en, name: "Mug"}]}]) { id } }""")
        self.admin("mutation { updateProductVariants(input: [{id: 1, prices: [{currencyCode: JPY, price: 400000}]}]) { id } }")

    def checkout(self, currency="EUR"):
        """Returns the buyer's session, the order's code, and the webhook by which Stripe would report its payment."""
        buyer = Session(f"{self.url}/shop-api?currencyCode={currency}")
        code = add_mug(buyer)
        buyer(f"""mutation {{
            setCustomerForOrder(input: {{emailAddress: "{code}@example.com", firstName: "A", lastName: "Buyer"}}) {{ __typename }}
            setOrderShippingAddress(input: {{streetLine1: "1 Example Street", countryCode: "DE"}}) {{ __typename }}
            setOrderShippingMethod(shippingMethodId: 1) {{ __typename }} }}""")
        buyer("mutation { createStripePaymentIntent }")
        asked = Stripe.asked[-1]
        metadata = {key[len("metadata["):-1]: value for key, value in asked.items() if key.startswith("metadata[")}
        return buyer, code, intent(asked["id"], None, int(asked["amount"]), currency=asked["currency"], metadata=metadata)

    def order(self, code):
        order, = self.admin(f"""{{ orders(options: {{filter: {{code: {{eq: "{code}"}}}}}}) {{
                                   items {{ id state lines {{ id }} payments {{ id amount }} }} }} }}""")["items"]
        return order

    def state(self, code):
        order = self.order(code)
        return order["state"], [payment["amount"] for payment in order["payments"]]

    def tell(self, event):
        """Delivers to the Stripe plugin's own webhook."""
        post(self.url + "/payments/stripe", event.body, event.headers()).close()


def add_mug(buyer):
    return buyer("mutation { addItemToOrder(productVariantId: 1, quantity: 1) { ... on Order { code } } }")["code"]


@pytest.fixture(scope="module")
def vendure(postgres):
    with contextlib.closing(Shop(postgres)) as host, ThreadingHTTPServer(("127.0.0.1", 0), Stripe) as stripe:
        threading.Thread(target=stripe.serve_forever, daemon=True).start()
        started = Vendure(host, stripe.server_port)
        postgres.databases.remove(started.database)  # which outlives each case
        yield started
        stripe.shutdown()


def connect(shop, vendure, orders="", sections=""):
    shop.database = vendure.database
    shop.sql('DROP SCHEMA IF EXISTS paidonce CASCADE; TRUNCATE "order" CASCADE')
    told = shop.cli("init", "--yes", "--database", shop.postgres.url(shop.database), "--secret-file", "-", stdin=SECRETS["stripe"].encode())
    assert "This looks like Vendure" in told, told
    edit_config(shop, "[orders]\n", "[orders]\n" + orders)
    shop.config.write_text(shop.config.read_text() + sections)
    shop.cli("migrate")
    shop.start_pool()
    shop.start_lighttpd()


def take_over(shop, vendure):
    connect(shop, vendure, sections=f"[handler shop]\ntopics = order.paid\nurl = {vendure.url}/paidonce-job\nsecret = {HANDLER_SECRET}\n")


@pytest.mark.parametrize("currency, total", [("EUR", 4940), ("JPY", 480500)])
def test_cart_is_paid_once_and_can_be_refunded(shop, vendure, currency, total):
    take_over(shop, vendure)
    _, code, paid = vendure.checkout(currency)
    payment = Stripe.asked[-1]
    same((shop.send(paid), shop.send(paid), vendure.state(code)), ("applied", "duplicate", ("AddingItems", [])), "before the poller")
    for _ in range(2):  # the second time, as if the poller had been killed before it heard the answer
        shop.sql("UPDATE paidonce.outbox_runs SET state = 'pending', ended_at = NULL")
        make_due(shop)
        shop.poll()
    same((shop.sql("SELECT outcome FROM paidonce.attempts").split(), vendure.state(code)), (["done", "done"], ("PaymentSettled", [total])),
         shop.sql("TABLE paidonce.attempts"))

    vendure.admin(f"""mutation {{ refundOrder(input: {{paymentId: {vendure.order(code)["payments"][0]["id"]}, amount: 500}}) {{ __typename }} }}""")
    same(Stripe.asked[-1]["payment_intent"], payment["id"], "the payment that Vendure refunds")
    shop.cli("audit")


def test_cart_that_grows_is_not_placed(shop, vendure):
    take_over(shop, vendure)
    (early, early_code, early_paid), (late, late_code, late_paid) = vendure.checkout(), vendure.checkout()
    add_mug(early)
    same([shop.send(early_paid), shop.send(late_paid)], ["amount_mismatch", "applied"], "decisions")
    add_mug(late)
    shop.poll()
    same([vendure.state(code) for code in (early_code, late_code)], [("AddingItems", [])] * 2, "the orders")
    assert "has changed since it was paid" in shop.sql("TABLE paidonce.attempts")


def test_unsigned_job_is_refused(shop, vendure):
    _, code, _ = vendure.checkout()
    job = {"id": "job_1", "topic": "order.paid", "order_id": code, "payment_id": "pi_x", "amount": "49.40", "currency": "EUR"}
    with pytest.raises(urllib.error.HTTPError, match="401"):
        post(vendure.url + "/paidonce-job", json.dumps(job).encode(), intent("pi_x").headers())
    same(vendure.state(code), ("AddingItems", []), "the order")
