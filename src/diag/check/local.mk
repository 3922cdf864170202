libcore_la_SOURCES += src/diag/check/bounds.c src/diag/check/bounds.h \
	src/diag/check/check.c src/diag/check/check.h src/diag/check/matching.c \
	src/diag/check/matching.h src/diag/check/objects.c src/diag/check/objects.h \
	src/diag/check/pending_puts.c src/diag/check/pending_puts.h src/diag/check/psync.c \
	src/diag/check/psync.h
