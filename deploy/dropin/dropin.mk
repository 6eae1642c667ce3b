# make dropin

DROPIN := $(BUILD)/dropin
DROPIN_PACKAGES := build postgresql-server-dev-15
TEST_PACKAGES += $(DROPIN_PACKAGES)

.PHONY: dropin dropin-programs
dropin:
	@deploy/debian-packages $(DROPIN_PACKAGES)
	@$(MAKE) --no-print-directory -j$(JOBS) dropin-programs
	@deploy/dropin/assemble $(BUILD) $(VERSION)

dropin-programs: all $(DROPIN)/paidonce.fcgi $(DROPIN)/paidonce-console.fcgi $(DROPIN)/launcher

# What a web server starts for each request is static, and so loads no library. The linker warns
# about look-ups of names and users, which glibc does by itself from files and DNS.
STATIC_LIBS = -lfcgi -lpq -L$(shell pg_config --pkglibdir) -lpgcommon_shlib -lpgport_shlib -lssl -lcrypto -ljson-c -linih
STATIC_LINK = @echo "  LINK  $@"; mkdir -p $(@D); \
              $(CC) $(CFLAGS) -static-pie -s -Wl,-z,relro,-z,now,--gc-sections -o $@ $^ $(1) 2> $@.log || { cat $@.log; exit 1; }
$(DROPIN)/paidonce.fcgi: $(BUILD)/objects/fcgi/responder.o $(BUILD)/objects/deploy/dropin/absent.o $(BUILD)/libpaidonce.a
	$(call STATIC_LINK,$(STATIC_LIBS))
$(DROPIN)/paidonce-console.fcgi: $(BUILD)/objects/fcgi/console.o $(BUILD)/objects/deploy/dropin/absent.o $(BUILD)/libpaidonce.a
	$(call STATIC_LINK,$(STATIC_LIBS))
$(DROPIN)/launcher: $(BUILD)/objects/deploy/dropin/launcher.o
	$(call STATIC_LINK)
