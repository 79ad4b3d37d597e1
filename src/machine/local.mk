libcore_a_SOURCES += \
	src/machine/changes.c src/machine/changes.h \
	src/machine/cpuset.c src/machine/cpuset.h \
	src/machine/device.c src/machine/device.h \
	src/machine/facts.c src/machine/facts.h \
	src/machine/folder.c src/machine/folder.h \
	src/machine/kernel_traits.h \
	src/machine/machine.c src/machine/machine.h \
	src/machine/perf.h \
	src/machine/pmu.c src/machine/pmu.h

libcore_a_SOURCES += \
	src/machine/descriptors.c src/machine/descriptors.h \
	src/machine/perf.c \
	src/machine/privileges.c src/machine/privileges.h
