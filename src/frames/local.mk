libcore_a_SOURCES += \
	src/frames/culprits.c src/frames/culprits.h \
	src/frames/frame.c src/frames/frame.h \
	src/frames/report.c src/frames/report.h
