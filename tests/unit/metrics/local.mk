check_PROGRAMS += unit-metrics
TESTS += unit-metrics
unit_metrics_SOURCES = \
	tests/unit/metrics/rig.c tests/unit/metrics/rig.h \
	tests/unit/metrics/formulas.c \
	tests/unit/metrics/statements.c
unit_metrics_CPPFLAGS = $(unit_cppflags)
unit_metrics_LDADD = $(unit_libs)
