check_PROGRAMS += unit-incidents
TESTS += unit-incidents
unit_incidents_CPPFLAGS = $(unit_cppflags)
unit_incidents_LDADD = $(unit_libs)
unit_incidents_SOURCES = tests/unit/incidents/log.c tests/unit/incidents/rig.c \
	tests/unit/incidents/rig.h tests/unit/incidents/times.c tests/unit/incidents/tracker.c \
	src/cli/why/times.c
