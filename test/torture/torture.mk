# make torture

EVENTS ?= 100000
KILLS ?= 500
SEED ?= 1

.PHONY: torture
torture:
	@deploy/debian-packages build python3-psycopg postgresql lighttpd
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@PAIDONCE_BUILD=$(BUILD) test/torture/run $(EVENTS) $(KILLS) $(SEED)
