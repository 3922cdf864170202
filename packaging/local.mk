# Installed files find each other by relative paths, so that an install can be moved.
RELATIVE_PATH = $(AWK) -f $(srcdir)/packaging/relative-path.awk
EXTRA_DIST += packaging/relative-path.awk packaging/build-deb packaging/abi packaging/spack/package.py \
	packaging/abi-baseline/functions.xml.gz packaging/abi-baseline/constants.txt \
	packaging/pashmina.pc.in packaging/PashminaConfig.cmake.in \
	packaging/PashminaConfigVersion.cmake.in packaging/modulefile.in packaging/completion.bash

include src/tools/wrappers/local.mk

pkgconfigdir = $(libdir)/pkgconfig
cmakedir = $(libdir)/cmake/Pashmina
modulefiledir = $(datadir)/modulefiles/pashmina
completiondir = $(datadir)/bash-completion/completions

pkgconfig_DATA = packaging/pashmina.pc
cmake_DATA = packaging/PashminaConfig.cmake packaging/PashminaConfigVersion.cmake
GENERATED_PACKAGING = $(pkgconfig_DATA) $(cmake_DATA) packaging/modulefile
noinst_DATA = packaging/modulefile
CLEANFILES += $(GENERATED_PACKAGING)

WRITE_PACKAGING = $(MKDIR_P) packaging && $(SED) \
	-e 's|@VERSION[@]|$(VERSION)|g' -e 's|@PRIVATE_LIBS[@]|$(PRIVATE_LIBS)|g' \
	-e 's|@WRAPPED_FCFLAGS[@]|$(WRAPPED_FCFLAGS)|g' \
	-e "s|@PKGCONFIG_TO_PREFIX[@]|$$($(RELATIVE_PATH) '$(pkgconfigdir)' '$(prefix)')|g" \
	-e "s|@PKGCONFIG_TO_INCLUDE[@]|$$($(RELATIVE_PATH) '$(pkgconfigdir)' '$(includedir)')|g" \
	-e "s|@MODULE_TO_PREFIX[@]|$$($(RELATIVE_PATH) '$(modulefiledir)' '$(prefix)')|g" \
	-e "s|@MODULE_TO_LIB[@]|$$($(RELATIVE_PATH) '$(modulefiledir)' '$(libdir)')|g" \
	-e "s|@LIB_TO_INCLUDE[@]|$$($(RELATIVE_PATH) '$(libdir)' '$(includedir)')|g" \
	-e "s|@LIB_TO_BIN[@]|$$($(RELATIVE_PATH) '$(libdir)' '$(bindir)')|g" \
	-e "s|@LIB_TO_MAN[@]|$$($(RELATIVE_PATH) '$(libdir)' '$(mandir)')|g" \
	$(srcdir)/$@.in >$@.tmp && mv $@.tmp $@

packaging/pashmina.pc: packaging/pashmina.pc.in Makefile
	$(AM_V_GEN)$(WRITE_PACKAGING)
packaging/PashminaConfig.cmake: packaging/PashminaConfig.cmake.in Makefile
	$(AM_V_GEN)$(WRITE_PACKAGING)
packaging/PashminaConfigVersion.cmake: packaging/PashminaConfigVersion.cmake.in Makefile
	$(AM_V_GEN)$(WRITE_PACKAGING)
packaging/modulefile: packaging/modulefile.in Makefile
	$(AM_V_GEN)$(WRITE_PACKAGING)

# The names under which old Makefiles link other OpenSHMEM libraries.
LIBRARY_ALIASES = sma oshmem openshmem

INSTALL_EXEC_HOOKS += install-library-aliases
install-library-aliases:
	cd '$(DESTDIR)$(libdir)' && for suffix in so a; do \
	    test -f libpashmina.$$suffix || continue; \
	    for alias in $(LIBRARY_ALIASES); do \
	        rm -f lib$$alias.$$suffix && $(LN_S) libpashmina.$$suffix lib$$alias.$$suffix || exit 1; \
	    done; \
	done

# bash-completion loads the file that is named after the command.
COMPLETED_TOOLS = oshinfo oshcc oshc++ $(CXX_WRAPPER_ALIASES) oshfort

INSTALL_DATA_HOOKS += install-shell-support
install-shell-support: packaging/modulefile
	$(MKDIR_P) '$(DESTDIR)$(modulefiledir)' '$(DESTDIR)$(completiondir)'
	$(INSTALL_DATA) packaging/modulefile '$(DESTDIR)$(modulefiledir)/$(VERSION)'
	$(INSTALL_DATA) $(srcdir)/packaging/completion.bash '$(DESTDIR)$(completiondir)/oshrun'
	cd '$(DESTDIR)$(completiondir)' && for tool in $(COMPLETED_TOOLS); do \
	    rm -f $$tool && $(LN_S) oshrun $$tool || exit 1; \
	done

UNINSTALL_HOOKS += uninstall-packaging
uninstall-packaging:
	for alias in $(LIBRARY_ALIASES); do \
	    rm -f '$(DESTDIR)$(libdir)'/lib$$alias.so '$(DESTDIR)$(libdir)'/lib$$alias.a; \
	done
	for tool in oshrun $(COMPLETED_TOOLS); do rm -f '$(DESTDIR)$(completiondir)'/$$tool; done
	rm -f '$(DESTDIR)$(modulefiledir)/$(VERSION)'
