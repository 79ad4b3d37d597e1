#include <math.h>
#include <stdio.h>

#include "metrics/compiler.h"
#include "rig.h"
#include "unit.h"

/* Each gives 6. */
static const char *const files[] = {
    "m = a * b;",
    "m=a*b",
    "\xef\xbb\xbfm = a * b;\r\n",
    "# old Mac\rm = a * b;\r",
    "#comment; with = signs\n/* and\n another; */ m = a * b; #slots are a comment here\n;;",
    "m = a * \\\n    b;",
    "m = a * \\\r\n    b;",
    "m = a * \\ (b);",
    "m = a # first; really\n  * #second\n b;",
    "m\xc2\xa0=\ta * b;",
    "m = half-way * 2; half-way = b;",
    "m = LATER.x; later.x = a * b;",
    "m = a; a = a * b;",
    "ipc = 6; m = ipc;",
    "unused = absent / 2; m = 6;",
    "M = 1; m = 6;",
};

START_TEST(file_gives_the_same_however_it_is_typed)
{
    struct outcome outcome = rig_file(files[_i]);

    ck_assert_msg(outcome.result == 0, "%s", outcome.error.message);
    ck_assert_double_eq(outcome.value, 6);
}
END_TEST

static const char *const mistakes[][2] = {
    {"m = a\nn = b;", "FILE:2:1: expected \";\", not \"n\""},
    {"m = a;\r\n\r\nn b;", "FILE:3:3: expected \"=\", not \"b\""},
    {"m = a;\n= b;", "FILE:2:1: expected the name of a metric, not \"=\""},
    {"m = a;\nunused = b +\n   * c;", "FILE:3:4: expected a number"},
    {"/* \xc3\xa9 */ m = $;", "FILE:1:13: unexpected character \"$\""},
    {"m = a;\nm = b;", "FILE:2: \"m\" is already defined at FILE:1"},
    {"m = x;\nx = y + 1;\ny = 2 * x;",
     "FILE:3:9: these metrics refer to each other in a cycle: x -> y -> x"},
};

START_TEST(file_mistake_is_named_with_its_place)
{
    struct outcome outcome = rig_file(mistakes[_i][0]);

    ck_assert_int_eq(outcome.result, -EINVAL);
    ck_assert_contains(outcome.error.message, mistakes[_i][1]);
}
END_TEST

/* m refers to a chain of this many metrics, each of which names the next twice. */
static struct outcome chain(int length, const char *before, const char *after)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    fprintf(out, "m = m1; m%d = a;\n", length);
    for (int i = 1; i < length; i++)
        fprintf(out, "m%d = %s m%d + m%d %s;\n", i, before, i + 1, i + 1, after);
    fclose(out);
    return rig_file(text);
}

START_TEST(a_referenced_metric_is_computed_once)
{
    struct outcome outcome = chain(COMPILER_MAX_REFERENCES, "", "");

    ck_assert_double_eq(outcome.value, ldexp(1, COMPILER_MAX_REFERENCES));
    ck_assert_uint_eq(outcome.cost, COMPILER_MAX_REFERENCES - 1);
}
END_TEST

START_TEST(references_have_limits)
{
    struct outcome outcome = chain(COMPILER_MAX_REFERENCES + 1, "", "");

    ck_assert_int_eq(outcome.result, -EINVAL);
    ck_assert_contains(outcome.error.message, "at most 256 deep");
    outcome = chain(200, "1+(1+(1+(1+(1+(1+(1+(1+(1+(1+(1+(1+(1+(1+(1+(1+(1+(1+(1+(1+(",
                    "))))))))))))))))))))");
    ck_assert_contains(outcome.error.message, "nested too deeply");
    outcome = chain(CATALOG_MAX_USER_METRICS, "", "");
    ck_assert_contains(outcome.error.message, "at most 20000 metrics");
}
END_TEST

static const struct {
    const char *text;
    double scale;
    const char *unit;
} scales[] = {
    {NULL, 1, NULL},
    {"4", 4, NULL},
    {"100%", 100, "%"},
    {"6.103515625e-5MiB", 6.103515625e-5, "MiB"},
    {"1e3per_1k_instr", 1e3, "per_1k_instr"},
    {"1cycles / transaction", 1, "cycles / transaction"},
    {"nanoseconds", 1, "nanoseconds"},
};

START_TEST(scale_unit_is_a_number_and_a_unit)
{
    const char *unit;

    ck_assert_double_eq(
        definition_scale(&(struct definition){.scale_unit = scales[_i].text}, &unit),
        scales[_i].scale);
    ck_assert_pstr_eq(unit, scales[_i].unit);
}
END_TEST

TCase *statement_tests(void)
{
    TCase *tests = tcase_create("statements");

    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, file_gives_the_same_however_it_is_typed, 0, ARRAY_COUNT(files));
    tcase_add_loop_test(tests, file_mistake_is_named_with_its_place, 0, ARRAY_COUNT(mistakes));
    tcase_add_test(tests, a_referenced_metric_is_computed_once);
    tcase_add_test(tests, references_have_limits);
    tcase_add_loop_test(tests, scale_unit_is_a_number_and_a_unit, 0, ARRAY_COUNT(scales));
    return tests;
}
