-- The example shop's tables, for MariaDB or MySQL.
CREATE TABLE products (
    id varchar(40) PRIMARY KEY,
    price decimal(10,2) NOT NULL,
    currency char(3) NOT NULL,
    stock integer NOT NULL,
    payment_link varchar(200) NOT NULL
) ENGINE = InnoDB;

CREATE TABLE orders (
    id varchar(32) PRIMARY KEY,
    product_id varchar(40) NOT NULL REFERENCES products (id),
    state enum('pending', 'paid', 'refunded') NOT NULL DEFAULT 'pending',
    payment_id varchar(255)
) ENGINE = InnoDB;

-- The jobs that have been done, since paidonce may hand one over twice.
CREATE TABLE done_jobs (id varchar(64) PRIMARY KEY) ENGINE = InnoDB;

INSERT INTO products VALUES ('mug', 49.90, 'EUR', 10, 'https://buy.stripe.com/your-link');
