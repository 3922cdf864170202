libtransports_la_SOURCES += \
	transports/ofi/cards.c transports/ofi/cards.h \
	transports/ofi/choice.c transports/ofi/choice.h \
	transports/ofi/domains.c transports/ofi/domains.h \
	transports/ofi/endpoint.c transports/ofi/endpoint.h \
	transports/ofi/fabric.c transports/ofi/fabric.h \
	transports/ofi/library.c transports/ofi/library.h \
	transports/ofi/nearest.c transports/ofi/nearest.h \
	transports/ofi/providers.c transports/ofi/providers.h \
	transports/ofi/sizing.c transports/ofi/sizing.h
