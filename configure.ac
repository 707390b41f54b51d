AC_PREREQ([2.69])
AC_INIT([Osprey MPI], [0.1.0], [], [osprey-mpi])
AC_CONFIG_SRCDIR([ompi/Makefile.mk])
AC_CONFIG_AUX_DIR([config/aux])
AC_CONFIG_MACRO_DIRS([config/aux config])
AC_CONFIG_HEADERS([osprey_config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AM_PROG_AR
LT_INIT([disable-static pic-only])
AC_PATH_PROG([PERL], [perl])
AS_IF([test -z "$PERL"], [AC_MSG_ERROR([Perl is missing; install it (Debian package: perl)])])

OSPREY_REQUIRE([HWLOC], [hwloc >= 2.1], [libhwloc-dev])
OSPREY_REQUIRE([LIBEVENT], [libevent_core >= 2.1 libevent_pthreads], [libevent-dev])
OSPREY_REQUIRE([PMIX], [pmix >= 4.1], [libpmix-dev])

OSPREY_TUNING
OSPREY_RUNTIME
OSPREY_NETWORKS

AC_ARG_ENABLE([mpi-io], [AS_HELP_STRING([--disable-mpi-io], [leave out the MPI_File functions])],
              [], [enable_mpi_io=yes])
AM_CONDITIONAL([MPI_IO], [test "$enable_mpi_io" = yes])

AC_ARG_ENABLE([foreign-abis],
              [AS_HELP_STRING([--disable-foreign-abis], [leave out the libraries with Open MPI's and MPICH's ABIs])],
              [], [enable_foreign_abis=yes])
AM_CONDITIONAL([FOREIGN_ABIS], [test "$enable_foreign_abis" = yes])

AC_ARG_ENABLE([fortran], [AS_HELP_STRING([--disable-fortran], [leave out mpif.h, the mpi module and mpifort])])
AC_ARG_VAR([FC], [the GNU Fortran compiler])
AS_IF([test "$enable_fortran" != no], [AC_CHECK_TOOL([FC], [gfortran])], [FC=])
AS_IF([test "$enable_fortran" = yes && test -z "$FC"],
      [AC_MSG_ERROR([gfortran is missing; install it (Debian package: gfortran), or use --disable-fortran])])
AM_CONDITIONAL([FORTRAN], [test -n "$FC"])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
