libcore_a_SOURCES += \
	src/monitor/account.c src/monitor/accounts.c src/monitor/accounts.h \
	src/monitor/blame.c src/monitor/blame.h \
	src/monitor/follow.c src/monitor/follow.h \
	src/monitor/framer.c src/monitor/framer.h \
	src/monitor/health.c src/monitor/health.h \
	src/monitor/labels.c src/monitor/labels.h \
	src/monitor/ledger.c src/monitor/ledger.h \
	src/monitor/monitor.c src/monitor/monitor.h \
	src/monitor/reporter.c src/monitor/reporter.h \
	src/monitor/series.c src/monitor/series.h \
	src/monitor/series_index.c src/monitor/series_index.h \
	src/monitor/scaling.c src/monitor/scaling.h
