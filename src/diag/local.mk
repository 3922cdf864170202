libcore_la_SOURCES += src/diag/diag.c src/diag/diag.h
