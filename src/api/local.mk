libpashmina_la_SOURCES += src/api/type_tables.h
