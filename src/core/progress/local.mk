libcore_la_SOURCES += \
	src/core/progress/home_core.c src/core/progress/home_core.h \
	src/core/progress/last_thread.c src/core/progress/last_thread.h \
	src/core/progress/liveness.c src/core/progress/liveness.h \
	src/core/progress/polling.c src/core/progress/polling.h \
	src/core/progress/service.c src/core/progress/service.h \
	src/core/progress/wait.c src/core/progress/wait.h \
	src/core/progress/yield.c src/core/progress/yield.h
