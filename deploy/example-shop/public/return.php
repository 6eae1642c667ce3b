<?php
// Where the buyer comes back to. Coming here proves nothing, so the page only shows what paidonce knows.
declare(strict_types=1);
require __DIR__ . '/../shop.php';

$id = filter_input(INPUT_COOKIE, 'order') ?: answer(404, 'You have no order.');
$order = orders_request('GET', '?id=' . rawurlencode($id));
if (($order['state'] ?? null) === 'paid') {
    answer(200, "Thank you. We have received {$order['paid']} {$order['currency']}.");
}
if (($order['state'] ?? null) === 'refunded') {
    answer(200, "We have refunded {$order['refunded']} {$order['currency']}.");
}
header('Refresh: 3');
answer(200, 'We are waiting for your payment to be confirmed.');
