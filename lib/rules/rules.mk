EMBEDDED += builtin_providers common_layouts
common_layouts := lib/rules/plain_export.ini

# A built-in provider is providers/NAME/provider.ini, followed by the folder's other files in the order of their names.
PROVIDER_FILES := $(sort $(wildcard providers/*/*.ini))
builtin_providers := $(sort $(patsubst providers/%/provider.ini,$(BUILD)/generated/providers/%.ini,$(wildcard providers/*/provider.ini)))

$(BUILD)/generated/providers/%.ini: providers/%/provider.ini $$(sort $$(wildcard providers/$$*/*.ini)) \
                                    $(BUILD)/generated/PROVIDER_FILES.list
	@mkdir -p $(@D)
	@awk 'FNR == 1 && NR > 1 { print "" } 1' $(filter %.ini,$^) > $@
