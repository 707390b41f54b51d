dnl GCC for x86-64 clears and copies larger structures with string instructions, which take 30 ns to start on some
dnl processors. The C library chooses for the processor at hand.
AC_DEFUN([OSPREY_TUNING], [
AC_SUBST([TUNING_CFLAGS], [-mstringop-strategy=libcall])
osprey_saved_cflags=$CFLAGS
CFLAGS="$CFLAGS -Werror $TUNING_CFLAGS"
AC_COMPILE_IFELSE([AC_LANG_SOURCE([extern int declared;])], [], [TUNING_CFLAGS=])
CFLAGS=$osprey_saved_cflags
])
