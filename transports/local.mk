libtransports_la_SOURCES += transports/operation.h transports/transport.h \
	transports/shm/apply.c transports/shm/apply.h \
	transports/shm/exchange.c transports/shm/exchange.h
