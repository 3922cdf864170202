# oshrun without its main, for the unit tests to link too.
noinst_LTLIBRARIES += liboshrun.la
liboshrun_la_SOURCES = pmi/temporary.c pmi/temporary.h pmi/server.c pmi/server.h \
	pmi/pmi1_server.c pmi/pmi1_server.h pmi/pmi1_wire.c pmi/pmi1_wire.h \
	src/tools/topology.c src/tools/topology.h \
	src/tools/oshrun/deadline.h src/tools/oshrun/problem.h \
	src/tools/oshrun/compat.c src/tools/oshrun/compat.h \
	src/tools/oshrun/aliases.c src/tools/oshrun/aliases.h \
	src/tools/oshrun/arrivals.c src/tools/oshrun/arrivals.h \
	src/tools/oshrun/binding.c src/tools/oshrun/binding.h \
	src/tools/oshrun/command.c src/tools/oshrun/command.h \
	src/tools/oshrun/environment.c src/tools/oshrun/environment.h \
	src/tools/oshrun/events.c src/tools/oshrun/events.h \
	src/tools/oshrun/handover.c src/tools/oshrun/handover.h \
	src/tools/oshrun/hosts.c src/tools/oshrun/hosts.h \
	src/tools/oshrun/input.c src/tools/oshrun/input.h \
	src/tools/oshrun/launchers.c src/tools/oshrun/launchers.h \
	src/tools/oshrun/cleanup.c src/tools/oshrun/cleanup.h \
	src/tools/oshrun/pe_sockets.c src/tools/oshrun/pe_sockets.h \
	src/tools/oshrun/options.c src/tools/oshrun/options.h \
	src/tools/oshrun/command_line.c src/tools/oshrun/command_line.h \
	src/tools/oshrun/flag_values.c src/tools/oshrun/flag_values.h \
	src/tools/oshrun/cpu_list.c src/tools/oshrun/cpu_list.h \
	src/tools/oshrun/flags.c src/tools/oshrun/flags.h \
	src/tools/oshrun/mapping.c src/tools/oshrun/mapping.h \
	src/tools/oshrun/rank_file.c src/tools/oshrun/rank_file.h \
	src/tools/oshrun/redirection.c src/tools/oshrun/redirection.h \
	src/tools/oshrun/shared_input.c src/tools/oshrun/shared_input.h \
	src/tools/oshrun/word_file.c src/tools/oshrun/word_file.h \
	src/tools/oshrun/own_place.c src/tools/oshrun/own_place.h \
	src/tools/oshrun/output.c src/tools/oshrun/output.h \
	src/tools/oshrun/placement.c src/tools/oshrun/placement.h \
	src/tools/oshrun/process.c src/tools/oshrun/process.h \
	src/tools/oshrun/roster.c src/tools/oshrun/roster.h \
	src/tools/oshrun/signals.c src/tools/oshrun/signals.h \
	src/tools/oshrun/blocked.c src/tools/oshrun/blocked.h \
	src/tools/oshrun/supervisor.c src/tools/oshrun/supervisor.h \
	src/tools/oshrun/words.c src/tools/oshrun/words.h
liboshrun_la_CPPFLAGS = $(AM_CPPFLAGS) \
	-DPASH_BIN_TO_LIB="\"$$($(RELATIVE_PATH) '$(bindir)' '$(libdir)')\""
liboshrun_la_LIBADD = $(PMIX_LIBS) $(HWLOC_LIBS)

bin_PROGRAMS += bin/oshrun bin/oshinfo
bin_oshrun_SOURCES = src/tools/oshrun/main.c
bin_oshrun_LDADD = liboshrun.la libutil.la
bin_oshinfo_SOURCES = src/tools/oshinfo.c
bin_oshinfo_LDADD = liboshrun.la libtransports.la libutil.la

dist_man1_MANS = man/oshrun.1 man/oshinfo.1
