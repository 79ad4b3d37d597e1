check_PROGRAMS += unit-events
TESTS += unit-events
unit_events_SOURCES = tests/unit/events/events.c
unit_events_CPPFLAGS = $(unit_cppflags)
unit_events_LDADD = $(unit_libs)
