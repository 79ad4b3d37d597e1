# One build for the whole tree; each folder lists its own files in local.mk.
ACLOCAL_AMFLAGS = -I m4

tablesdir = $(pkgdatadir)/tables

# collectd's headers define VERSION and PACKAGE_*, so autoconf's own are not passed.
DEFS = -D_GNU_SOURCE -DHASH_NONFATAL_OOM=1 -DCOLLECTD_PERF_VERSION='"$(VERSION)"' \
	-DTABLES_DIR='"$(tablesdir)"'
AM_CPPFLAGS = -I$(srcdir)/src -Isrc $(CORE_CFLAGS)
# The daemon exports its internals, and would take the place of any visible symbol of ours.
AM_CFLAGS = -std=gnu11 -fPIC -fvisibility=hidden -pthread -Wall -Wextra -Wshadow -Wvla \
	-Wmissing-prototypes $(WERROR)

ARFLAGS = cr
noinst_LIBRARIES = libcore.a
libcore_a_SOURCES =
nodist_libcore_a_SOURCES =
core_libs = libcore.a $(CORE_LIBS)

BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE debian
EXTRA_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
TESTS =

include src/base/local.mk
include src/machine/local.mk
include src/config/local.mk
include src/events/local.mk
include src/metrics/local.mk
include src/plan/local.mk
include src/cgroups/local.mk
include src/frames/local.mk
include src/judge/local.mk
include src/incidents/local.mk
include src/counters/local.mk
include src/monitor/local.mk
include src/plugin/local.mk
include src/cli/local.mk
include conf/local.mk
include docs/local.mk
include tests/local.mk
include bench/local.mk
