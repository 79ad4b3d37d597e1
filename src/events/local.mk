libcore_a_SOURCES += \
	src/events/custom_names.c \
	src/events/elf_symbol.c src/events/elf_symbol.h \
	src/events/encode.c src/events/encode.h \
	src/events/event.h \
	src/events/event_json.c src/events/event_json.h \
	src/events/event_spec.c src/events/event_spec.h \
	src/events/generic_names.c \
	src/events/libpfm.c src/events/libpfm.h \
	src/events/libpfm_names.c \
	src/events/mapfile.c src/events/mapfile.h \
	src/events/modifiers.c src/events/modifiers.h \
	src/events/name_source.c src/events/name_source.h \
	src/events/pmu_files.c src/events/pmu_files.h \
	src/events/pmu_selection.c src/events/pmu_selection.h \
	src/events/probe_names.c \
	src/events/resolver.c src/events/resolver.h \
	src/events/numbers.c src/events/numbers.h src/events/scheduler_names.c \
	src/events/snapshot.c src/events/snapshot.h \
	src/events/sysfs_names.c \
	src/events/table_entry.c src/events/table_entry.h \
	src/events/table_file.c \
	src/events/table_names.c \
	src/events/table_perfmon.c \
	src/events/tables.c src/events/tables.h \
	src/events/tracepoint_names.c
