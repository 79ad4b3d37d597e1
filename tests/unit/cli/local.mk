check_PROGRAMS += unit-cli
TESTS += unit-cli
unit_cli_SOURCES = tests/unit/cli/cli.c src/cli/grid.c src/cli/layout.c src/cli/rows.c \
	src/cli/spin.c
unit_cli_CPPFLAGS = $(unit_cppflags)
unit_cli_LDADD = $(unit_libs)
