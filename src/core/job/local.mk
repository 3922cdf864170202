libcore_la_SOURCES += \
	src/core/job/directory.c src/core/job/directory.h \
	src/core/job/job.c src/core/job/job.h
