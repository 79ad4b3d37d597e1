bin_PROGRAMS = collectd-perf
collectd_perf_CPPFLAGS = $(AM_CPPFLAGS) $(CLI_CFLAGS)
collectd_perf_LDADD = $(core_libs) $(CLI_LIBS)
collectd_perf_SOURCES = \
	src/cli/command.h \
	src/cli/explain.c \
	src/cli/flags.c src/cli/flags.h \
	src/cli/main.c \
	src/cli/metrics.c src/cli/metrics.h \
	src/cli/totals.c src/cli/totals.h \
	src/cli/output.c src/cli/output.h
