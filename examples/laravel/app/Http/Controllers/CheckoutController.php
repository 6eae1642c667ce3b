<?php

namespace App\Http\Controllers;

use App\Models\Order;
use Illuminate\Http\RedirectResponse;
use Illuminate\Support\Facades\DB;

class CheckoutController
{
    /** Stripe repeats client_reference_id in its webhook, which is how paidonce finds the order. */
    public function __invoke(): RedirectResponse
    {
        $order = DB::transaction(function (): Order {
            $order = Order::create();
            $order->items()->create(['name' => 'Mug', 'quantity' => 2, 'unit_price' => '24.95']);

            return $order;
        });

        return redirect()->away(config('app.payment_link') . "?client_reference_id=$order->id", 303);
    }
}
