# make install, make uninstall, make dist, make deb

VERSION := $(shell sed -n 's/.*PAIDONCE_VERSION "\(.*\)"/\1/p' lib/base/version.h)
PREFIX ?= /usr/local
ROOT = $(DESTDIR)$(PREFIX)
SHIPPED := GNUmakefile README.md CHANGELOG.md CONTRIBUTING.md LICENSE deploy docs examples fcgi lib migrations providers test .ci .clang-format .clang-tidy .flake8 .gitignore

# FOLDER:FILE, for each installed file. The recipes and units name /usr, which becomes PREFIX.
EXECUTABLES = bin:$(BUILD)/paidonce bin:$(BUILD)/paidonce-outbox lib/paidonce:$(BUILD)/paidonce.fcgi \
              lib/paidonce:$(BUILD)/paidonce-console.fcgi lib/paidonce:deploy/servers/pool
EXAMPLE := $(wildcard deploy/example-shop/*.* deploy/example-shop/public/*)
TEXTS = $(addprefix lib/systemd/system:,$(wildcard deploy/systemd/*)) \
        $(addprefix share/paidonce:,$(filter-out %/pool,$(wildcard deploy/servers/*))) \
        $(addprefix share/doc/paidonce:,README.md CHANGELOG.md) $(addprefix share/doc/paidonce/docs:,$(wildcard docs/*.*)) \
        $(addprefix share/doc/paidonce/docs/providers:,$(wildcard docs/providers/*)) \
        $(foreach file,$(EXAMPLE),share/doc/paidonce/$(patsubst deploy/%/,%,$(dir $(file))):$(file)) \
        share/man/man1:$(BUILD)/paidonce.1 share/man/man5:deploy/man/paidonce.ini.5 \
        $(addprefix share/man/man8:,$(wildcard deploy/man/*.8)) share/bash-completion/completions:deploy/completion/paidonce
source_of = $(word 2,$(subst :, ,$(1)))
target_of = '$(ROOT)/$(word 1,$(subst :, ,$(1)))/$(notdir $(call source_of,$(1)))'
define install_as
	@install -D -m $(1) $(call source_of,$(2)) $(call target_of,$(2))
	@$(if $(filter deploy/%,$(call source_of,$(2))),sed -i -E 's|/usr/(bin\|lib)/paidonce|$(PREFIX)/\1/paidonce|g' $(call target_of,$(2)))

endef

.PHONY: install uninstall dist deb lint-manuals lint-example
install: all $(BUILD)/paidonce.1
	$(foreach file,$(EXECUTABLES),$(call install_as,755,$(file)))
	$(foreach file,$(TEXTS),$(call install_as,644,$(file)))
	@echo 'Installed into $(ROOT). Go on with docs/deploy.md.'

# The configuration, the spool and the database stay.
uninstall:
	@rm -f $(foreach file,$(EXECUTABLES) $(TEXTS),$(call target_of,$(file)))
	@for folder in lib/paidonce share/paidonce $(addprefix share/doc/paidonce/,example-shop/public example-shop docs/providers docs) share/doc/paidonce; do rmdir '$(ROOT)'/$$folder 2>/dev/null || true; done

$(BUILD)/paidonce.1: deploy/man/paidonce.1.in deploy/man/commands $(BUILD)/paidonce
	@deploy/man/commands $(BUILD)/paidonce > $@.commands
	@sed -e '/^@COMMANDS@$$/{r $@.commands' -e 'd}' $< > $@

dist:
	@mkdir -p $(BUILD)
	@tar -czf $(BUILD)/paidonce-$(VERSION).tar.gz --sort=name --owner=0 --group=0 --exclude=__pycache__ \
	     --transform='s|^|paidonce-$(VERSION)/|' $(SHIPPED)
	@echo $(BUILD)/paidonce-$(VERSION).tar.gz

deb: dist
	@deploy/debian-packages build debhelper build-essential fakeroot
	@deploy/debian/build $(BUILD) $(VERSION)

TEST_PACKAGES += debhelper build-essential fakeroot lintian git systemd multiwatch nginx-light pgbouncer \
                 apache2 libapache2-mod-fcgid apache2-suexec-custom apache2-utils mariadb-server php-mysql
LINT_PACKAGES += mandoc php-cli
LINT_TARGETS += lint-manuals lint-example
lint-example:
	@for file in $(filter %.php,$(EXAMPLE)); do php -d display_errors=stderr -l $$file >/dev/null || exit; done

lint-manuals: $(BUILD)/paidonce.1
	@mandoc -Tlint -Wwarning $< deploy/man/*.[58]
