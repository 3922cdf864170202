libpashmina_la_SOURCES += \
	src/api/shmemx/atomics.c \
	src/api/shmemx/finalize.h \
	src/api/shmemx/operations.c src/api/shmemx/operations.h \
	src/api/shmemx/regions.c \
	src/api/shmemx/requests.c \
	src/api/shmemx/results.c src/api/shmemx/results.h \
	src/api/shmemx/spaces.c

# What only the extensions need of core.
libcore_la_SOURCES += \
	src/core/arena.c src/core/arena.h \
	src/core/cuda_driver.h \
	src/core/gpu.c src/core/gpu.h \
	src/core/parts.h \
	src/core/region.c src/core/region.h \
	src/core/shared_files.c src/core/shared_files.h \
	src/core/space.c src/core/space.h \
	src/core/staging.c src/core/staging.h \
	src/core/user_memory.c src/core/user_memory.h
