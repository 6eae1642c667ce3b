<?xml version="1.0" encoding="UTF-8"?>
<phpunit bootstrap="tests/bootstrap.php" cacheResult="false">
    <testsuites>
        <testsuite name="shop">
            <directory>tests</directory>
        </testsuite>
    </testsuites>
</phpunit>
