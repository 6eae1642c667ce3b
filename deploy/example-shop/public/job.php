<?php
// The url handler. The job's id is stored in the transaction that acts on it, so a repeat does nothing.
// An exception is answered 500, and paidonce calls again.
declare(strict_types=1);
require __DIR__ . '/../shop.php';

http_response_code(500);
$body = file_get_contents('php://input');
if (!is_signed($body)) {
    answer(401, 'Not signed by paidonce.');
}
$job = json_decode($body, true, flags: JSON_THROW_ON_ERROR);

$db = database();
$db->beginTransaction();
$order = query($db, 'SELECT * FROM orders WHERE id = ? FOR UPDATE', $job['order_id'])->fetch()
    ?: answer(404, 'There is no such order.');
if (query($db, 'INSERT IGNORE INTO done_jobs VALUES (?)', $job['id'])->rowCount() === 0) {
    answer(200, 'Done before.');
}
if ($job['topic'] === 'order.paid') {
    query($db, "UPDATE orders SET state = 'paid', payment_id = ? WHERE id = ?", $job['payment_id'], $order['id']);
    query($db, 'UPDATE products SET stock = stock - 1 WHERE id = ?', $order['product_id']);
} elseif ($job['topic'] === 'order.refunded') {
    query($db, "UPDATE orders SET state = 'refunded' WHERE id = ?", $order['id']);
}
$db->commit();
answer(200, 'Done.');
