bin_unit_tests_SOURCES += \
	test/unit/delay_queue.c test/unit/extents.c test/unit/handles.c test/unit/memory_limits.c \
	test/unit/pe_set.c test/unit/settings.c test/unit/translation.c
