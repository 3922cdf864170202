libtransports_la_SOURCES += transports/ucx/fabric.h
if HAVE_UCX
libtransports_la_SOURCES += transports/ucx/fabric.c \
	transports/ucx/library.c transports/ucx/library.h \
	transports/ucx/worker.c transports/ucx/worker.h
else
libtransports_la_SOURCES += transports/ucx/absent.c
endif
