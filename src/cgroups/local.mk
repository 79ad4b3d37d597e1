libcore_a_SOURCES += \
	src/cgroups/admit.c \
	src/cgroups/admit.h \
	src/cgroups/container.c \
	src/cgroups/container.h \
	src/cgroups/mount.c \
	src/cgroups/mount.h \
	src/cgroups/name.c \
	src/cgroups/name.h \
	src/cgroups/pattern.c \
	src/cgroups/pattern.h \
	src/cgroups/roster.c \
	src/cgroups/roster.h \
	src/cgroups/scan.c \
	src/cgroups/scan.h \
	src/cgroups/select.c \
	src/cgroups/select.h \
	src/cgroups/shape.c \
	src/cgroups/shape.h \
	src/cgroups/tree.c \
	src/cgroups/tree.h \
	src/cgroups/tree_node.h \
	src/cgroups/watch.c \
	src/cgroups/watch.h
