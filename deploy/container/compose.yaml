# paidonce in test mode, with a PostgreSQL of its own. docs/containers.md says which variables to set.
name: paidonce

services:
  paidonce:
    build:
      context: ../..
      dockerfile: deploy/container/Containerfile
    environment:
      DATABASE_URL: postgresql://shop@postgres/shop
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
      PAIDONCE_MODE: ${PAIDONCE_MODE:-test}
      PAIDONCE_PROVIDER: ${PAIDONCE_PROVIDER-stripe}
      PAIDONCE_SECRET:
      PAIDONCE_API_KEY:
      PAIDONCE_PUBLIC_URL:
      PAIDONCE_API_TOKEN:
      PAIDONCE_CONSOLE_PASSWORD:
      PAIDONCE_CONSOLE_ACTIONS:
      PAIDONCE_HANDLER_URL:
      PAIDONCE_HANDLER_SECRET:
      PAIDONCE_HANDLER_TOPICS:
      PAIDONCE_INI:
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - spool:/var/spool/paidonce
    depends_on:
      postgres:
        condition: service_healthy
    restart: unless-stopped
    # A job under way may take its handler's timeout, which is 60 s by default.
    stop_grace_period: 70s

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: shop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, shop]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  spool:
  database:
