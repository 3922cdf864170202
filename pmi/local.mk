libpmi_la_SOURCES += pmi/pmi.h
