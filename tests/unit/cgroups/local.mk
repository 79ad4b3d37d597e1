check_PROGRAMS += unit-cgroups
TESTS += unit-cgroups
unit_cgroups_SOURCES = \
	tests/unit/cgroups/changes.c \
	tests/unit/cgroups/containers.c \
	tests/unit/cgroups/containers.h \
	tests/unit/cgroups/host.c \
	tests/unit/cgroups/host.h \
	tests/unit/cgroups/late_names.c \
	tests/unit/cgroups/mounts.c \
	tests/unit/cgroups/names.c \
	tests/unit/cgroups/runtime_files.c \
	tests/unit/cgroups/runtimes.c \
	tests/unit/cgroups/selection.c \
	tests/unit/cgroups/workloads.c
unit_cgroups_CPPFLAGS = $(unit_cppflags)
unit_cgroups_LDADD = $(unit_libs)
