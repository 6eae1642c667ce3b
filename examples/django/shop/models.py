from django.db import models


class Order(models.Model):
    """paidonce sets status and paid_at. To change another field, use save(update_fields=...), which leaves those alone."""

    class Status(models.TextChoices):
        PENDING = "pending"
        PAID = "paid"
        CANCELLED = "cancelled"
        REFUNDED = "refunded"

    status = models.CharField(max_length=16, choices=Status.choices, default=Status.PENDING)
    total = models.DecimalField(max_digits=10, decimal_places=2)
    currency = models.CharField(max_length=3)
    paid_at = models.DateTimeField(null=True)


class Shipment(models.Model):
    order = models.ForeignKey(Order, on_delete=models.PROTECT)
    job_id = models.TextField(unique=True)
