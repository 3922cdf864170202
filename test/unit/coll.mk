bin_unit_tests_SOURCES += test/unit/algorithms.c test/unit/kernels.c
