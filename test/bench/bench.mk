# make bench; FIGURES picks some, as in: make bench FIGURES='receiving outbox'

.PHONY: bench
bench: dropin
	@deploy/debian-packages python3-psycopg postgresql lighttpd wrk php-fpm php-cgi php-pgsql \
	    python3-fastapi python3-asyncpg python3-uvicorn python3-uvloop python3-httptools time valgrind
	@PAIDONCE_BUILD=$(BUILD) test/bench/run $(FIGURES)
