# make dropin

DROPIN := $(BUILD)/dropin

.PHONY: dropin dropin-programs
dropin:
	@deploy/debian-packages build
	@$(MAKE) --no-print-directory -j$(JOBS) dropin-programs
	@deploy/dropin/assemble $(BUILD) $(VERSION)

dropin-programs: all $(DROPIN)/paidonce.fcgi

# The responder, which a web server may start for each request, is static, and so loads no library.
# The linker warns about look-ups of names and users, which glibc does by itself from files and DNS.
$(DROPIN)/paidonce.fcgi: $(BUILD)/objects/fcgi/responder.o $(BUILD)/objects/deploy/dropin/absent.o $(BUILD)/libpaidonce.a \
                         | $(DROPIN)/libpgcommon_shlib.a
	@echo "  LINK  $@"
	@$(CC) $(CFLAGS) -static-pie -s -Wl,-z,relro,-z,now,--gc-sections -o $@ $^ -lfcgi -lpq -L$(DROPIN) -lpgcommon_shlib \
	    -lpgport_shlib -lssl -lcrypto -ljson-c 2> $@.log || { cat $@.log; exit 1; }

$(DROPIN)/libpgcommon_shlib.a: $(wildcard /usr/lib/*/libpq.a)
	@deploy/dropin/server-libraries $(@D)
