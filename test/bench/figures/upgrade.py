"""Upgrading from the first release with a million payments, under its responders and its poller"""
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from bench import load, pool
from bench.stage import HERE, say
from release import first_release
from rig import BUILD
from senders import qvard

SENDERS, PAUSE_S = 8, 0.04


def measure(stage):
    shop = stage.shop(build=first_release())
    shop.sql((HERE / "million.sql").read_text(), timeout=900)
    load.add_orders(pool.serve(shop), 200000)
    stage.settle()
    old_poller = shop.spawn(shop.build / "paidonce-outbox", "--follow")
    answers, numbers, stop = [], itertools.count(1000000), threading.Event()

    def send():
        while not stop.wait(PAUSE_S):
            began = time.monotonic()
            answers.append((shop.status(qvard(f"o{next(numbers)}")), began, time.monotonic()))

    with ThreadPoolExecutor(SENDERS) as senders:
        sending = [senders.submit(send) for _ in range(SENDERS)]
        time.sleep(3)
        began = time.monotonic()
        status = shop.spawn(BUILD / "paidonce", "migrate").wait()
        took = time.monotonic() - began
        time.sleep(3)
        stop.set()
    assert status == 0 and not any(sender.result() for sender in sending), shop.log()[-2000:]
    old_poller.terminate()
    old_poller.wait()
    shop.build = BUILD
    shop.run("paidonce-outbox", expect=0)
    assert shop.count("ledger") == shop.count("settlements") == 1000000 + len(answers), "a request was lost"
    assert shop.spawn(BUILD / "paidonce", "audit").wait() == 0, shop.log()[-2000:]

    refused = [answer for answer in answers if answer[0] != 200]
    say("seconds for migrate", f"{took:.0f}")
    say("requests, and those answered 503", f"{len(answers)}, {len(refused)}")
    say("seconds from the first such request to the last such answer",
        f"{refused[-1][2] - min(sent for _, sent, _ in refused) if refused else 0:.1f}", "under 5")
    say("seconds of the slowest answer", f"{max(ended - sent for _, sent, ended in answers):.1f}")
