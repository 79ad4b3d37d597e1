check_PROGRAMS += unit-monitor
TESTS += unit-monitor
unit_monitor_CPPFLAGS = $(unit_cppflags)
unit_monitor_LDADD = $(unit_libs)
unit_monitor_SOURCES = \
	tests/unit/monitor/blame.c \
	tests/unit/monitor/configurations.c \
	tests/unit/monitor/failures.c \
	tests/unit/monitor/fake_kernel.c tests/unit/monitor/fake_kernel.h \
	tests/unit/monitor/scaling.c \
	tests/unit/monitor/series.c \
	tests/unit/monitor/slow_reads.c \
	tests/unit/monitor/uncore.c
