/* Compiles a metrics file for a made-up machine, with no planner. Its events are a = 2, b = 3,
 * c = 5, zero = 0, page-faults = 7, minor-faults = 4 and pmu/x,y=1/ = 11. A literal is its number
 * in `enum literal`, and an interval lasts 10 s. */
#pragma once

#include <check.h>

#include "base/error.h"

struct outcome {
    int result;
    double value;  /* of the metric `m` */
    size_t cost;   /* operations in its program */
    char used[64]; /* the first letters of the events that it needs, in order */
    struct error error;
};

/* The file is named FILE in messages. */
struct outcome rig_file(const char *text);

/* The file `m = FORMULA;`. */
struct outcome rig_formula(const char *formula);

TCase *statement_tests(void);
