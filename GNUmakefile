# Targets are described in README.md and CONTRIBUTING.md.

BUILD ?= build
JOBS ?= $(shell nproc)
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2
WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2 -Wvla -Wwrite-strings \
            -Wstrict-prototypes -Wmissing-prototypes
# _DEFAULT_SOURCE adds timegm and flock to POSIX.
LANGUAGE = -std=c11 -D_POSIX_C_SOURCE=200809L -D_DEFAULT_SOURCE -Ilib -I$(BUILD)/generated \
           -isystem /usr/include/postgresql -DSCHEMA_REVISION='"$(file < migrations/functions/REVISION)"'
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) -fPIE -fstack-protector-strong -fstack-clash-protection $(CPPFLAGS) $(CFLAGS)
# --as-needed keeps libcurl and libcsv out of the responder.
LINK = $(CC) $(CFLAGS) -pie -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS)
LDLIBS ?= -lfcgi -lpq -lcrypto -ljson-c -lcurl -lcsv

SOURCES := $(sort $(wildcard lib/*/*.c lib/*/*/*.c))
COMMANDS := $(sort $(basename $(notdir $(wildcard lib/cli/commands/*.c))))
PROGRAMS := $(BUILD)/paidonce $(BUILD)/paidonce.fcgi $(BUILD)/paidonce-outbox

.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:
.PHONY: all clean FORCE
all: $$(PROGRAMS)

# Each name in EMBEDDED becomes an array of the files that the variable of that name lists.
EMBEDDED := sql_bootstrap sql_history sql_current sql_survey
sql_bootstrap := migrations/bootstrap.sql
sql_survey := $(sort $(wildcard migrations/survey/*.sql)) migrations/functions/orders/mapping.sql
sql_history := $(sort $(wildcard migrations/[0-9]*.sql))
sql_current := $(sort $(wildcard migrations/functions/*/*.sql migrations/views/*.sql))

# Whatever has targets of its own keeps them beside itself.
include $(sort $(wildcard lib/*/*.mk deploy/*.mk deploy/*/*.mk examples/*.mk test/*.mk test/*/*.mk))

$(BUILD)/paidonce: $(BUILD)/objects/fcgi/paidonce.o
$(BUILD)/paidonce.fcgi: $(BUILD)/objects/fcgi/responder.o
$(BUILD)/paidonce-outbox: $(BUILD)/objects/fcgi/outbox.o
$(PROGRAMS): $(BUILD)/libpaidonce.a
	@echo "  LINK  $@"
	@$(LINK) -o $@ $(filter %.o,$^) $(BUILD)/libpaidonce.a $(LDLIBS)

OBJECTS := $(SOURCES:%.c=$(BUILD)/objects/%.o) $(EMBEDDED:%=$(BUILD)/generated/%.o)
$(BUILD)/libpaidonce.a: $(OBJECTS) $(BUILD)/generated/OBJECTS.list
	@rm -f $@
	@$(AR) qcs $@ $(OBJECTS)

$(BUILD)/objects/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE) -MMD -MP -c -o $@ $<
$(BUILD)/objects/lib/cli/command.o: $(BUILD)/generated/commands.inc
$(BUILD)/objects/lib/store/schema.o: migrations/functions/REVISION
-include $(wildcard $(BUILD)/objects/*/*.d $(BUILD)/objects/*/*/*.d $(BUILD)/objects/*/*/*/*.d)

# Changes only when the variable of its name does, so that a removed file is noticed too.
$(BUILD)/generated/%.list: FORCE
	@mkdir -p $(@D)
	@echo '$($*)' | cmp -s - $@ || echo '$($*)' > $@

$(BUILD)/generated/commands.inc: $(BUILD)/generated/COMMANDS.list
	@echo '#define EACH_COMMAND(X) ${COMMANDS:%=X(%)}' > $@

$(EMBEDDED:%=$(BUILD)/generated/%.o): $(BUILD)/generated/%.o: $(BUILD)/generated/%.list $$($$*) lib/base/embed.sh
	@echo "  EMBED  $*"
	@lib/base/embed.sh $* $($*) | $(COMPILE) -x c -c -o $@ -

clean:
	rm -rf $(BUILD)
