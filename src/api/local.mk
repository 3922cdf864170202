libpashmina_la_SOURCES += \
	src/api/arguments.c \
	src/api/arguments.h \
	src/api/atomics.c \
	src/api/contexts.c \
	src/api/direct.h \
	src/api/entry.h \
	src/api/locks.c \
	src/api/memory.c \
	src/api/operations.c \
	src/api/ordering.c \
	src/api/queries.c \
	src/api/rma.c \
	src/api/setup.c \
	src/api/signals.c \
	src/api/synchronization.c \
	src/api/type_tables.h \
	src/api/untyped.h \
	src/api/watch.c
