# Installed files find each other by relative paths, so that an install can be moved.
RELATIVE_PATH = $(AWK) -f $(srcdir)/packaging/relative-path.awk
EXTRA_DIST += packaging

include src/tools/wrappers/local.mk
