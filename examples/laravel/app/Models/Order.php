<?php

namespace App\Models;

use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\Eloquent\Relations\HasMany;
use Illuminate\Database\Eloquent\SoftDeletes;

/** paidonce sets paid_at, refunded_at and payment_reference. No observer runs when it does. */
class Order extends Model
{
    use SoftDeletes;

    protected $casts = ['paid_at' => 'datetime', 'cancelled_at' => 'datetime', 'refunded_at' => 'datetime'];

    public function items(): HasMany
    {
        return $this->hasMany(OrderItem::class);
    }
}
