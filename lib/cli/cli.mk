EMBEDDED += lighttpd_settings
lighttpd_settings := $(sort $(wildcard lib/cli/lighttpd/*.conf))
