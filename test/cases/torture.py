"""A short fault campaign, and two wrong builds that it must catch."""
import shutil
import subprocess

from rig import ENV, RELEASE_BUILD, ROOT, same
from torture.campaign import campaign


def mutant(shop, *changes):
    tree = shop.dir / "mutant"
    for folder in ("fcgi", "lib", "migrations", "providers"):
        shutil.copytree(ROOT / folder, tree / folder)
    for folder in ("objects", "generated"):
        shutil.copytree(RELEASE_BUILD / folder, tree / "build" / folder)
    shutil.copy(ROOT / "GNUmakefile", tree)
    for path, old, new in changes:
        text = (tree / path).read_text()
        same(text.count(old), 1, f"places to change in {path}")
        (tree / path).write_text(text.replace(old, new))
    subprocess.run(["make", "-sC", tree], env={"PATH": ENV["PATH"]}, check=True, capture_output=True)
    return tree / "build"


def test_every_promise_holds(shop):
    counts, violations = campaign(shop, events=3000, kills=30, seed=1)
    same(violations, [], "violations")
    assert counts["orders paid in parts"] > 30 and counts["subscriptions"] > 10, counts
    assert counts["requests answered 503"] and counts["connections cut between commit and answer"] and counts["requests abandoned"], counts
    assert counts["orders held for a chargeback"] and counts["orders watched that disagree"] and counts["spends"] > counts["spends granted"] > 50, counts
    assert counts["healthy orders shipped meanwhile"] > 50 and counts["notices answered 200"] > 100, counts


def test_build_that_answers_before_the_commit_is_caught(shop):
    early = r'''exchange_write(exchange, span_of("Status: 200 OK\r\nContent-Length: 2\r\n\r\n{}"));
                FCGX_FFlush(exchange->fastcgi->out);
                clock_sleep_ms(10); /* so that a kill is sure to fall between the answer and the commit */
                return intake_deliver('''
    violations = campaign(shop, 1000, 20, 1, mutant(shop, ("lib/http/responder.c", "return intake_deliver(", early)))[1]
    assert any(violation.startswith("answered 200 but not stored") for violation in violations), violations[:5]


def test_build_that_forgets_what_it_has_booked_is_caught(shop):
    build = mutant(shop, ("migrations/0003_ledger.sql", "UNIQUE (subject, scope, operation)", "UNIQUE (subject, scope, operation, event_id)"),
                   ("migrations/functions/payments/ordinary.sql", "AND NOT paidonce.watch_only()", "AND false"),
                   ("migrations/functions/payments/ledger.sql", "AND account IS NULL);", "AND false);"),
                   ("migrations/functions/payments/ledger.sql", "24), p_number)", "24), random())"))
    violations = campaign(shop, 300, 3, 1, build)[1]
    assert any(violation.startswith("not booked once") for violation in violations), violations[:5]
