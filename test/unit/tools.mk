bin_unit_tests_SOURCES += \
	test/unit/oshrun_hosts.c test/unit/oshrun_options.c test/unit/oshrun_roster.c \
	test/unit/oshrun_arrivals.c \
	test/unit/pmi1_wire.c test/unit/launcher_fuzz.c test/launchers/fuzz.c test/launchers/fuzz.h
bin_unit_tests_LDADD += liboshrun.la libutil.la
