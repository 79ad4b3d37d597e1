AC_INIT([collectd-perf], [0.4.0])
AC_CONFIG_SRCDIR([src/base/error.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects dist-xz no-dist-gzip tar-ustar no-define])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_RANLIB
AM_PROG_AR
CP_REQUIRE_PROG([BISON], [bison])
CP_REQUIRE_PROG([CLANG], [clang])
CP_REQUIRE_PROG([BPFTOOL], [bpftool])
CP_REQUIRE_PROG([POD2MAN], [pod2man])

PKG_CHECK_MODULES([CORE], [json-c libbpf >= 1.1 libelf mount])
PKG_CHECK_MODULES([CLI], [smartcols ncursesw])
PKG_CHECK_MODULES([CHECK], [check], [], [AC_MSG_WARN([make check needs the Check library])])
PKG_CHECK_MODULES([FUSE], [fuse3], [], [AC_MSG_NOTICE([the disks of the demo and the tests need libfuse3])])
AM_CONDITIONAL([HAVE_FUSE], [test -n "$FUSE_LIBS"])
AC_CHECK_HEADERS([perfmon/pfmlib_perf_event.h uthash.h xxhash.h], [],
    [AC_MSG_ERROR([a header is missing: debian/control lists the packages to install])])
CP_COLLECTD

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [fail on compiler warnings])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
