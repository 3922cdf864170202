libtransports_la_SOURCES += transports/operation.h transports/transport.h \
	transports/delay/delay.c transports/delay/delay.h \
	transports/delay/queue.c transports/delay/queue.h \
	transports/shm/apply.c transports/shm/apply.h \
	transports/shm/exchange.c transports/shm/exchange.h
