bin_PROGRAMS = collectd-perf
collectd_perf_CPPFLAGS = $(AM_CPPFLAGS) $(CLI_CFLAGS)
collectd_perf_LDADD = $(core_libs) $(CLI_LIBS)
collectd_conf_sources = \
	src/cli/collectd_conf/outline.c src/cli/collectd_conf/outline.h \
	src/cli/collectd_conf/reader.c src/cli/collectd_conf/reader.h \
	src/cli/collectd_conf/route.c src/cli/collectd_conf/route.h \
	src/cli/collectd_conf/scanner.c src/cli/collectd_conf/scanner.h \
	src/cli/collectd_conf/startup.c src/cli/collectd_conf/startup.h \
	src/cli/collectd_conf/storage.c src/cli/collectd_conf/storage.h
collectd_perf_SOURCES = $(collectd_conf_sources) \
	src/cli/command.c src/cli/command.h \
	src/cli/commands/capture.c \
	src/cli/commands/check.c \
	src/cli/commands/explain.c \
	src/cli/commands/list.c \
	src/cli/commands/resolve.c \
	src/cli/commands/stat.c \
	src/cli/commands/top.c \
	src/cli/commands/why.c \
	src/cli/flags.c src/cli/flags.h \
	src/cli/lookup.c src/cli/lookup.h \
	src/cli/main.c \
	src/cli/output/check_print.c src/cli/output/check_print.h \
	src/cli/output/command_totals.c src/cli/output/command_totals.h \
	src/cli/output/grid.c src/cli/output/grid.h \
	src/cli/output/hierarchy.c src/cli/output/hierarchy.h \
	src/cli/output/paragraph.c src/cli/output/paragraph.h \
	src/cli/output/print.c src/cli/output/print.h \
	src/cli/output/series_lines.c src/cli/output/series_lines.h \
	src/cli/output/table_text.c src/cli/output/table_text.h \
	src/cli/output/top_rows.c src/cli/output/top_rows.h \
	src/cli/output/top_screen.c src/cli/output/top_screen.h \
	src/cli/run/child.c src/cli/run/child.h \
	src/cli/run/own_cgroup.c src/cli/run/own_cgroup.h \
	src/cli/run/run.c src/cli/run/run.h \
	src/cli/ticker.c src/cli/ticker.h \
	src/cli/trials/check_run.c src/cli/trials/check_run.h \
	src/cli/trials/event_open.c src/cli/trials/event_open.h \
	src/cli/trials/multiplexing.c src/cli/trials/multiplexing.h \
	src/cli/trials/pmu_sanity.c src/cli/trials/pmu_sanity.h \
	src/cli/why/answer_json.c src/cli/why/answer_json.h \
	src/cli/why/findings.c src/cli/why/findings.h \
	src/cli/why/names.c src/cli/why/names.h \
	src/cli/why/past.c src/cli/why/past.h \
	src/cli/why/past_names.c src/cli/why/past_names.h \
	src/cli/why/past_words.c src/cli/why/past_words.h \
	src/cli/why/times.c src/cli/why/times.h \
	src/cli/why/watch.c src/cli/why/watch.h \
	src/cli/why/words.c src/cli/why/words.h

completiondir = $(datadir)/bash-completion/completions
completion_DATA = completion/collectd-perf
completion/collectd-perf: src/cli/completion.bash
	$(AM_V_GEN)$(MKDIR_P) completion && cp $(srcdir)/src/cli/completion.bash $@
CLEANFILES += $(completion_DATA)
EXTRA_DIST += src/cli/completion.bash
