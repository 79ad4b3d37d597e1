# CP_REQUIRE_PROG(VARIABLE, PROGRAM): finds a build tool, also in sbin, or fails.
AC_DEFUN([CP_REQUIRE_PROG], [
    AC_ARG_VAR([$1], [path of $2])
    AC_PATH_PROG([$1], [$2], [], [$PATH:/usr/sbin])
    AS_IF([test -z "$$1"],
        [AC_MSG_ERROR([$2 is missing: debian/control lists the packages to install])])
])
