libcore_a_SOURCES += \
	src/incidents/announcer.c src/incidents/announcer.h \
	src/incidents/gauges.c src/incidents/gauges.h \
	src/incidents/incident.c src/incidents/incident.h \
	src/incidents/log.c src/incidents/log.h \
	src/incidents/tracker.c src/incidents/tracker.h \
	src/incidents/writer.c src/incidents/writer.h
