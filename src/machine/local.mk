libcore_a_SOURCES += \
	src/machine/cpuset.c src/machine/cpuset.h \
	src/machine/machine.h \
	src/machine/perf.h \
	src/machine/pmu.h
