<?php
// Makes an order, tells paidonce what it costs, and only then sends the buyer to pay.
declare(strict_types=1);
require __DIR__ . '/../shop.php';

$db = database();
$product = query($db, 'SELECT * FROM products WHERE id = ?', (string) filter_input(INPUT_POST, 'product'))->fetch()
    ?: answer(404, 'There is no such product.');
$id = bin2hex(random_bytes(16));
query($db, 'INSERT INTO orders (id, product_id) VALUES (?, ?)', $id, $product['id']);
orders_request('PUT', '', json_encode(['id' => $id, 'amount' => $product['price'], 'currency' => $product['currency']]))
    ?? answer(503, 'We cannot take orders just now. Please try again.');

setcookie('order', $id, ['httponly' => true, 'samesite' => 'Lax']);
header("Location: {$product['payment_link']}?client_reference_id=$id", true, 303);
