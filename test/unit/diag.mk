bin_unit_tests_SOURCES += test/unit/json.c
