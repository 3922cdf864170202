FORTRAN_INCLUDES = include/shmem.fh include/shmemx.fh

if HAVE_FORTRAN
libpashmina_la_SOURCES += \
	src/fortran/atomics.c \
	src/fortran/binding.h \
	src/fortran/collectives.c \
	src/fortran/heap.c \
	src/fortran/locks.c \
	src/fortran/rma.c \
	src/fortran/setup.c

# Copies under mpp/, since compilers differ on where an included file's own INCLUDE looks.
fortranincludedir = $(includedir)
fortranmppdir = $(includedir)/mpp
fortraninclude_HEADERS = $(FORTRAN_INCLUDES)
fortranmpp_HEADERS = $(FORTRAN_INCLUDES)

declaringdir = $(includedir)/pashmina/declaring
declaringmppdir = $(declaringdir)/mpp
nodist_declaring_HEADERS = include/declaring/shmem.fh
nodist_declaringmpp_HEADERS = include/declaring/shmem.fh
CLEANFILES += include/declaring/shmem.fh
include/declaring/shmem.fh: include/shmem.fh include/open-mpi-functions.fh
	$(AM_V_GEN)$(MKDIR_P) include/declaring && \
	cat $(srcdir)/include/shmem.fh $(srcdir)/include/open-mpi-functions.fh >$@.tmp && mv $@.tmp $@

ranksdir = $(declaringdir)/ranks
ranksmppdir = $(ranksdir)/mpp
nodist_ranks_HEADERS = include/declaring/ranks/shmem.fh
nodist_ranksmpp_HEADERS = include/declaring/ranks/shmem.fh
CLEANFILES += include/declaring/ranks/shmem.fh
include/declaring/ranks/shmem.fh: include/declaring/shmem.fh
	$(AM_V_GEN)$(MKDIR_P) include/declaring/ranks && \
	{ cat include/declaring/shmem.fh && echo '      INTEGER SHMEM_MY_PE, SHMEM_N_PES'; } >$@.tmp && mv $@.tmp $@

man7_MANS = man/shmem_fortran.7
endif
EXTRA_DIST += include/open-mpi-functions.fh man/shmem_fortran.7
