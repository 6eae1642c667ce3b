# make run, make demo

.PHONY: run demo
run demo:
	@deploy/debian-packages build postgresql lighttpd curl openssl
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@exec deploy/quickstart/run $@ $(BUILD)
