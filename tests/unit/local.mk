# One Check program for each folder of src. Each links tests/unit/main.c and defines unit_suite().
unit_cppflags = $(AM_CPPFLAGS) -I$(srcdir)/tests/unit $(CHECK_CFLAGS) \
	-DTESTS_DIR='"$(abs_srcdir)/tests"'
unit_libs = libunit.a $(core_libs) $(CHECK_LIBS)

check_LIBRARIES = libunit.a
libunit_a_SOURCES = tests/unit/main.c tests/unit/unit.c tests/unit/unit.h
libunit_a_CPPFLAGS = $(unit_cppflags)

include tests/unit/base/local.mk
include tests/unit/config/local.mk
include tests/unit/events/local.mk
include tests/unit/metrics/local.mk
include tests/unit/plan/local.mk
include tests/unit/cgroups/local.mk
include tests/unit/frames/local.mk
include tests/unit/judge/local.mk
include tests/unit/incidents/local.mk
include tests/unit/monitor/local.mk
include tests/unit/cli/local.mk
