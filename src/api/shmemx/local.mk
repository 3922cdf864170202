libpashmina_la_SOURCES += \
	src/api/shmemx/atomics.c \
	src/api/shmemx/operations.c src/api/shmemx/operations.h \
	src/api/shmemx/requests.c \
	src/api/shmemx/results.c src/api/shmemx/results.h
