libcore_la_SOURCES += \
	src/core/ops/context.c src/core/ops/context.h \
	src/core/ops/failure.c src/core/ops/failure.h \
	src/core/ops/global_exit.c src/core/ops/global_exit.h \
	src/core/ops/leave.c src/core/ops/leave.h \
	src/core/ops/lock.c src/core/ops/lock.h \
	src/core/ops/parts.h \
	src/core/ops/relay.c src/core/ops/relay.h \
	src/core/ops/route.c src/core/ops/route.h
