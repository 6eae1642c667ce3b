<?php

use App\Models\Order;
use Illuminate\Contracts\Console\Kernel;
use Illuminate\Foundation\Application;
use Illuminate\Foundation\Testing\TestCase;
use Symfony\Component\Process\Process;

/** RefreshDatabase would keep the order in a transaction, where paidonce cannot see it. */
class PaymentTest extends TestCase
{
    private Order $order;

    public static function setUpBeforeClass(): void
    {
        // paidonce checks its mapping against the tables, so those come first.
        self::runProgram(PHP_BINARY, 'artisan', 'migrate:fresh');
        self::runProgram('paidonce', 'migrate');
    }

    public function createApplication(): Application
    {
        $app = require __DIR__ . '/../bootstrap/app.php';
        $app->make(Kernel::class)->bootstrap();

        return $app;
    }

    protected function setUp(): void
    {
        parent::setUp();
        Order::truncate();
        self::runProgram('paidonce', 'reset', '--yes');
        $this->post('/checkout')->assertStatus(303);
        $this->order = Order::sole();
    }

    public function testPaidOrderIsShippedOnce(): void
    {
        $this->play('paid');
        $this->play('paid');
        $this->assertNotNull($this->order->paid_at);
        $this->assertDatabaseCount('shipments', 1);
    }

    public function testOrderThatIsRefundedAtOnceIsNotShipped(): void
    {
        $this->play('refunded');
        $this->assertNotNull($this->order->refunded_at);
        $this->assertDatabaseCount('shipments', 0);
    }

    private function play(string $story): void
    {
        self::runProgram('paidonce', 'send', 'stripe', '--direct', '--story', $story, '--id', 'pi_1', '--order', "{$this->order->id}", '--amount', '49.90');
        self::runProgram('paidonce-outbox');
        $this->order->refresh();
    }

    private static function runProgram(string ...$command): void
    {
        (new Process($command, dirname(__DIR__)))->mustRun();
    }
}
