libcore_la_SOURCES += src/core/progress.c
libtransports_la_SOURCES += \
	transports/ofi/address.c transports/ofi/address.h \
	transports/ofi/batch.c transports/ofi/batch.h \
	transports/ofi/buffers.c transports/ofi/buffers.h \
	transports/ofi/channel.c transports/ofi/channel.h \
	transports/ofi/fabric.c transports/ofi/fabric.h \
	transports/ofi/library.c transports/ofi/library.h \
	transports/ofi/link.c transports/ofi/link.h \
	transports/ofi/nearest.c transports/ofi/nearest.h \
	transports/ofi/providers.c transports/ofi/providers.h \
	transports/ofi/serve.c transports/ofi/serve.h \
	transports/ofi/transfer.c transports/ofi/transfer.h \
	transports/ofi/windows.c transports/ofi/windows.h \
	transports/ofi/ofi.c transports/ofi/wire.h
