# One non-recursive build. Each folder's Makefile.mk adds to the variables that start here.

ACLOCAL_AMFLAGS = -I config/aux -I config
AM_CPPFLAGS = -include osprey_config.h -I$(top_srcdir) -I$(top_builddir)/include \
    $(HWLOC_CFLAGS) $(LIBEVENT_CFLAGS) $(PMIX_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -fvisibility=hidden -fno-strict-aliasing -Wall -Wextra -Wconversion $(TUNING_CFLAGS)

bin_PROGRAMS =
bin_SCRIPTS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE autogen.pl ARCHITECTURE.md CHANGELOG.md docs

# Fragments name their own targets here, because Automake allows one rule for each hook.
INSTALL_EXEC_HOOKS =
INSTALL_DATA_HOOKS =
UNINSTALL_HOOKS =
CLEAN_HOOKS =

include opal/Makefile.mk
include orte/Makefile.mk
include ompi/Makefile.mk
include man/Makefile.mk
include test/Makefile.mk

install-exec-hook: $(INSTALL_EXEC_HOOKS)
install-data-hook: $(INSTALL_DATA_HOOKS)
uninstall-hook: $(UNINSTALL_HOOKS)
clean-local: $(CLEAN_HOOKS)
.PHONY: $(INSTALL_EXEC_HOOKS) $(INSTALL_DATA_HOOKS) $(UNINSTALL_HOOKS) $(CLEAN_HOOKS)
