check_PROGRAMS += unit-cli
TESTS += unit-cli
unit_cli_SOURCES = tests/unit/cli/cli.c src/cli/output/command_totals.c src/cli/output/grid.c \
	src/cli/output/series_lines.c src/cli/output/table_text.c src/cli/trials/pmu_sanity.c
unit_cli_CPPFLAGS = $(unit_cppflags)
unit_cli_LDADD = $(unit_libs)

check_PROGRAMS += unit-why
TESTS += unit-why
unit_why_SOURCES = tests/unit/cli/why.c src/cli/output/hierarchy.c src/cli/output/table_text.c \
	src/cli/why/findings.c src/cli/why/names.c src/cli/why/words.c tests/unit/judge/scene.c
unit_why_CPPFLAGS = $(unit_cppflags)
unit_why_LDADD = $(unit_libs)
