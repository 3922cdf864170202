# test/ is shipped whole; the launched tests are built against an install by test/run.
EXTRA_DIST += test

if HAVE_CRITERION
check_PROGRAMS += bin/unit-tests
TESTS += bin/unit-tests
bin_unit_tests_SOURCES =
bin_unit_tests_CPPFLAGS = $(AM_CPPFLAGS)
bin_unit_tests_CFLAGS = -std=gnu11 -pthread -Wall
bin_unit_tests_LDADD = $(INTERNAL_LIBS)
if THREAD_SANITIZER
bin_unit_tests_SOURCES += test/unit/plain/runner.c
bin_unit_tests_CPPFLAGS += -I$(srcdir)/test/unit/plain
else
bin_unit_tests_CPPFLAGS += $(CRITERION_CFLAGS)
bin_unit_tests_LDADD += $(CRITERION_LIBS)
endif
include test/unit/core.mk
include test/unit/tools.mk
include test/unit/net.mk
include test/unit/ofi.mk
include test/unit/coll.mk
include test/unit/diag.mk
include test/unit/shmemx.mk
endif
