check_PROGRAMS += unit-judge
TESTS += unit-judge
unit_judge_CPPFLAGS = $(unit_cppflags)
unit_judge_LDADD = $(unit_libs)
unit_judge_SOURCES = tests/unit/judge/facts.c tests/unit/judge/verdicts.c \
	tests/unit/judge/scene.c tests/unit/judge/scene.h
