bin_PROGRAMS = collectd-perf
collectd_perf_CPPFLAGS = $(AM_CPPFLAGS) $(CLI_CFLAGS)
collectd_perf_LDADD = $(core_libs) $(CLI_LIBS)
collectd_perf_SOURCES = \
	src/cli/command.h \
	src/cli/explain.c \
	src/cli/flags.c src/cli/flags.h \
	src/cli/list.c \
	src/cli/main.c \
	src/cli/names.c src/cli/names.h \
	src/cli/opens.c src/cli/opens.h \
	src/cli/resolve.c \
	src/cli/metrics.c src/cli/metrics.h \
	src/cli/totals.c src/cli/totals.h \
	src/cli/output.c src/cli/output.h
collectd_perf_SOURCES += \
	src/cli/check.c \
	src/cli/findings.c src/cli/findings.h \
	src/cli/grid.c src/cli/grid.h \
	src/cli/layout.c src/cli/layout.h \
	src/cli/paragraph.c src/cli/paragraph.h \
	src/cli/rotation.c src/cli/rotation.h \
	src/cli/rows.c src/cli/rows.h \
	src/cli/spin.c src/cli/spin.h \
	src/cli/stat.c \
	src/cli/survey.c src/cli/survey.h \
	src/cli/ticker.c src/cli/ticker.h \
	src/cli/top.c \
	src/cli/view.c src/cli/view.h

completiondir = $(datadir)/bash-completion/completions
completion_DATA = completion/collectd-perf
completion/collectd-perf: src/cli/completion.bash
	$(AM_V_GEN)$(MKDIR_P) completion && cp $(srcdir)/src/cli/completion.bash $@
CLEANFILES += $(completion_DATA)
EXTRA_DIST += src/cli/completion.bash
