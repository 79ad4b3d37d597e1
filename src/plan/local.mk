libcore_a_SOURCES += \
	src/plan/draft.c src/plan/draft.h \
	src/plan/events.c \
	src/plan/explain.c src/plan/explain.h \
	src/plan/inputs.c src/plan/inputs.h \
	src/plan/layout.c \
	src/plan/metrics.c src/plan/metrics.h \
	src/plan/model.c src/plan/model.h \
	src/plan/output.c src/plan/output.h \
	src/plan/pack.c src/plan/pack.h \
	src/plan/plan.c src/plan/plan.h \
	src/plan/planner.c src/plan/planner.h \
	src/plan/target.c src/plan/target.h
