libpmi_la_SOURCES += pmi/pmi.c pmi/pmi.h pmi/client.c pmi/client.h \
	pmi/launcher.c pmi/launcher.h pmi/lineage.c pmi/lineage.h \
	pmi/leaks.c pmi/leaks.h pmi/supervision.c pmi/supervision.h \
	pmi/pmi1_client.c pmi/pmi1_wire.c pmi/pmi1_wire.h \
	pmi/pmix_client.c pmi/pmix_headers.h pmi/singleton.c
