# What test/cases/examples.py needs, and the examples' share of make lint.

TEST_PACKAGES += python3-django python3-psycopg2 ruby-railties ruby-activerecord ruby-pg php-laravel-framework phpunit
LINT_PACKAGES += flake8 ruby php-cli
LINT_TARGETS += lint-applications

.PHONY: lint-applications
lint-applications:
	@flake8 examples
	@for file in $$(find examples/rails -name '*.r[bu]') examples/rails/Rakefile examples/rails/bin/*; do \
	    said=$$(ruby -wc $$file 2>&1); [ "$$said" = 'Syntax OK' ] || { echo "$$said"; exit 1; }; done
	@for file in $$(find examples/laravel -name '*.php') examples/laravel/artisan; do php -d display_errors=stderr -l $$file >/dev/null || exit; done
