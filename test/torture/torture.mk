# make torture

EVENTS ?= 200000
KILLS ?= 1000
SEED ?= 1

.PHONY: torture
torture:
	@deploy/debian-packages build python3-psycopg postgresql lighttpd
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@PAIDONCE_BUILD=$(BUILD) test/torture/run $(EVENTS) $(KILLS) $(SEED)
