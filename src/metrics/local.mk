libcore_a_SOURCES += \
	src/metrics/program.c src/metrics/program.h
