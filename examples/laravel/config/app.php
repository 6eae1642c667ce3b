<?php

return [
    'name' => 'Shop',
    'env' => env('APP_ENV', 'local'),
    'url' => 'http://localhost',
    'timezone' => 'UTC',
    'locale' => 'en',
    'payment_link' => env('PAYMENT_LINK', 'https://buy.stripe.com/test_example'),
    'providers' => [
        Illuminate\Cache\CacheServiceProvider::class,
        Illuminate\Database\DatabaseServiceProvider::class,
        Illuminate\Filesystem\FilesystemServiceProvider::class,
        Illuminate\Foundation\Providers\ConsoleSupportServiceProvider::class,
        Illuminate\Queue\QueueServiceProvider::class,
        Illuminate\Translation\TranslationServiceProvider::class,
        Illuminate\View\ViewServiceProvider::class,
        App\Providers\RouteServiceProvider::class,
    ],
];
