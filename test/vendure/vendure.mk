# make test-vendure. It needs Node.js 20 or later with npm, and is no part of `make test`.

VENDURE := $(BUILD)/vendure

.PHONY: test-vendure
test-vendure:
	@deploy/debian-packages build python3-pytest python3-pytest-xdist python3-psycopg postgresql lighttpd
	@$(MAKE) --no-print-directory -j$(JOBS) all $(VENDURE)/installed
	@PAIDONCE_BUILD=$(BUILD) NODE_PATH=$(abspath $(VENDURE))/node_modules $(PYTEST) test/vendure/checkouts.py

$(VENDURE)/installed: test/vendure/package.json
	@mkdir -p $(@D)
	@cp $< $(@D)
	@cd $(@D) && npm install --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@
