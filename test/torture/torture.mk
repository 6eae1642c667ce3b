# make torture; with UPGRADE=yes, the first half runs on the first release

EVENTS ?= 100000
KILLS ?= 500
SEED ?= 1

.PHONY: torture
torture:
	@deploy/debian-packages build python3-psycopg python3-pytest postgresql lighttpd git
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@PAIDONCE_BUILD=$(BUILD) test/torture/run $(EVENTS) $(KILLS) $(SEED) $(if $(UPGRADE),upgrade)
