# liboshmem.so.40, for programs that were linked to Open MPI. It is in a folder of its own, and with
# no liboshmem.so, so that only the dynamic loader ever finds it, and only when told to.
EXTRA_DIST += src/compat/generate.awk src/compat/liboshmem.map \
	src/compat/open_mpi.c src/compat/open_mpi.h

if HAVE_SHARED
compatdir = $(libdir)/pashmina/compat
compat_DATA = src/compat/liboshmem.so.40
CLEANFILES += $(compat_DATA) src/compat/entries.c

src/compat/entries.c: src/compat/generate.awk include/shmem.h include/shmemx.h libpashmina.la
	$(AM_V_GEN)$(MKDIR_P) src/compat && $(NM) -D .libs/libpashmina.so | \
	$(AWK) -f $(srcdir)/src/compat/generate.awk include/shmem.h include/shmemx.h - >$@.tmp && mv $@.tmp $@

# Tail calls keep the program's call sites for the tools. Resolvers run before a sanitizer can.
src/compat/liboshmem.so.40: src/compat/entries.c src/compat/open_mpi.c src/compat/open_mpi.h src/compat/liboshmem.map
	$(AM_V_CCLD)$(CC) $(AM_CPPFLAGS) $(CPPFLAGS) -std=gnu11 $(WARNING_CFLAGS) $(CFLAGS) -O2 -g0 -fno-lto \
	-fno-sanitize=all -fPIC -fno-plt -shared $(LDFLAGS) -Wl,-soname,liboshmem.so.40,-z,nodelete \
	-Wl,--version-script=$(srcdir)/src/compat/liboshmem.map -Wl,-rpath,'$$ORIGIN/../..',--disable-new-dtags \
	src/compat/entries.c $(srcdir)/src/compat/open_mpi.c .libs/libpashmina.so -o $@
endif
