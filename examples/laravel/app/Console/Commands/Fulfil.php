<?php

namespace App\Console\Commands;

use Illuminate\Console\Command;
use Illuminate\Support\Facades\DB;

class Fulfil extends Command
{
    protected $signature = 'fulfil';
    protected $description = 'Ship the order of the paidonce job on standard input';

    /** A job may run again, so its id is stored with its work. After an exception, paidonce retries. */
    public function handle(): int
    {
        $job = json_decode(stream_get_contents(STDIN), true, flags: JSON_THROW_ON_ERROR);
        DB::transaction(function () use ($job): void {
            if (DB::table('shipments')->insertOrIgnore(['job_id' => $job['id'], 'order_id' => $job['order_id']]) === 1) {
                // Move the stock and queue the receipt here, in this transaction.
                $this->line("Order {$job['order_id']} is ready to ship.");
            }
        });

        return self::SUCCESS;
    }
}
