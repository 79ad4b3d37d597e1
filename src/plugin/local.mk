# Linked as a program with -shared: libtool would add nothing but a .la file.
plugin_PROGRAMS = perf.so
perf_so_CPPFLAGS = $(AM_CPPFLAGS) $(COLLECTD_CPPFLAGS)
# A thread that is stuck on a hung file system may outlive the daemon's dlclose().
perf_so_LDFLAGS = -shared -Wl,-z,nodelete
perf_so_LDADD = $(core_libs)
perf_so_SOURCES = \
	src/plugin/block.c src/plugin/block.h \
	src/plugin/chains.c src/plugin/chains.h \
	src/plugin/copies.c src/plugin/copies.h \
	src/plugin/dispatch.c src/plugin/dispatch.h \
	src/plugin/incidents.c src/plugin/incidents.h \
	src/plugin/pacer.c src/plugin/pacer.h \
	src/plugin/perf.c \
	src/plugin/queue.c src/plugin/queue.h
