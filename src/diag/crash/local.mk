libcore_la_SOURCES += src/diag/crash/crash.c src/diag/crash/crash.h
