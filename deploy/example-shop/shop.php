<?php
// What the pages in public/ share. This folder, with its secrets, stays outside the document root.
declare(strict_types=1);

const PAIDONCE_ORDERS = 'https://shop.example/hooks/orders';
const DATABASE = 'mysql:host=localhost;dbname=shop;charset=utf8mb4';

function secret(string $file): string
{
    return trim(file_get_contents(__DIR__ . "/$file"));
}

function database(): PDO
{
    return new PDO(DATABASE, 'shop', secret('database.password'));
}

function query(PDO $db, string $sql, string ...$values): PDOStatement
{
    $statement = $db->prepare($sql);
    $statement->execute($values);
    return $statement;
}

function answer(int $status, string $text): never
{
    http_response_code($status);
    header('Content-Type: text/plain; charset=utf-8');
    exit("$text\n");
}

// Asks paidonce. Returns the order, or null unless the answer was 200.
function orders_request(string $method, string $query, string $body = ''): ?array
{
    $answer = @file_get_contents(PAIDONCE_ORDERS . $query, context: stream_context_create(['http' => [
        'method' => $method,
        'header' => ['Authorization: Bearer ' . secret('api.token'), 'Content-Type: application/json'],
        'content' => $body,
        'timeout' => 5,
        'follow_location' => false,
    ]]));
    return $answer === false ? null : json_decode($answer, true);
}

// Whether this request's body was signed by paidonce within five minutes (Standard Webhooks).
function is_signed(string $body): bool
{
    $id = $_SERVER['HTTP_WEBHOOK_ID'] ?? '';
    $time = $_SERVER['HTTP_WEBHOOK_TIMESTAMP'] ?? '';
    $key = base64_decode(substr(secret('handler.secret'), strlen('whsec_')));
    $wanted = 'v1,' . base64_encode(hash_hmac('sha256', "$id.$time.$body", $key, true));
    $given = explode(' ', $_SERVER['HTTP_WEBHOOK_SIGNATURE'] ?? '');
    return abs(time() - (int) $time) <= 300 && array_filter($given, fn (string $one): bool => hash_equals($wanted, $one));
}
