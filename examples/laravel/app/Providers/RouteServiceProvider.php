<?php

namespace App\Providers;

use App\Http\Controllers\CheckoutController;
use Illuminate\Foundation\Support\Providers\RouteServiceProvider as ServiceProvider;
use Illuminate\Support\Facades\Route;

class RouteServiceProvider extends ServiceProvider
{
    public function map(): void
    {
        Route::post('checkout', CheckoutController::class);
    }
}
