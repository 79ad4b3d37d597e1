# The simulator's loader.c takes the place of the library's, and of its traits.c.
check_PROGRAMS += unit-sim
TESTS += unit-sim
unit_sim_CPPFLAGS = $(unit_cppflags)
unit_sim_CFLAGS = $(AM_CFLAGS) -fno-strict-aliasing
unit_sim_LDADD = $(unit_libs)
unit_sim_SOURCES = \
	tests/sim/blame.c \
	tests/sim/block.c tests/sim/block.h \
	tests/sim/counts.c \
	tests/sim/disks.c \
	tests/sim/estimates.c \
	tests/sim/hook.c \
	tests/sim/host.h \
	tests/sim/kernel.h \
	tests/sim/lasting.c \
	tests/sim/loader.c \
	tests/sim/maps.c tests/sim/maps.h \
	tests/sim/models.c \
	tests/sim/pmu.c \
	tests/sim/quotas.c \
	tests/sim/random_scenes.c \
	tests/sim/scheduler.c \
	tests/sim/sleeps.c \
	tests/sim/stalls.c \
	tests/sim/taken.c \
	tests/sim/watch.c tests/sim/watch.h
