from decimal import Decimal

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.views.decorators.http import require_POST

from shop.models import Order


@require_POST
def checkout(request: HttpRequest) -> HttpResponse:
    """Stripe repeats client_reference_id in its webhook, which is how paidonce finds the order."""
    order = Order.objects.create(total=Decimal("49.90"), currency="EUR")
    return HttpResponseRedirect(f"{settings.PAYMENT_LINK}?client_reference_id={order.pk}", status=303)
