bin_unit_tests_SOURCES += test/unit/net_protocol.c test/net/world.c test/net/world.h \
	test/net/memory_fabric.c test/net/memory_fabric.h
