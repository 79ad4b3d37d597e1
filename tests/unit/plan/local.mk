check_PROGRAMS += unit-plan
TESTS += unit-plan
unit_plan_SOURCES = \
	tests/faults/inject.c \
	tests/unit/plan/events.c \
	tests/unit/plan/memory.c \
	tests/unit/plan/metrics.c \
	tests/unit/plan/packing.c \
	tests/unit/plan/rig.c tests/unit/plan/rig.h
unit_plan_CPPFLAGS = $(unit_cppflags)
unit_plan_LDFLAGS = -Wl,--wrap=regcomp
unit_plan_LDADD = $(unit_libs)
EXTRA_DIST += tests/unit/plan/cadvisor.json
