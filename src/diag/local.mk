libcore_la_SOURCES += src/diag/headroom.c src/diag/headroom.h \
	src/diag/addr2line.c src/diag/advice.c src/diag/board.c src/diag/board.h \
	src/diag/bounds.c src/diag/bounds.h src/diag/callers.c src/diag/callers.h \
	src/diag/counts.c src/diag/counts.h src/diag/crash.c src/diag/crash.h src/diag/diag.c \
	src/diag/diag.h src/diag/globals.c src/diag/globals.h src/diag/json.c src/diag/json.h \
	src/diag/libdw.c src/diag/loans.c src/diag/loans.h src/diag/matching.c \
	src/diag/matching.h src/diag/objects.c src/diag/objects.h src/diag/pe_list.c \
	src/diag/pe_list.h src/diag/profile.c src/diag/profile.h src/diag/profile_json.c \
	src/diag/profile_output.c src/diag/psync.c src/diag/psync.h src/diag/quick.h \
	src/diag/resolvers.h src/diag/source.c src/diag/source.h src/diag/stall.c \
	src/diag/stall.h src/diag/stall_report.c src/diag/standstill.c src/diag/standstill.h \
	src/diag/survey.c src/diag/survey.h

# The profile's page, as a list of C strings.
BUILT_SOURCES += src/diag/page.inc
CLEANFILES += src/diag/page.inc
EXTRA_DIST += src/diag/page.html
src/diag/page.inc: src/diag/page.html
	$(AM_V_GEN)$(MKDIR_P) src/diag && \
	$(SED) 's/[\\"?]/\\&/g; s/.*/"&",/' $(srcdir)/src/diag/page.html >$@.tmp && mv $@.tmp $@
