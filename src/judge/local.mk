libcore_a_SOURCES += \
	src/judge/cause.c src/judge/cause.h \
	src/judge/cpu_causes.c \
	src/judge/facts.c src/judge/facts.h \
	src/judge/inquiry.c src/judge/inquiry.h \
	src/judge/judge.c src/judge/judge.h \
	src/judge/stall_causes.c
