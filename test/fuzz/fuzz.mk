# make fuzz

FUZZ_SECONDS ?= 600
FUZZERS ?= $(sort $(basename $(notdir $(wildcard test/fuzz/*.c))))
FUZZ_PACKAGES := build clang libclang-rt-dev python3
TEST_PACKAGES += $(FUZZ_PACKAGES)

.PHONY: fuzz fuzz-programs
fuzz:
	@deploy/debian-packages $(FUZZ_PACKAGES)
	@$(MAKE) --no-print-directory -j$(JOBS) fuzz-programs
	@printf '%s\n' $(FUZZERS) | xargs -n1 -P$(JOBS) test/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) 0

fuzz-programs:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=clang WARNINGS= CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' \
	    $(FUZZERS:%=$(BUILD)/fuzz/targets/%)

$(BUILD)/targets/%: $(BUILD)/objects/test/fuzz/%.o $(BUILD)/libpaidonce.a
	@mkdir -p $(@D)
	@$(LINK) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)
