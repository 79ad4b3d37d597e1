libcore_a_SOURCES += \
	src/judge/cause.c src/judge/cause.h \
	src/judge/facts.h \
	src/judge/judge.h
