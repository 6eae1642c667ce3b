<?php
// A hand-written receiver in PHP and PDO, on a persistent connection.
$source = basename($_SERVER['REQUEST_URI']);
$signed = $body = file_get_contents('php://input');
if ($source === 'stripe') {
    parse_str(strtr($_SERVER['HTTP_STRIPE_SIGNATURE'], ',', '&'), $items);
    [$signed, $signature] = ["{$items['t']}.$body", $items['v1']];
} else {
    $signature = $_SERVER['HTTP_X_QVARD_SIGNATURE'];
}
if (!hash_equals(hash_hmac('sha256', $signed, getenv(strtoupper($source))), $signature)) {
    http_response_code(400);
    exit;
}
$event = json_decode($body, true);
$order = $source === 'stripe' ? $event['data']['object']['client_reference_id'] ?? null : $event['id'];

$db = new PDO(getenv('DSN'), options: [PDO::ATTR_PERSISTENT => true, PDO::PGSQL_ATTR_DISABLE_PREPARES => true]);
$run = function (string $sql, ...$values) use ($db) {
    $statement = $db->prepare($sql);
    $statement->execute($values);
    return $statement->fetch(PDO::FETCH_NUM);
};
$db->beginTransaction();
$isNew = $run('INSERT INTO events (id, body) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING 1', $event['id'], $body);
$run('INSERT INTO deliveries (event_id, is_new) VALUES (?, ?)', $event['id'], $isNew ? 't' : 'f');
if ($isNew && $order && $paid = $run("UPDATE orders SET state = 'paid' WHERE id = ? AND state <> 'paid' RETURNING total, currency", $order)) {
    $run('INSERT INTO ledger (event_id, order_id, amount, currency) VALUES (?, ?, ?, ?)', $event['id'], $order, ...$paid);
    $run("INSERT INTO outbox (topic, order_id) VALUES ('order.paid', ?)", $order);
}
$db->commit();
echo '{}';
