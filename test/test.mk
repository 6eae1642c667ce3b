# make test, make coverage, make lint

SANITIZED := $(BUILD)/sanitized
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_TESTS := $(patsubst test/unit/%.c,$(BUILD)/unit/%,$(sort $(wildcard test/unit/*.c)))

# Other .mk files add the Debian packages that their tests need.
TEST_PACKAGES += build libcmocka-dev python3-pytest python3-pytest-xdist python3-psycopg postgresql lighttpd spawn-fcgi curl openssl \
                 php-cli php-pgsql prometheus faketime chromium chromium-driver hledger
# The earlier releases, which the upgrade cases build, need this one.
TEST_PACKAGES += libinih-dev
LINT_PACKAGES += build libcmocka-dev clang-format clang-tidy shellcheck flake8

# What only some groups need is made only if they are to run.
wanted = $(if $(CASES),$(filter $(1) $(1).%,$(CASES)),all)
TEST_INPUTS = $(BUILD)/paidonce.1 $(if $(call wanted,packages),deb dropin) $(if $(call wanted,fuzzing),fuzz-programs)

# pytest-3 runs under Debian's Python, which has the packages above, whichever python3 comes first in $PATH.
PYTEST ?= pytest-3
# A case spends about half its time waiting.
TEST_JOBS ?= $(shell echo $$((2 * $(JOBS))))
case_path = test/cases/$(basename $(1)).py$(subst .,::test_,$(suffix $(1)))
RUN_CASES = PAIDONCE_RELEASE_BUILD=$(BUILD) $(PYTEST) -n $(TEST_JOBS) --durations=10 $(or $(foreach case,$(CASES),$(call case_path,$(case))),test/cases)

.PHONY: test coverage test-programs unit-tests lint lint-format lint-tidy lint-types lint-layers lint-cases lint-scripts format

# CASES picks groups or single cases, as in: make test CASES='core lifecycle.full_refund_is_final'
test:
	@deploy/debian-packages $(TEST_PACKAGES)
	@$(MAKE) --no-print-directory -j$(JOBS) test-programs
	@$(MAKE) --no-print-directory -j$(JOBS) $(TEST_INPUTS)
	@PAIDONCE_BUILD=$(SANITIZED) $(RUN_CASES)

# Runs the same cases against a build that counts lines. A process that a case kills is not counted.
COUNTED := $(BUILD)/coverage
coverage:
	@deploy/debian-packages $(TEST_PACKAGES) gcovr
	@$(MAKE) --no-print-directory -j$(JOBS) all $(TEST_INPUTS)
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=$(COUNTED) CFLAGS='-O0 -g --coverage' all unit-tests
	@find $(COUNTED) -name '*.gcda' -delete
	@PAIDONCE_BUILD=$(COUNTED) GCOV_ERROR_FILE=/dev/null $(RUN_CASES); status=$$?; \
	    gcovr --filter lib/ --filter fcgi/ --txt $(COUNTED)/lines.txt --html-details $(COUNTED)/index.html --print-summary $(COUNTED) && \
	    echo 'The lines that no case reached are in $(COUNTED)/lines.txt and index.html.' && exit $$status

test-programs: all
	@$(MAKE) --no-print-directory BUILD=$(SANITIZED) CFLAGS='$(SANITIZE)' all unit-tests

unit-tests: $(UNIT_TESTS)

$(BUILD)/unit/%: $(BUILD)/objects/test/unit/%.o $(BUILD)/libpaidonce.a
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(LDLIBS) -lcmocka

C_FILES = $(shell find fcgi lib test deploy -name '*.[ch]' | sort)
SCRIPTS = $(shell grep -rIlE '^\#!.*\b$(1)$$' .ci deploy lib test)

lint:
	@deploy/debian-packages $(LINT_PACKAGES)
	@$(MAKE) --no-print-directory -j$(JOBS) lint-format lint-layers lint-cases lint-scripts lint-types lint-tidy $(LINT_TARGETS)
	@echo 'Lint is clean.'

format:
	@clang-format -i $(C_FILES)

lint-format:
	@clang-format --dry-run -Werror $(C_FILES)

lint-layers:
	@test/check-layers
	@test/check-sql

lint-cases:
	@! grep -nE '^\s*(from|import) +(cases\b|\.)' test/cases/*.py || { echo 'What case files share belongs in test/rig/.'; exit 1; }
	@! grep -nP '^def (?!test_|_)\w+\(shop\):' test/cases/*.py || { echo 'Begin the name of a case with test_, and that of a step with _.'; exit 1; }

lint-scripts:
	@shellcheck $(call SCRIPTS,(ba)?sh)
	@flake8 $(shell find deploy test -name '*.py') $(call SCRIPTS,python3)

# From an archive the linker takes the first of two equal names without a word, so all is linked once.
lint-types:
	@$(MAKE) -s BUILD=$(BUILD)/strict CFLAGS='$(CFLAGS) -Werror' all
	@$(LD) -r --whole-archive -o $(BUILD)/strict/whole.o $(BUILD)/strict/libpaidonce.a

# One file at a time: given several, clang-tidy 14 reports va_list errors that are not there.
lint-tidy: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))
$(BUILD)/tidy/%.ok: %.c .clang-tidy | $(BUILD)/generated/commands.inc
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LANGUAGE) -Itest > $@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@
