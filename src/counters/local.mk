libcore_a_SOURCES += \
	src/counters/bpf/details.c src/counters/bpf/details.h \
	src/counters/bpf/drain.c src/counters/bpf/drain.h \
	src/counters/bpf/engine.c \
	src/counters/bpf/estimate.c src/counters/bpf/estimate.h \
	src/counters/bpf/fuse.c src/counters/bpf/fuse.h \
	src/counters/bpf/layout.c src/counters/bpf/layout.h \
	src/counters/bpf/loader.c src/counters/bpf/loader.h \
	src/counters/bpf/perf_map.c src/counters/bpf/perf_map.h \
	src/counters/bpf/rows.c src/counters/bpf/rows.h \
	src/counters/bpf/sides.c src/counters/bpf/sides.h \
	src/counters/bpf/stacks.c src/counters/bpf/stacks.h \
	src/counters/bpf/traits.c src/counters/bpf/traits.h \
	src/counters/counters.c src/counters/counters.h \
	src/counters/cpu_counters.c src/counters/cpu_counters.h \
	src/counters/direct.c \
	src/counters/engine.h \
	src/counters/idle.c src/counters/idle.h \
	src/counters/perf_group.c src/counters/perf_group.h \
	src/counters/perf_source.c \
	src/counters/scheduler_source.c \
	src/counters/source.c src/counters/source.h \
	src/counters/uncore.c src/counters/uncore.h

bpf_sources = \
	src/counters/hook/common.h \
	src/counters/hook/disk/block_types.h \
	src/counters/hook/disk/devices.h \
	src/counters/hook/disk/loads.h \
	src/counters/hook/disk/owners.h \
	src/counters/hook/disk/state.h \
	src/counters/hook/history.h \
	src/counters/hook/hook.bpf.c \
	src/counters/hook/kernel_types.h \
	src/counters/hook/pairs.h \
	src/counters/hook/programs/disk.h \
	src/counters/hook/programs/flush.h \
	src/counters/hook/programs/fuse.h \
	src/counters/hook/programs/migration.h \
	src/counters/hook/programs/move.h \
	src/counters/hook/programs/notices.h \
	src/counters/hook/programs/reclaim.h \
	src/counters/hook/programs/review.h \
	src/counters/hook/programs/survey.h \
	src/counters/hook/programs/switch.h \
	src/counters/hook/programs/symbol.h \
	src/counters/hook/readers.h \
	src/counters/hook/rows.h \
	src/counters/hook/running.h \
	src/counters/hook/sampling.h \
	src/counters/hook/shared.h \
	src/counters/hook/stalls.h \
	src/counters/hook/taken.h \
	src/counters/hook/tasks.h \
	src/counters/hook/throttling.h \
	src/counters/hook/waits.h
skeletons = src/counters/hook.skel.h src/counters/older_hook.skel.h
EXTRA_DIST += $(bpf_sources)
BUILT_SOURCES += $(skeletons)
CLEANFILES += $(skeletons) $(skeletons:.skel.h=.bpf.o) $(skeletons:.skel.h=.full.o)

# Debian has <asm/types.h> in the multiarch folder, where clang looks only when it compiles for the
# machine itself.
native_includes = `$(CLANG) -v -E - </dev/null 2>&1 | sed -n 's|^ \(/[^ ]*\)$$|-idirafter \1|p'`

# Linking with bpftool drops the debug information and keeps the BTF.
$(skeletons): src/counters/%.skel.h: $(bpf_sources) src/events/numbers.h src/machine/kernel_traits.h
	$(AM_V_GEN)$(MKDIR_P) src/counters
	$(AM_V_at)$(CLANG) -target bpf -mcpu=v3 -O2 -g -Wall -Wextra $(WERROR) -I$(srcdir)/src \
		$(native_includes) -fdebug-prefix-map=$(srcdir)=. \
		-DHOOK_CASTS=`test $* = hook && echo 1 || echo 0` \
		-c $(srcdir)/src/counters/hook/hook.bpf.c -o src/counters/$*.full.o
	$(AM_V_at)$(BPFTOOL) gen object src/counters/$*.bpf.o src/counters/$*.full.o
	$(AM_V_at)$(BPFTOOL) gen skeleton src/counters/$*.bpf.o name $*_bpf >$@.new
	$(AM_V_at)mv $@.new $@
