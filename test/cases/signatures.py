"""The signature mechanisms of the provider format, through `paidonce verify`."""
import base64
import hashlib
import hmac
import json
import random
import re
import shutil
import struct
import subprocess

import pytest

import signers
from rig import ROOT, same, tool
from signers import SECRET, TWILIO_URL, b64, source

SCHEME_ONLY = {"svix": "standard-webhooks", "standard-webhooks-v1a": "standard-webhooks"}
FETCHING = ("mercado-pago", "midtrans", "flutterwave", "xendit")


def _holds(shop, name, body, headers, *options):
    options += tuple(word for header, value in headers.items() for word in ("--header", f"{header}: {value}"))
    done = shop.run("paidonce", "verify", name, *options, stdin=body, expect=(0, 1))
    return done.returncode == 0


def _check_vectors(shop, file, url_is_the_requests):
    """A vector's URL is either the one that was registered, or the one that the request went to."""
    vectors = list(map(json.loads, (ROOT / "test/data" / file).read_text().splitlines()))
    shop.configure("")
    head, wrong = shop.config.read_text(), []
    for vector in vectors:
        url, provider = vector.get("url"), SCHEME_ONLY.get(vector["provider"], vector["provider"])
        shop.config.write_text(f"{head}[source v]\nprovider = {provider}\nsecret = {vector['secret']}\n"
                               + (f"public_url = {url.partition('?')[0] if url_is_the_requests else url}\n" if url else "")
                               + ("api_key = example\n" if provider in FETCHING else ""))
        options = (["--now", str(vector["now"])] if vector["now"] else []) + (["--url", url] if url and url_is_the_requests else [])
        if _holds(shop, "v", base64.b64decode(vector["body_base64"]), vector["headers"], *options) != vector["valid"]:
            wrong.append(vector["name"])
    same(wrong, [], f"wrong verdicts among {len(vectors)}")


def test_every_vector_gets_its_verdict(shop):
    _check_vectors(shop, "vectors.jsonl", url_is_the_requests=False)


def test_every_further_vector_gets_its_verdict(shop):
    _check_vectors(shop, "vectors-more.jsonl", url_is_the_requests=True)


def test_twilio_signs_the_url_with_or_without_its_port(shop):
    shop.configure(source("twilio"))

    def holds(request, *options, **headers):
        return _holds(shop, "twilio", request.body, request.signed | headers, *options)
    fields = [("b", "2"), ("B", "1"), ("b", "1"), ("b", "2"), ("a", "")]
    same([holds(signers.twilio(fields, url=TWILIO_URL.replace("example", "example" + port))) for port in ("", ":443", ":80")],
         [True, True, False], "ports, with a field that repeats")
    same(holds(signers.twilio(fields, "?a=1"), "--url", TWILIO_URL.replace("example", "example:8443") + "?a=1#rc=5"), True, "a port and a fragment")
    settings = {"X-Twilio-Webhooks-Signature-Settings": "key=k1,algorithm=HMAC_SHA256"}
    same([holds(signers.twilio(fields, digest=digest), **headers) for digest in ("sha1", "sha256") for headers in ({}, settings)],
         [True, False, False, True], "the digest that the request names, and no other")
    elsewhere = signers.twilio(fields, url="https://other.example/")
    assert "public_url, which differs" in shop.cli("verify", "twilio", "--url", "https://other.example/", "--header",
                                                   "X-Twilio-Signature: " + elsewhere.signed["X-Twilio-Signature"], stdin=elsewhere.body)


def _awkward_body():
    pick = random.Random(17)
    numbers = [repr(number) for number in struct.unpack("200d", pick.randbytes(1600)) if number - number == 0]
    numbers += [f"{sign}{digits}e{power}" for sign in ("", "-") for digits in ("1", "1.25") for power in range(-9, 24)]
    numbers += ["49.90", "10.0", "0.0", "-0.0", "0.30000000000000004", "5e-324", "9007199254740993", "-7"]
    text = "".join(map(chr, range(128))) + "é\u2028\u2029\U0001f600"
    keys = ["b", "B", "10", "9", "09", "", "\uffee", "\U0001f600", "é", "a/b"]
    return (f'{{"numbers": [{", ".join(numbers)}], "twice": 1, "text": {json.dumps(text)}, "twice": [true, null, [], {{"z": 1, "a": false}}], '
            f'"keys": {json.dumps(dict.fromkeys(keys, 1))}}}').encode()


def test_json_is_reprinted_as_php_does(shop):
    shop.configure(source("cryptomus"))
    body = _awkward_body()
    printed = subprocess.check_output([tool("php"), "-r", "echo json_encode(json_decode(stream_get_contents(STDIN), true), JSON_UNESCAPED_UNICODE);"],
                                      input=body)
    signature = hashlib.md5((b64(printed) + SECRET).encode()).hexdigest()
    same(_holds(shop, "cryptomus", b'{"sign": "%s", %s' % (signature.encode(), body[1:]), {}), True, "the verdict")


def test_json_is_reprinted_as_javascript_does(shop):
    if not shutil.which("node"):
        pytest.skip("node is not installed")
    shop.configure(source("nowpayments"))
    body = _awkward_body()
    printed = subprocess.check_output([tool("node"), "-e", """
        const sorted = (key, v) => v?.constructor === Object ? Object.fromEntries(Object.keys(v).sort().map(k => [k, v[k]])) : v;
        process.stdout.write(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8")), sorted))"""], input=body)
    same(_holds(shop, "nowpayments", body, {"x-nowpayments-sig": hmac.digest(SECRET.encode(), printed, "sha512").hex()}), True, "the verdict")


def test_the_gateway_in_the_manual_works(shop):
    (shop.dir / "acme.ini").write_text(re.search(r"```ini\n(.*?)```", (ROOT / "docs/signatures.md").read_text(), re.S)[1])
    shop.open(extra="[source acme]\nprovider = acme.ini\nsecret = k\n").order("o1")
    signature = signers.md5("order_no=o1&status=PAID&total=10.00&trade_no=7&key=k")
    same(shop.request("acme", f"trade_no=7&sign={signature}&total=10.00&status=PAID&order_no=o1".encode())[::2], (200, b"SUCCESS"), "the answer")
    same(shop.state("o1"), "paid", "the order")


def test_time_in_a_field_is_held_to_the_window(shop):
    (shop.dir / "own.ini").write_text('[provider]\nformat = 1\nname = own\n[signature]\nscheme = hmac\nheader = X\ntimestamp_field = /at\n'
                                      '[event]\nid = /id\ntype = "paid"\n')
    shop.configure("[source own]\nprovider = own.ini\nsecret = k\n")
    bodies = [json.dumps({"id": 1, "at": at}).encode() for at in (1768899600, "2026-01-20T10:04:00+01:00", 1768899600 - 301, "today", None)]
    same([_holds(shop, "own", body, {"X": hmac.digest(b"k", body, "sha256").hex()}, "--now", "1768899600") for body in bodies],
         [True, True, False, False, False], "verdicts")


def test_public_key_signature_may_be_in_hex(shop):
    """The first test of RFC 8032, which signs an empty message."""
    (shop.dir / "own.ini").write_text('[provider]\nformat = 1\nname = own\n[signature]\nscheme = ed25519\nheader = X\nencoding = hex\nkey = hex\n'
                                      '[event]\nid = /id\ntype = "paid"\n')
    shop.configure(f"[source own]\nprovider = own.ini\nsecret = {signers.ED25519_PUBLIC.hex()}\n")
    signature = "e5564300c360ac729086e2cc806e828a84877f1eb8e5d974d873e065224901555fb8821590a33bacc61e39701cf9b46bd25bf5f0595bbe24655141438e7a100b"
    same([_holds(shop, "own", body, {"X": signature}) for body in (b"", b"{}")], [True, False], "verdicts")


def test_a_plain_hash_cannot_be_continued_past_its_padding(shop):
    shop.configure(source("robokassa"))
    same([_holds(shop, "robokassa", signers.robokassa("10", "1", Shp_a=value).body, {}) for value in ("x", "x\0")], [True, False], "verdicts")


def test_a_body_too_large_to_rewrite_is_refused_unparsed(shop):
    shop.configure(source("twilio") + source("nowpayments"))
    for name, header, body in (("twilio", "X-Twilio-Signature", b"a&" * 400000), ("nowpayments", "x-nowpayments-sig", b"[" + b"1," * 400000 + b"1]")):
        assert "too many values" in shop.cli("verify", name, "--header", f"{header}: 00", stdin=body, expect=1)


def test_a_file_that_would_trust_unsigned_bytes_is_refused(shop):
    shop.configure(f"[source own]\nprovider = own.ini\nsecret = {SECRET}\npublic_url = {TWILIO_URL}\n")
    hashed, in_header = "[signature]\nscheme = hash\nfield = /sign\nsigned = ", "[signature]\nscheme = hmac\nheader = X\n"
    for sections, event, complaint in (
            (hashed + "{/id}", "", "anyone could make this hash"), (hashed + "{/id}{?:{secret}}", "", "anyone could make this hash"),
            (hashed + "{secret}{?{/id}:{/other}}", "", "one pair of braces"), (hashed + "{secret}{?{/id}", "", "never closed"),
            (hashed + "{secret}{/id | php}", "", "php does not go with"), (hashed + "{secret}{query}", "", "query takes one name"),
            (hashed + "{secret}{form}", "", "need body = form"), (hashed + "{secret}{json}", "body = form", "needs body = json"),
            (hashed + "{secret}{form}\nform_fields = x_*", "body = form", "/id is not covered"),
            (hashed + "{secret}{/id}\nsigned = {secret}{/other}", "", "/id is not covered"),
            (hashed + "{secret}{/id}\n[answer]\nbody = OK{/other}", "", "/other is not covered"),
            (hashed + "{secret}{body}", "", "cannot cover {body}"), (in_header + "signed = {url}", "", "covers nothing of the body"),
            (in_header.replace("hmac", "token") + "signed = {body}", "", "a token signs nothing"),
            (in_header + "signed = {id}{body}", "", "if, and only if"), (in_header + "window = 5m", "", "no timestamp is signed"),
            (in_header + "only_with = X-Version", "", "a colon and a pattern"), (in_header + "timestamp_field = at", "", "starts with /"),
            (hashed.replace("hash", "certificate") + "{secret}{/id}", "", "come in headers"),
            (in_header + "signed = {body | crc32}", "", "anyone can match a crc32"),
            (in_header.replace("hmac", "certificate"), "", "other customers"),
            (in_header.replace("hmac", "certificate") + "signed = {secret}{body}", "", "set all or none"),
            (in_header + "certificate_url = https://acme.example", "", "ends in /"),
            (in_header, "body = form\nquery = account", "account is not covered"),
            (in_header + "[signature old]\nscheme = token\nheader = Y", "", "/id is not covered"),
            (in_header + "[signature new]\nscheme = ed25519\nheader = Y", "", "same kind of key")):
        (shop.dir / "own.ini").write_text(f'[provider]\nformat = 1\nname = own\n{sections}\n[event]\nid = /id\ntype = "paid"\n{event}\n')
        printed = shop.cli("verify", "own", expect=2)
        assert complaint in printed, (sections, printed)
