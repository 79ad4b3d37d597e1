/* What all unit test programs share. */
#pragma once

#include <check.h>
#include <stdint.h>

#include "base/log.h"

/* Each program defines this. */
Suite *unit_suite(void);

/* The next number of a repeatable sequence; `*state` starts as the seed. */
uint64_t unit_random(uint64_t *state);

/* A log that keeps its lines. */
struct unit_log {
    struct log log;
    unsigned warnings; /* errors included */
    char text[16384];
};

void unit_log_init(struct unit_log *log);

/* A new folder, removed when the test's process ends. The same one on each call. */
const char *unit_folder(void);

/* Writes `text` to `path` under unit_folder(), making the folders on the way. */
void unit_write(const char *path, const char *text);

#define ck_assert_contains(text, part)                                                             \
    ck_assert_msg(strstr(text, part), "\"%.2000s\" lacks \"%s\"", text, part)
