#pragma once

#include "config/document.h"
#include "unit.h"

/* Fresh for each test. */
extern struct options options;
extern struct unit_log messages;
extern struct error failure;
extern struct document *document;

void set_option(const char *key, const char *text);

/* Loads `document` from the options. */
int load(void);

/* A section's groups as "a b|c". */
const char *groups_of(const struct document_section *section);

void add_conf_tests(TCase *tests);
void add_document_tests(TCase *tests);
void add_list_tests(TCase *tests);
void add_option_tests(TCase *tests);

#define add_table_test(tests, test, table)                                                         \
    tcase_add_loop_test(tests, test, 0, (int)ARRAY_COUNT(table))
