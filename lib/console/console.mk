PROGRAMS += $(BUILD)/paidonce-console.fcgi
$(BUILD)/paidonce-console.fcgi: $(BUILD)/objects/fcgi/console.o

EMBEDDED += console_templates
console_templates := $(sort $(wildcard lib/console/templates/*))
