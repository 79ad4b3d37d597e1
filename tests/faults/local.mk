noinst_PROGRAMS += faults
faults_SOURCES = tests/faults/faults.c tests/faults/inject.c tests/faults/inject.h
faults_LDADD = $(core_libs)
