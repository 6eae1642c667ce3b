from django.db import migrations, models

STATUSES = [("pending", "Pending"), ("paid", "Paid"), ("cancelled", "Cancelled"), ("refunded", "Refunded")]


class Migration(migrations.Migration):
    initial = True
    operations = [
        migrations.CreateModel("Order", [
            ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
            ("status", models.CharField(max_length=16, choices=STATUSES, default="pending")),
            ("total", models.DecimalField(max_digits=10, decimal_places=2)),
            ("currency", models.CharField(max_length=3)),
            ("paid_at", models.DateTimeField(null=True)),
        ]),
        migrations.CreateModel("Shipment", [
            ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
            ("order", models.ForeignKey("shop.Order", on_delete=models.PROTECT)),
            ("job_id", models.TextField(unique=True)),
        ]),
    ]
