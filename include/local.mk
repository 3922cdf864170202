EXPAND_TYPES_INPUTS = scripts/expand-types.awk src/api/type_tables.h
EXPAND_TYPES = $(AWK) -f $(srcdir)/scripts/expand-types.awk
TYPE_TABLES = $(srcdir)/src/api/type_tables.h

nodist_include_HEADERS = include/shmem.h include/shmemx.h include/pshmem.h include/pshmemx.h
mppdir = $(includedir)/mpp
mpp_HEADERS = include/mpp/shmem.h include/mpp/shmemx.h include/mpp/pshmem.h

BUILT_SOURCES += $(nodist_include_HEADERS)
CLEANFILES += $(nodist_include_HEADERS)
EXTRA_DIST += include/shmem.h.in include/shmemx.h.in include/pshmem.h.in include/pshmemx.h.in

include/shmem.h: include/shmem.h.in $(EXPAND_TYPES_INPUTS)
	$(AM_V_GEN)$(MKDIR_P) include && \
	$(EXPAND_TYPES) $(TYPE_TABLES) $(srcdir)/include/shmem.h.in >$@.tmp && mv $@.tmp $@

include/shmemx.h: include/shmemx.h.in $(EXPAND_TYPES_INPUTS)
	$(AM_V_GEN)$(MKDIR_P) include && \
	$(EXPAND_TYPES) $(TYPE_TABLES) $(srcdir)/include/shmemx.h.in >$@.tmp && mv $@.tmp $@

include/pshmem.h: include/pshmem.h.in include/shmem.h.in $(EXPAND_TYPES_INPUTS)
	$(AM_V_GEN)$(MKDIR_P) include && { \
	$(SED) '/^@twins/,$$d' $(srcdir)/include/pshmem.h.in && \
	$(EXPAND_TYPES) -v twins=1 $(TYPE_TABLES) $(srcdir)/include/shmem.h.in && \
	$(SED) '1,/^@twins/d' $(srcdir)/include/pshmem.h.in; } >$@.tmp && mv $@.tmp $@

include/pshmemx.h: include/pshmemx.h.in include/shmemx.h
	$(AM_V_GEN){ $(SED) '/^@twin-aliases/,$$d' $(srcdir)/include/pshmemx.h.in && \
	$(SED) -n 's/^\(.define \)\(shmem[a-z0-9_]* \)\(shmem_[a-z0-9_]*\)$$/\1p\2p\3/p' include/shmemx.h && \
	$(SED) '1,/^@twin-aliases/d' $(srcdir)/include/pshmemx.h.in; } >$@.tmp && mv $@.tmp $@
