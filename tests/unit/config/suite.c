#include "suite.h"

struct options options;
struct unit_log messages;
struct error failure;
struct document *document;

static void set_up(void)
{
    options_init(&options);
    unit_log_init(&messages);
}

static void tear_down(void)
{
    options_clear(&options);
    document_free(TAKE(document));
}

void set_option(const char *key, const char *text)
{
    ck_assert_int_eq(options_set(&options, options_find(key), text, &failure), 0);
}

int load(void)
{
    document_free(TAKE(document));
    return document_load(&document, &options, &messages.log, &failure);
}

const char *groups_of(const struct document_section *section)
{
    static char text[4096];
    char *end = text;

    *end = '\0';
    for (size_t i = 0; i < section->group_count; i++)
        for (size_t k = 0; k < section->groups[i].events.count; k++)
            end = stpcpy(stpcpy(end, k ? " " : i ? "|" : ""), section->groups[i].events.items[k]);
    return text;
}

Suite *unit_suite(void)
{
    Suite *suite = suite_create("config");
    TCase *tests = tcase_create("config");

    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_set_timeout(tests, 60);
    add_conf_tests(tests);
    add_document_tests(tests);
    add_list_tests(tests);
    add_option_tests(tests);
    suite_add_tcase(suite, tests);
    return suite;
}
