libcore_a_SOURCES += \
	src/counters/group.c src/counters/group.h \
	src/counters/trial.c src/counters/trial.h
