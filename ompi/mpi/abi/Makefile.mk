# The libraries of Open MPI's and MPICH's ABIs. Each is one file under several names, in a folder of its own.
TRANSLATOR_FILES = include/mpi_bridge.h include/mpif.h generated/mpi.f90 generated/abi/fortran.c \
    generated/abi/openmpi_c.c generated/abi/openmpi_fortran.c generated/abi/mpich_c.c generated/abi/mpich_fortran.c
ABI_TABLES = ompi/mpi/abi/openmpi.txt ompi/mpi/abi/mpich.txt ompi/mpi/fortran/standard.txt
CLEANFILES += $(TRANSLATOR_FILES) generated/translators.stamp
EXTRA_DIST += $(ABI_TABLES) ompi/mpi/abi/c.h ompi/mpi/abi/families.h ompi/mpi/abi/mpich.h ompi/mpi/abi/objects.h \
    ompi/mpi/abi/openmpi.h ompi/mpi/abi/parameters.h ompi/mpi/abi/removed.h

generated/translators.stamp: $(API_FILES) $(GENERATOR_FILES) $(ABI_TABLES) config.status
	$(AM_V_GEN)$(PERL) $(top_srcdir)/ompi/gen/translators.pl . $(API_FILES) && touch $@

$(TRANSLATOR_FILES): generated/translators.stamp
	@:

# Naming the library's file, not its .la, keeps libtool from linking again at installation and from adding a run path.
# DT_RPATH wins over an LD_LIBRARY_PATH that leads to another MPI's libmpi_abi, which lacks what translators call.
TRANSLATOR_LDFLAGS = -Wl,--no-undefined -Wl,--disable-new-dtags -Wl,--no-as-needed -Wl,.libs/libmpi_abi.so
TRANSLATOR_CFLAGS = $(AM_CFLAGS) -fno-plt

openmpidir = $(libdir)/osprey/openmpi
mpichdir = $(libdir)/osprey/mpich
openmpi_names = libmpi.so libmpi_cxx.so.40 libmpi_mpifh.so.40 libmpi_usempi_ignore_tkr.so.40
mpich_names = libmpi.so libmpich.so.12 libmpifort.so.12 libmpichfort.so.12 libmpicxx.so.12 libmpichcxx.so.12

if FOREIGN_ABIS
BUILT_SOURCES += include/mpi_bridge.h
noinst_LTLIBRARIES += generated/openmpi/libmpi.la generated/mpich/libmpi.la generated/redirect.la

nodist_generated_openmpi_libmpi_la_SOURCES = generated/abi/openmpi_c.c generated/abi/openmpi_fortran.c
generated_openmpi_libmpi_la_CFLAGS = $(TRANSLATOR_CFLAGS)
generated_openmpi_libmpi_la_LDFLAGS = -rpath $(openmpidir) -version-number 40 $(TRANSLATOR_LDFLAGS) -Wl,-rpath,'$$ORIGIN/../..'
generated_openmpi_libmpi_la_DEPENDENCIES = libmpi_abi.la

nodist_generated_mpich_libmpi_la_SOURCES = generated/abi/mpich_c.c generated/abi/mpich_fortran.c
generated_mpich_libmpi_la_CFLAGS = $(TRANSLATOR_CFLAGS)
generated_mpich_libmpi_la_LDFLAGS = -rpath $(mpichdir) -version-number 12 $(TRANSLATOR_LDFLAGS) -Wl,-rpath,'$$ORIGIN/../..'
generated_mpich_libmpi_la_DEPENDENCIES = libmpi_abi.la

generated_redirect_la_SOURCES = ompi/mpi/abi/redirect.c
generated_redirect_la_LDFLAGS = -rpath $(libdir) -module -avoid-version
# It is loaded before a sanitizer's run-time can be.
generated/redirect.la $(generated_redirect_la_OBJECTS): CFLAGS = -O2

# $(call install_abi,ABI,SONAME)
install_abi = $(MKDIR_P) "$(DESTDIR)$($(1)dir)" && \
    $(INSTALL_PROGRAM) generated/$(1)/.libs/$(2) generated/.libs/redirect.so "$(DESTDIR)$($(1)dir)" && \
    for name in $($(1)_names); do ln -sf $(2) "$(DESTDIR)$($(1)dir)/$$name" || exit; done

INSTALL_EXEC_HOOKS += install-foreign-abis
install-foreign-abis: generated/openmpi/libmpi.la generated/mpich/libmpi.la generated/redirect.la
	$(call install_abi,openmpi,libmpi.so.40)
	$(call install_abi,mpich,libmpi.so.12)

UNINSTALL_HOOKS += uninstall-foreign-abis
uninstall-foreign-abis:
	rm -rf "$(DESTDIR)$(openmpidir)" "$(DESTDIR)$(mpichdir)"
endif
