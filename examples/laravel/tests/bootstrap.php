<?php
// The tests have a database of their own: that of DATABASE_URL, with _test after its name. paidonce inherits the variables.

require __DIR__ . '/../bootstrap/autoload.php';

$url = preg_replace('/(?=\?|$)/', '_test', getenv('DATABASE_URL'), 1);
foreach (['APP_ENV' => 'testing', 'DATABASE_URL' => $url, 'PAIDONCE_CONFIG' => 'paidonce.test.ini'] as $name => $value) {
    putenv("$name=$value");
    $_ENV[$name] = $_SERVER[$name] = $value;
}
