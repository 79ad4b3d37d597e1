include tests/unit/local.mk
include tests/sim/local.mk
include tests/faults/local.mk

# Built without the user's CFLAGS: a sanitizer would add page faults and instructions of its own.
noinst_SCRIPTS = workload
CLEANFILES += workload
workload: tests/support/workload.c
	$(AM_V_CCLD)$(CC) $(DEFS) $(AM_CFLAGS) -O2 -o $@ $(srcdir)/tests/support/workload.c

if HAVE_FUSE
noinst_SCRIPTS += slow-file
endif
CLEANFILES += slow-file
slow-file: tests/support/slow_file.c
	$(AM_V_CCLD)$(CC) $(DEFS) $(AM_CFLAGS) -O2 -o $@ $(srcdir)/tests/support/slow_file.c $(FUSE_LIBS)

noinst_PROGRAMS += timed
timed_SOURCES = tests/timed.c
timed_LDFLAGS = -Wl,--wrap=plan_make -Wl,--wrap=bpf_prog_load
timed_LDADD = $(collectd_perf_OBJECTS) $(collectd_perf_LDADD)
timed_DEPENDENCIES = $(collectd_perf_OBJECTS) libcore.a

# For scripts/fuzz, which configures the build with libFuzzer's instrumentation.
built-sources: $(BUILT_SOURCES)
fuzz-%: tests/fuzz/%.c libcore.a
	$(AM_V_CCLD)$(COMPILE) -fsanitize=fuzzer -o $@ $< $(core_libs)
fuzz-collectd_conf: tests/fuzz/collectd_conf.c $(collectd_conf_sources) libcore.a
	$(AM_V_CCLD)$(COMPILE) -fsanitize=fuzzer -o $@ $< $(srcdir)/src/cli/collectd_conf/*.c $(core_libs)
fuzz-incident_log: tests/fuzz/incident_log.c src/cli/why/past_words.c libcore.a
	$(AM_V_CCLD)$(COMPILE) -fsanitize=fuzzer -o $@ $< $(srcdir)/src/cli/why/past_words.c $(core_libs)

# For scripts/lint: tidy/PATH checks one file of the source tree.
tidy/%.bpf.c:
	clang-tidy --quiet $(srcdir)/$*.bpf.c -- -target bpf -DHOOK_CASTS=1 -I$(srcdir)/src \
		-idirafter /usr/include/`$(CLANG) -print-multiarch`
tidy/%.c: $(BUILT_SOURCES)
	clang-tidy --quiet $(srcdir)/$*.c -- -std=gnu11 $(DEFS) $(unit_cppflags) $(CLI_CFLAGS) \
		$(COLLECTD_CPPFLAGS)

EXTRA_DIST += .flake8 pyproject.toml scripts tests/cli tests/conftest.py tests/fuzz \
	tests/guests tests/live tests/machines tests/scenes tests/support
