<?php
// With Composer, vendor/autoload.php takes the place of this file.

require_once 'Illuminate/autoload.php';

spl_autoload_register(function (string $class): void {
    $file = __DIR__ . '/../' . lcfirst(strtr($class, '\\', '/')) . '.php';
    if (str_starts_with($class, 'App\\') && is_file($file)) {
        require $file;
    }
});
