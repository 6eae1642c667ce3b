"""Providers that exist only as a file."""
import base64
import hmac
import re
import time
from dataclasses import dataclass
from decimal import Decimal
from urllib.parse import urlencode

import gateways
from rig import ROOT, same
from scenes import reasons
from senders import SECRETS, event, refund, session

INVENTED = """
[provider]
format = 1
name = tallypay

[signature]
scheme = hmac
header = Tally-Seal
prefix = seal:
digest = sha384
encoding = base64
key = hex
signed = v2\\n{timestamp}\\n{body}
timestamp_header = Tally-Time
window = 1m

[event]
batch = /notices/*/notice
id = /serial
type = /what
test = ../sandbox is yes

[amounts]
unit = minor
decimals = * 3

[fields]
payment = /deal/ref
currency = "eur"

[rule paid]
type = deal.*
when = /deal/stage is closed, cleared
when = /deal/voided missing
fact = paid
order = /deal/tags/0 | /deal/cart
amount = /deal/net + /deal/tax
"""


@dataclass
class Raw:
    source: str
    body: bytes
    signed: dict

    def headers(self):
        return self.signed


def _open(shop, text, secret="abcd", **options):
    (shop.dir / "own.ini").write_text(text)
    return shop.open(extra=f"[source own]\nprovider = own.ini\nsecret = {secret}\n", **options)


def _tally(serial, age=0, sandbox="no", **deal):
    body = event("", "", {"sandbox": sandbox, "notices": [{"notice": {"serial": serial, "what": "deal.done", "deal": {
        "ref": f"d{serial}", "stage": "cleared", "cart": "o1", "net": 8000, "tax": "2000", **deal}}}]}).body
    now = int(time.time()) - age
    seal = base64.b64encode(hmac.digest(b"\xab\xcd", b"v2\n%d\n%s" % (now, body), "sha384")).decode()
    return Raw("own", body, {"Tally-Seal": "seal:" + seal, "Tally-Time": str(now)})


def _documented(title):
    """The INI example that follows a heading in the docs."""
    text = "".join((ROOT / "docs" / page).read_text() for page in ("provider-files.md", "providers/adyen.md", "prepaid.md"))
    return re.search(rf"^#+ {title}\n.*?```ini\n(.*?)```", text, re.S | re.M).group(1)


def test_invented_provider_works_from_its_file_alone(shop):
    _open(shop, INVENTED).order("o1")
    shop.order("o2")
    same([shop.status(_tally(1, age=age)) for age in (90, -90)], [400, 400], "outside its window")
    same([shop.send(request) for request in (_tally(1, sandbox="yes"), _tally(2, stage="open"), _tally(3, voided=True),
                                             _tally(4), _tally(4), _tally(5, tags=["o2"]))],
         ["wrong_mode", "ignored", "ignored", "applied", "duplicate", "applied"], "decisions")
    same((shop.state("o1"), shop.state("o2"), shop.net("scope = 'tallypay' AND currency = 'EUR'")), ("paid", "paid", 20), "result")
    shop.order("o3")
    assert "applied" in shop.cli("send", "own", f"http://127.0.0.1:{shop.port}/hooks/own", "--order", "o3", "--live")


def test_explain_names_rule_and_origin(shop):
    said = _open(shop, INVENTED, serve=False).cli("explain", "own", stdin=_tally(1).body)
    for line in (r"rule +paid \(.*own.ini:\d+\)", "fact +paid", r"amount +10.000 +<- /deal/net \+ /deal/tax", "order +o1"):
        assert re.search(f"^{line}", said, re.M), said
    assert "/deal/net is negative" in shop.cli("explain", "own", stdin=_tally(1, net=-1).body, expect=1)


def test_lists_are_filtered_and_added_up(shop):
    _open(shop, INVENTED.replace("/deal/net + /deal/tax", "/deal/legs/*/sum - /deal/tax | /deal/net\nwhere = /deal/legs/*/state is not void"), serve=False)
    for legs, said in (([{"sum": 5000}, {"sum": 1, "state": "void"}, {"sum": "7001"}], "amount +10.001"), ([], "amount +8.000"),
                       ([{"sum": 1, "state": "void"}], "amount +8.000"), ([{"sum": 5000}, {}], "missing in an element"),
                       ([{"sum": 1999}], "is negative"), ([{"sum": [1]}], "an object or an array")):
        printed = shop.cli("explain", "own", stdin=_tally(1, legs=legs).body, expect=int(not said.startswith("amount")))
        assert re.search(said, printed), printed


def test_part_that_cannot_be_read_is_named_and_never_guessed(shop):
    _open(shop, INVENTED, serve=False)
    legs, fee = {"legs": [{"ref": "a"}, {"ref": "b"}]}, "[balance fee]\nkind = fee\nid = /deal/bill\nfee = /deal/tax\ncurrency = \"eur\"\n"
    for old, new, deal, said in (
            ("/deal/ref", "/deal/legs/*/ref", legs, "differs within its list"),
            ("/deal/ref", " + ".join(["/deal/ref"] * 4), {"ref": "x" * 255}, "longer than 1020 bytes when joined"),
            ("", "", {"net": "9" * 21, "tax": 1}, "/deal/tax is too large"),
            ("decimals = * 3", "decimals = * 3\nround = yes", {"net": "9" * 21 + ".5", "tax": 0}, "/deal/net + /deal/tax is too large"),
            ("/notices/*/notice", "/sandbox/*", {}, "is not an array"),
            ("[rule paid]", "[rule sms]\nfact = message\nmessage = /serial\nstatus = /deal/stage\n[rule paid]", {}, "/deal/stage: must be queued"),
            ("[rule paid]", fee + "[rule paid]", {}, "nothing at /deal/bill"),
            ("[rule paid]", fee + "[rule paid]\nnote = at the till", {}, "at the till; ")):
        (shop.dir / "own.ini").write_text(INVENTED.replace(old, new))
        printed = shop.cli("explain", "own", stdin=_tally(1, **deal).body, expect=int("[balance" not in new))
        assert said in printed, (new, printed)


def test_second_event_that_cannot_be_read_is_shown_until_its_rule_is_mended(shop):
    text = INVENTED + "[rule paid.back]\nbesides = paid\nfact = refund_total\namount = /deal/back\n"
    _open(shop, text.replace("/deal/back", "/deal/stage")).order("o1")
    shop.send(_tally(1, back=3000))
    same((shop.state("o1"), shop.net(), reasons(shop)), ("paid", 10, ["unreadable"]), "with the wrong pointer")
    (shop.dir / "own.ini").write_text(text)
    shop.cli("reprocess", "own", "--reason", "fixed")
    same((shop.net(), shop.fulfilments("o1"), reasons(shop)), (7, 1, []), "afterwards")


def test_rule_that_replaces_an_inherited_one_gets_all_its_events(shop):
    head = "[provider]\nformat = 1\nextends = btcpay\n"
    body = gateways.btcpay("InvoiceSettled", "i1", "o1", manuallyMarked=True).body
    assert "settled.by-hand" in _open(shop, head, "abcd\nunchecked = amount", serve=False).cli("explain", "own", stdin=body)
    for name, rule in (("settled", "type = InvoiceSettled"), ("settled.by-hand", "refines = settled")):
        (shop.dir / "own.ini").write_text(f"{head}[rule {name}]\n{rule}\nfact = paid\n")
        said = shop.cli("explain", "own", stdin=body)
        assert re.search(rf"^rule +{name} \(.*own.ini.*\nfact +paid$", said, re.M), said


def test_captures_settle_where_an_authorisation_does_not(shop):
    _open(shop, _documented("Manual capture"), gateways.ADYEN_KEY).order("o1")
    states = []
    for message in (gateways.adyen(gateways.adyen_item("AUTHORISATION", "p", 1000, "o1")),
                    gateways.adyen_about("p", "CAPTURE", "a", 400), gateways.adyen_about("p", "CAPTURE", "b", 600)):
        shop.send(Raw("own", message.body, {}))
        states.append((shop.state("o1"), shop.net(), shop.count("attention")))
    same(states, [("pending", 0, 0), ("pending", 4, 1), ("paid", 10, 0)], "after each event")
    shop.cli("audit")


def test_fixed_rule_applies_by_resend_or_by_reprocess(shop):
    _open(shop, INVENTED.replace("/deal/tax", "/deal/vat").replace("id = /serial", "id = /serial + /what"))
    for n in (1, 2):
        shop.order(f"o{n}")
        same(shop.send(_tally(n, cart=f"o{n}")), "unreadable", "with the wrong pointer")
    assert "/deal/vat" in shop.cli("reprocess", "own", "--reason", "too early", expect=1)
    (shop.dir / "own.ini").write_text(INVENTED.replace("id = /serial", "id = /serial + /what"))
    same(shop.send(_tally(1)), "applied", "the resend")
    (shop.dir / "own.ini").write_text(INVENTED)  # which also gives the events other ids
    assert "2: applied" in shop.cli("reprocess", "own", "--reason", "fixed")
    shop.cli("reprocess", "own", "--reason", "again")
    same((shop.state("o2"), shop.net(), shop.count("attention"), shop.count("actions")), ("paid", 20, 0, 1), "afterwards")
    same(shop.sql("SELECT string_agg(decision, ' ' ORDER BY received_at) FROM paidonce.deliveries WHERE via = 'webhook'"),
         "unreadable unreadable applied", "the deliveries keep their answers")
    shop.cli("audit")


def test_documented_gateway_works(shop):
    _open(shop, _documented("A whole file")).order("A-1", "19.99")
    body = b'{"id": "n1", "type": "payment.succeeded", "data": {"payment": "p1", "order": "A-1", "amount": 1999, "currency": "eur"}}'
    same(shop.send(Raw("own", body, {"X-Acme-Signature": "sha256=" + hmac.digest(b"abcd", body, "sha256").hex()})), "applied", "decision")
    same(shop.state("A-1"), "paid", "order")


def test_documented_extension_of_stripe_tops_up_an_account(shop):
    _open(shop, _documented("Top-ups by card"), SECRETS["stripe"])
    for payment, step in (("pi_1", 1), ("pi_2", -1)):
        for message in [session(payment, None, 2000, metadata={"account": payment}), refund(payment, "a", 500)][::step]:
            message.source = "own"
            same(shop.send(message), "applied", "decision")
    same(shop.sql("SELECT account, balance FROM paidonce.accounts ORDER BY 1").split(), ["pi_1|15.00", "pi_2|15.00"], "balances")
    same((shop.count("attention"), shop.count("ledger", "scope = 'stripe' AND account IS NOT NULL")), (0, 4), "rows")
    shop.cli("audit")


def test_documented_form_gateway_debits_once(shop):
    _open(shop, _documented("Another gateway"))

    def form(age=0, **fields):
        body, now = urlencode({"client": "acme", "sms_id": "m 1", **fields}).encode(), int(time.time()) - age
        return Raw("own", body, {"X-Timestamp": str(now), "X-Signature": hmac.digest(b"abcd", b"%d.%s" % (now, body), "sha256").hex()})

    inbound = {"kind": "mo", "price": "0.0040", "from": "+15550100", "to": "+15550101", "body": "Xin chào & 100%"}
    same(shop.status(form(age=400, callback_id="c0", **inbound)), 400, "outside the window")
    same([shop.send(form(callback_id=name, **inbound)) for name in ("c1", "c1", "c2")], ["applied", "duplicate", "no_change"], "decisions")
    same(shop.sql("SELECT message_id, sender, text FROM paidonce.messages"), "m 1|+15550100|Xin chào & 100%", "inbox")
    same(shop.send(form(callback_id="c3", sms_id="m2", kind="dlr", state="DELIVRD")), "applied", "a delivery report")
    same((shop.net(), shop.count("messages", "status = 'delivered'")), (Decimal("-0.004"), 1), "money and status")


def test_every_mistake_names_file_line_and_remedy(shop):
    _open(shop, INVENTED, serve=False)
    for old, new, said in (("format = 1", "format = 3", "formats 1 and 2"), ("/deal/ref", "deal/ref", "expected a /pointer"),
                           ("fact = paid", "fact = payed", "must be paid, pending"), ("fact = paid", "fact = paid, refund", "only one"),
                           ("/deal/voided missing", "/deal/voided = 1", "is, is not"), ("v2\\n{timestamp}", "v2", "set both or neither"),
                           ("\\n{body}", "\\n{/serial}", "not covered by the signature"), ("id = /serial", "id = @id", "not covered"),
                           ('currency = "eur"', "", "an amount needs it"), ("[amounts]", "[amount]", "unknown section"),
                           ("name = tallypay", "extends = nobody", "not built in"), ("payment = /deal/ref", "", "payment: is missing"),
                           ("/deal/voided missing", "/deal/net < many", "a number, or one /pointer"),
                           ("when = /deal/voided", "where = /deal/voided", "put * for the index"),
                           ("/deal/ref", "/deal/ref - /deal/x", "amounts also by -"), ("fact = paid", "fact = paid\nrefines = it", "must name a rule"),
                           ("fact = paid", "fact = paid\ncause = /x", "only with the fact review"),
                           ("fact = paid", "fact = paid, none", "goes with no other fact"), ("fact = paid", "fact = paid, message", "do not mix"),
                           ("fact = paid", "fact = paid\nrefines = a\nbesides = b", "does not go with refines"),
                           ("fact = paid", "fact = paid\nfirst = /x exists", "call the section [subscription paid]"),
                           ("fact = paid", "fact = paid\ntext = /x", "take no text"),
                           ("[rule paid]", "[rule a]\nfact = none\nheld = /x\n[rule paid]", "needs a fact about a payment"),
                           ("[rule paid]", "[subscription a]\nadds = yes\nfact = failed\n[rule paid]", "leaves the money to a [rule]"),
                           ("scheme = hmac", "scheme = rot13", "must be hmac"), ("sha384", "sha3", "must be md5"),
                           ("scheme = hmac\n", "", "must be the first line"), ("encoding = base64", "encoding = base32", "must be text"),
                           ("encoding = base64", "encoding = text", "hex, base64 or both"), ("header = Tally-Seal", "", "set header or field"),
                           ("fact = paid", "fact = chargeback\nid = /x\ncovers = /x", "a payment that is paid")):
        (shop.dir / "own.ini").write_text(INVENTED.replace(old, new))
        message = shop.cli("explain", "own", expect=2)
        assert said in message and re.search(r"own\.ini:\d+: \[", message), message


def test_printed_provider_is_a_working_file(shop):
    _open(shop, shop.cli("providers", "stripe"), SECRETS["stripe"]).order("o1")
    paid = session("pi_1", "o1")
    paid.source = "own"
    same(shop.send(paid), "applied", "decision")
