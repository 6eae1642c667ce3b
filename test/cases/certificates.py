"""PayPal from signed request to ledger, and the certificates that it signs under."""
import http.client
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from decimal import Decimal

from paypal import WEBHOOK_ID, euros, paypal_shop
from rig import same
from scenes import edit_config, new_role, reasons


def _with(request, **headers):
    return replace(request, signed=request.signed | {"PAYPAL-" + name.upper().replace("_", "-"): value for name, value in headers.items()})


def _options(request):
    return [word for name, value in request.signed.items() for word in ("--header", f"{name}: {value}")]


def _meet_certificate(shop, paypal):
    shop.order("first")
    request = paypal.capture("first")
    same([shop.send(request), shop.send(request), shop.state("first"), paypal.calls], ["noticed", "duplicate", "pending", []], "before the poller")
    shop.poll()
    same((shop.state("first"), shop.fulfilments("first"), shop.count("notices"), shop.send(request)), ("paid", 1, 0, "duplicate"), "after it")


def test_paypal_captures_sales_refunds_reversals_and_disputes(shop):
    def back(kind, order, name, value, status="COMPLETED"):
        return paypal.event(f"PAYMENT.CAPTURE.{kind}", {"id": name + order, "status": status, "amount": euros(value), "invoice_id": "other", "links": [
            {"rel": "self", "href": f"https://api.paypal.com/v2/payments/refunds/{name}{order}"},
            {"rel": "up", "href": f"https://api.paypal.com/v2/payments/captures/C{order}"}]})

    def captures(order):
        dispute = {"dispute_id": f"PP-D-{order}", "disputed_transactions": [{"seller_transaction_id": f"C{order}"}], "dispute_amount": euros("7.00")}
        return [paypal.capture(order, "PENDING"), paypal.capture(order), back("REFUNDED", order, "a", "3.00"), back("REFUNDED", order, "b", "1.00"),
                back("REFUNDED", order, "b", "1.00", "FAILED"), paypal.event("CUSTOMER.DISPUTE.CREATED", dispute), back("REVERSED", order, "c", "-7.00"),
                paypal.event("CUSTOMER.DISPUTE.RESOLVED", dispute | {"dispute_outcome": {"outcome_code": "RESOLVED_BUYER_FAVOUR"}})]

    def sales(order):
        return [paypal.event(f"PAYMENT.SALE.{kind}", {"state": "completed", "amount": {"total": total, "currency": "EUR"}, **fields})
                for kind, total, fields in (("COMPLETED", "10.00", {"id": f"S{order}", "custom": order}),
                                            ("REFUNDED", "-2.00", {"id": f"R{order}", "sale_id": f"S{order}"}),
                                            ("REFUNDED", "-1.00", {"id": f"F{order}", "sale_id": f"S{order}", "state": "failed"}),
                                            ("REVERSED", "-8.00", {"id": f"S{order}"}))]

    with paypal_shop(shop) as paypal:
        _meet_certificate(shop, paypal)
        for story, amounts in ((captures, [10, -3, -1, 1, -7]), (sales, [10, -2, -8])):
            for order, step in ((f"{story.__name__}1", 1), (f"{story.__name__}2", -1)):
                shop.order(order)
                for request in story(order)[::step]:
                    assert shop.send(request) in ("applied", "no_change"), request.body
                    same(shop.send(request), "duplicate", "the repeat")
                same((shop.state(order), shop.fulfilments(order), shop.net(f"order_id = '{order}'")), ("paid", 1, 0), order)
            booked = shop.sql(f"SELECT amount FROM paidonce.ledger WHERE order_id = '{story.__name__}1' ORDER BY id").split()
            same(list(map(Decimal, booked)), amounts, "entries in PayPal's own order")
        same([shop.send(back("REFUNDED", "first", "d", "1.00", "PENDING")), shop.send(paypal.event("CHECKOUT.ORDER.APPROVED", {"id": "O1"}))],
             ["ignored"] * 2, "what moves no money yet")
        same((shop.count("outbox", "topic = 'payment.disputed'"), reasons(shop), len(paypal.calls)), (2, ["chargeback"] * 2 + ["fulfilment_held"] * 4, 1),
             "disputes, items and fetches")
        shop.cli("audit")


def _same_checksum(body, forged):
    """Ends `forged` in spaces and tabs that give it the CRC-32 of `body`, which is linear in them."""
    def crc(bits):
        return zlib.crc32(forged + bytes(b" \t"[bits >> n & 1] for n in range(64)))
    basis = []
    for change, bits in ((crc(1 << n) ^ crc(0), 1 << n) for n in range(64)):
        for known, its in basis:
            change, bits = min((change, bits), (change ^ known, bits ^ its))
        basis += [(change, bits)] * (change > 0)
    change, bits = zlib.crc32(body) ^ crc(0), 0
    for known, its in basis:
        change, bits = min((change, bits), (change ^ known, bits ^ its))
    same(crc(bits), zlib.crc32(body), "the checksum")
    return forged + bytes(b" \t"[bits >> n & 1] for n in range(64))


def test_only_paypals_own_signature_for_this_webhook_holds(shop):
    with paypal_shop(shop) as paypal:
        _meet_certificate(shop, paypal)
        good, folder = paypal.capture("o1"), paypal.url + "/certs/"
        refused = [paypal.capture("o1", webhook_id="ANOTHER"), paypal.capture("o1", age_s=5 * 86400), replace(good, body=good.body + b" "),
                   _with(good, transmission_id="other"), _with(good, transmission_sig=""), _with(good, cert_url=""),
                   paypal.capture("o1", certificate="CERT-2", age_s=5 * 86400),
                   *(_with(good, cert_url=url) for url in (folder, folder + "../x", folder + "CERT-1?a", folder + "%2e", folder + "a" * 101,
                                                           folder.replace("https", "http") + "CERT-1", paypal.url + "/sandbox/CERT-1"))]
        same(list(map(shop.status, refused)), [400] * len(refused), "answers")
        same(shop.send(paypal.capture("o1", age_s=3 * 86400)), "unknown_order", "the last retry")
        shop.send(good)
        same(shop.status(replace(good, body=_same_checksum(good.body, paypal.capture("o2").body))), 400, "another body with the same checksum")
        same((shop.count("notices"), shop.net(), len(paypal.calls)), (0, 20, 1), "what is kept, booked and fetched")

        assert "holds" in shop.cli("verify", "paypal", *_options(good), stdin=good.body)
        (shop.dir / "chain").write_bytes(paypal.served["CERT-1"][1])
        for request, status in ((good, 0), (refused[0], 1)):
            shop.cli("verify", "paypal", *_options(request), "--certificate", shop.dir / "chain", stdin=request.body, expect=status)
        paypal.issue("curve", key="stranger.key")
        for chain, said in ((paypal.served["curve"][1], "no RSA key"), (paypal.served["CERT-1"][1] + b"\n" * 70000, "larger than the limit")):
            (shop.dir / "chain").write_bytes(chain)
            told = shop.cli("verify", "paypal", *_options(good), "--certificate", shop.dir / "chain", stdin=good.body, expect=1)
            assert said in told, told
        url = f"http://127.0.0.1:{shop.port}/hooks/paypal"
        assert "Only the provider can sign" in shop.cli("probe", "paypal", url)
        shop.order("sample")
        answers = [shop.cli("send", "paypal", url, "--order", "sample", "--id", "S1", "--live") for _ in range(2)]
        same((answers, shop.state("sample")), (['200 {"decision":"applied"}\n', '200 {"decision":"duplicate"}\n'], "paid"), "a sample")
        same((shop.count("notices"), len(paypal.calls)), (0, 2), "after verify, probe and send")


def test_a_certificate_that_does_not_check_out_books_nothing(shop):
    with paypal_shop(shop) as paypal:
        paypal.issue("name", name="messageverificationcerts.paypal.com.example")
        paypal.issue("issuer", issuer="stranger")
        paypal.issue("expired", days=-1)
        paypal.served |= {"moved": (302, b"", {"Location": paypal.url + "/certs/CERT-1"}), "page": (200, b"<html>")}
        for name in ("name", "issuer", "expired", "moved", "page", "unknown"):
            shop.order(name)
            same(shop.send(paypal.capture(name, certificate=name)), "noticed", name)
        for _ in range(2):  # an API that keeps failing gets a pause
            shop.poll(expect=1)
            shop.sql("UPDATE paidonce.notice_lanes SET paused_until = '-infinity', failures = 0")
        same((shop.count("events"), shop.count("certificates")), (0, 0), "events and certificates")
        kept = dict(line.split("|") for line in shop.sql("SELECT regexp_replace(lookup, '.*/', ''), error FROM paidonce.notices").splitlines())
        same(sorted(kept), ["expired", "issuer", "moved", "name", "page", "unknown"], "those that are tried again")
        for name, why in (("issuer", "cannot be trusted"), ("moved", "HTTP 302"), ("name", "name is not"), ("page", "no certificate")):
            assert why in kept[name], kept

        paypal.served["issuer"] = paypal.served["CERT-1"]
        shop.sql("DELETE FROM paidonce.notices WHERE lookup NOT LIKE '%issuer'; UPDATE paidonce.notices SET due_at = now()")
        shop.poll()
        same((shop.state("issuer"), shop.net()), ("paid", 10), "once it checks out")


def test_a_certificate_that_is_served_late_loses_no_request(shop):
    def poll_again():
        shop.sql("UPDATE paidonce.notices SET due_at = now()")
        shop.poll()

    with paypal_shop(shop) as paypal:
        paypal.issue("late")  # before it signs: a certificate must have been valid when the request arrived
        withheld = paypal.served.pop("late")
        for order in ("late", "never"):
            shop.order(order)
            shop.send(paypal.capture(order, certificate=order))
        shop.poll()
        paypal.served["late"] = withheld
        poll_again()
        same(shop.state("late"), "paid", "after one 404")
        poll_again()
        poll_again()
        same((shop.count("notices"), len(paypal.calls)), (0, 6), "what waits and what was asked, once the other is given up")


def test_a_wrong_webhook_id_loses_no_request_that_was_acknowledged(shop):
    with paypal_shop(shop, "MISTYPED") as paypal:
        shop.order("o1")
        shop.send(paypal.capture("o1"))
        shop.cli("send", "paypal", f"http://127.0.0.1:{shop.port}/hooks/paypal", "--order", "sample", "--id", "S1", "--live")  # proves no secret
        shop.poll(expect=1)
        assert "no secret matches" in shop.cli("status")
        shop.config.write_text(shop.config.read_text().replace("MISTYPED", WEBHOOK_ID))
        shop.sql("UPDATE paidonce.notices SET due_at = now()")
        shop.poll()
        same((shop.state("o1"), shop.count("notices")), ("paid", 0), "once it is mended")


def test_a_flood_neither_delays_nor_shuts_out_a_real_request(shop):
    def status_from(address, request):
        with closing(http.client.HTTPConnection("127.0.0.1", shop.port, timeout=15, source_address=(address, 0))) as link:
            link.request("POST", "/hooks/paypal", request.body, request.signed)
            return link.getresponse().status

    with paypal_shop(shop) as paypal:
        for order in ("o1", "o2"):
            shop.order(order)
        junk = paypal.request(b"x" * 63000, webhook_id="ANOTHER")
        flood = [_with(junk, transmission_id=str(n)) for n in range(340)]
        with ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(shop.status, flood[:150]))
            shop.send(paypal.capture("o1"))
            answers += pool.map(shop.status, flood[150:])
        assert 310 < answers.count(200) < 320 and set(answers) == {200, 503}, answers
        real = paypal.capture("o2")
        same([status_from(address, real) for address in ("127.0.0.2", "127.0.1.2")], [503, 200], "from the flood's network, and from another")
        same(status_from("127.0.1.2", paypal.request(b"x" * 66000)), 503, "one too large to wait")
        shop.poll(expect=(0, 1))  # a second fetcher may meet a forgery before the first has proved the webhook id right, and complain
        same((shop.state("o1"), shop.state("o2"), shop.count("events"), shop.count("attention")), ("paid", "paid", 2, 0), "after one pass")
        same(shop.status(flood[-1]), 400, "the flood, now that the certificate is known")


def test_requests_in_an_outage_are_spooled_and_verified_afterwards(shop):
    with paypal_shop(shop) as paypal:
        _meet_certificate(shop, paypal)
        shop.send_together([paypal.capture("first")] * 30)  # so that responders remember it
        paypal.issue("CERT-2")
        for order in ("o1", "o2", "o3"):
            shop.order(order)
        with shop.postgres.stopped():
            same([shop.status(paypal.capture("o1")), shop.status(paypal.capture("o2", certificate="CERT-2")),
                  shop.status(paypal.capture("o3", certificate="CERT-2", webhook_id="ANOTHER"))], [503] * 3, "answers")
        shop.poll()
        shop.poll()
        same(([shop.state(order) for order in ("o1", "o2", "o3")], shop.count("notices")), (["paid", "paid", "pending"], 0), "afterwards")


def test_the_responders_own_role_can_use_a_certificate_but_not_add_one(shop):
    with paypal_shop(shop) as paypal:
        _meet_certificate(shop, paypal)
        role = new_role(shop, "responder")
        shop.cli("grant", "responder", role)
        edit_config(shop, shop.postgres.url(shop.database), shop.postgres.url(shop.database, role))
        same([shop.send(paypal.capture("o1")), shop.send(paypal.capture("o2", certificate="CERT-2"))], ["unknown_order", "noticed"], "decisions")
        same(shop.sql(f"SELECT has_table_privilege('{role}', 'paidonce.certificates', 'INSERT, UPDATE')"), "f", "its right to write")
