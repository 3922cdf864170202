libtransports_la_SOURCES += transports/select/network.c
