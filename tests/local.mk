include tests/unit/local.mk

# Built without the user's CFLAGS: a sanitizer would add page faults and instructions of its own.
noinst_SCRIPTS = workload
CLEANFILES += workload
workload: tests/support/workload.c
	$(AM_V_CCLD)$(CC) $(DEFS) $(AM_CFLAGS) -O2 -o $@ $(srcdir)/tests/support/workload.c

EXTRA_DIST += .flake8 pyproject.toml tests/conftest.py tests/support
EXTRA_DIST += tests/machines
