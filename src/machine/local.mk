libcore_a_SOURCES += \
	src/machine/cpuset.c src/machine/cpuset.h \
	src/machine/machine.h \
	src/machine/perf.h \
	src/machine/pmu.h

libcore_a_SOURCES += \
	src/machine/descriptors.c src/machine/descriptors.h \
	src/machine/perf.c \
	src/machine/privileges.c src/machine/privileges.h
