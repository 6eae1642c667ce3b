EMBEDDED += report_queries report_templates
report_queries := $(sort $(wildcard lib/report/queries/*.sql))
report_templates := $(sort $(wildcard lib/report/templates/*.txt))
