libcore_la_SOURCES += \
	src/core/address_space.c src/core/address_space.h \
	src/core/context.c src/core/context.h \
	src/core/control.h \
	src/core/core_dump.c src/core/core_dump.h \
	src/core/directory.c src/core/directory.h \
	src/core/executable.c src/core/executable.h \
	src/core/failure.c src/core/failure.h \
	src/core/global_exit.c src/core/global_exit.h \
	src/core/heap.c src/core/heap.h \
	src/core/home_core.c src/core/home_core.h \
	src/core/job.c src/core/job.h \
	src/core/joint_copy.c src/core/joint_copy.h \
	src/core/last_thread.c src/core/last_thread.h \
	src/core/leave.c src/core/leave.h \
	src/core/liveness.c src/core/liveness.h \
	src/core/lock.c src/core/lock.h \
	src/core/memory_file.c src/core/memory_file.h \
	src/core/progress.h \
	src/core/relay.c src/core/relay.h \
	src/core/request.c src/core/request.h \
	src/core/rma.c src/core/rma.h \
	src/core/scratch.c src/core/scratch.h \
	src/core/segment.c src/core/segment.h \
	src/core/service.c src/core/service.h \
	src/core/static_data.c src/core/static_data.h \
	src/core/wait.c src/core/wait.h \
	src/core/yield.c src/core/yield.h
