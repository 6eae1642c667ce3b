import json
import sys

from django.core.management.base import BaseCommand
from django.db import transaction

from shop.models import Shipment


class Command(BaseCommand):
    help = "Ships the order of the paidonce job on standard input."

    @transaction.atomic
    def handle(self, *args: str, **options: object) -> None:
        """A job may run again, so its id is stored with its work. After an exception, paidonce retries."""
        job = json.load(sys.stdin)
        shipment, is_new = Shipment.objects.get_or_create(job_id=job["id"], defaults={"order_id": job["order_id"]})
        if is_new:
            # Move the stock and queue the receipt here, in this transaction.
            self.stdout.write(f"Order {shipment.order_id} is ready to ship.")
