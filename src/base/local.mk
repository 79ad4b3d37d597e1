libcore_a_SOURCES += \
	src/base/array.c src/base/array.h \
	src/base/cleanup.h \
	src/base/clock.c src/base/clock.h \
	src/base/error.c src/base/error.h \
	src/base/file.c src/base/file.h \
	src/base/hash.h \
	src/base/index.c src/base/index.h \
	src/base/json.c src/base/json.h \
	src/base/json_put.c src/base/json_put.h \
	src/base/json_scan.c src/base/json_scan.h \
	src/base/log.c src/base/log.h \
	src/base/nearest.c src/base/nearest.h \
	src/base/text.c src/base/text.h \
	src/base/thread.c src/base/thread.h
