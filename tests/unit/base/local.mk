check_PROGRAMS += unit-base
TESTS += unit-base
unit_base_SOURCES = tests/unit/base/base.c
unit_base_CPPFLAGS = $(unit_cppflags)
unit_base_LDADD = $(unit_libs)
