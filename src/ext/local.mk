libcore_la_SOURCES += \
	src/ext/arena.c src/ext/arena.h \
	src/ext/cuda_driver.h \
	src/ext/gpu.c src/ext/gpu.h \
	src/ext/region.c src/ext/region.h \
	src/ext/request.c src/ext/request.h \
	src/ext/segments.c src/ext/segments.h \
	src/ext/shared_files.c src/ext/shared_files.h \
	src/ext/space.c src/ext/space.h \
	src/ext/staging.c src/ext/staging.h \
	src/ext/user_memory.c src/ext/user_memory.h
