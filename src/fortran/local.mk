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

man7_MANS = man/shmem_fortran.7
endif
EXTRA_DIST += man/shmem_fortran.7
