libcore_la_SOURCES += src/diag/memory/marks.c src/diag/memory/marks.h
