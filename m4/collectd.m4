# CP_COLLECTD: finds collectd's headers, which have no pkg-config file, and the plugin folder.
AC_DEFUN([CP_COLLECTD], [
    AC_ARG_WITH([collectd-headers],
        [AS_HELP_STRING([--with-collectd-headers=DIR], [default: /usr/include/collectd])],
        [], [with_collectd_headers=/usr/include/collectd])
    AS_IF([test ! -f "$with_collectd_headers/core/daemon/plugin.h"],
        [AC_MSG_ERROR([no collectd headers in $with_collectd_headers: install collectd-dev])])
    AC_SUBST([COLLECTD_CPPFLAGS], ["-DHAVE_CONFIG_H -isystem $with_collectd_headers"])

    # The packaged daemon looks in /usr/lib/collectd alone, so that is where a plain
    # "./configure && make install" has to put the plugin.
    AC_ARG_WITH([plugindir],
        [AS_HELP_STRING([--with-plugindir=DIR],
            [default: PREFIX/lib/collectd with --prefix, else /usr/lib/collectd])],
        [], [AS_IF([test "$prefix" = NONE],
            [with_plugindir=/usr/lib/collectd], [with_plugindir='${prefix}/lib/collectd'])])
    AC_SUBST([plugindir], [$with_plugindir])
])
