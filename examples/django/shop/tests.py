import os
import subprocess
from urllib.parse import urlsplit

from django.db import connection
from django.test import TransactionTestCase

from shop.models import Order, Shipment


def run(*command: str) -> None:
    """Runs a program with the tests' configuration, and the database that Django has made for them."""
    url = urlsplit(os.environ["DATABASE_URL"])
    test_url = f"{url.scheme}://{url.netloc}/{connection.settings_dict['NAME']}?{url.query}"
    env = {**os.environ, "DATABASE_URL": test_url, "PAIDONCE_CONFIG": "paidonce.test.ini"}
    subprocess.run(command, env=env, stdout=subprocess.DEVNULL, check=True)


class PaymentTest(TransactionTestCase):
    """A TestCase would keep the order in a transaction, where paidonce cannot see it."""
    reset_sequences = True

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        run("paidonce", "migrate")

    def setUp(self) -> None:
        run("paidonce", "reset", "--yes")
        self.assertEqual(self.client.post("/checkout").status_code, 303)
        self.order = Order.objects.get()

    def play(self, story: str) -> None:
        run("paidonce", "send", "stripe", "--direct", "--story", story, "--id", "pi_1", "--order", str(self.order.pk), "--amount", "49.90")
        run("paidonce-outbox")
        self.order.refresh_from_db()

    def test_paid_order_is_shipped_once(self) -> None:
        self.play("paid")
        self.play("paid")
        self.assertEqual((self.order.status, Shipment.objects.count()), ("paid", 1))

    def test_order_that_is_refunded_at_once_is_not_shipped(self) -> None:
        self.play("refunded")
        self.assertEqual((self.order.status, Shipment.objects.count()), ("refunded", 0))
