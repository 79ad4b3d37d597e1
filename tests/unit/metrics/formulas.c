#include <math.h>
#include <stdio.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "metrics/formula.h"
#include "rig.h"
#include "unit.h"

static const struct {
    const char *formula;
    double value;
} values[] = {
    {"a + b * c", 17},
    {"(a + b) * c", 25},
    {"c - b - a", 0},
    {"c * 12 / b / a", 10},
    {"-a * -b - -c", 11},
    {"17.9 % c", 2},
    {"1e3 + 1.5e-1 + .5 + 2. + 1E+1 + 0x10", 1028.65},
    {"a < b", 1},
    {"a > b", 0},
    {"a + b > c - 1", 1},
    {"a & b", 1},
    {"a & zero", 0},
    {"zero | b", 1},
    {"a ^ b", 0},
    {"a ^ zero", 1},
    {"a | b ^ c", 1},
    {"a ^ b & zero", 1},
    {"zero & a < b", 0},
    {"a if b else c", 2},
    {"a if zero else b if zero else c", 5},
    {"a + 1 if a > b else b + 1", 4},
    {"a if NaN else b", 2},
    {"a if a / zero else b", 2},
    {"min(a, b) + 10 * max(a, b)", 32},
    {"max(a if zero else c, b)", 5},
    {"d_ratio(b, a)", 1.5},
    {"d_ratio(b, zero)", 0},
    {"c / duration_time", 0.5},
    {"#num_dies + #NUM_CORES + #system_tsc_freq",
     LITERAL_NUM_DIES + LITERAL_NUM_CORES + LITERAL_SYSTEM_TSC_FREQ},
    {"has_event(page-faults) + has_event(no-such-event) + has_event(page\\-faults)", 2},
    {"pmu@x\\,y\\=1@ + pmu@x,y=1@", 22},
    {"page\\-faults", 7},
    {"page-faults/a", 3.5},
    {"a*page-faults", 14},
    {"c-b", 2},
    {"c-1", 4},
    {"page-faults-minor-faults", 3},
    {"c-page-faults-1", -3},
    {"duration_time-a", 8},
    {"1 if a else-1", 1},
    {"a / zero", NAN},
    {"zero / zero", NAN},
    {"a % zero", NAN},
    {"min(zero / zero, 1)", NAN},
    {"max(0, zero / zero)", NAN},
};

START_TEST(formula_gives_its_value)
{
    struct outcome outcome = rig_formula(values[_i].formula);

    ck_assert_msg(outcome.result == 0, "%s: %s", values[_i].formula, outcome.error.message);
    if (isnan(values[_i].value))
        ck_assert_double_nan(outcome.value);
    else
        ck_assert_double_eq_tol(outcome.value, values[_i].value, 1e-9);
}
END_TEST

static const char *const mistakes[][2] = {
    {"", "FILE:1:5: expected a number, a name or \"(\" at the end"},
    {"a + * b", "FILE:1:9: expected a number, a name or \"(\", not \"*\""},
    {"a b", "FILE:1:7: expected an operator, not \"b\""},
    {"(a + b", "FILE:1:11: expected an operator or \")\" at the end"},
    {"a + b)", "FILE:1:10: expected an operator, not \")\""},
    {"a if b", "expected an operator or \"else\""},
    {"min(a)", "FILE:1:10: expected an operator or \",\""},
    {"min a", "expected \"(\", not \"a\""},
    {"has_event()", "expected a name"},
    {"has_event(a b)", "expected \")\""},
    {"sqrt(a)", "unknown function \"sqrt\""},
    {"a >= b", "FILE:1:7: there is no \">=\""},
    {"a \xc3\x97 b", "FILE:1:7: unexpected character \"\xc3\x97\""},
    {"#smt_onn", "FILE:1:5: unknown literal \"#smt_onn\"; did you mean \"#SMT_on\"?"},
    {"#frobnicate", "unknown literal"},
    {"1e999", "too large"},
    {"a /* b", "FILE:1:7: this comment never ends"},
    {"m + 1", "FILE:1:5: these metrics refer to each other in a cycle: m -> m"},
};

START_TEST(mistake_is_named_with_its_place)
{
    struct outcome outcome = rig_formula(mistakes[_i][0]);

    ck_assert_int_eq(outcome.result, -EINVAL);
    ck_assert_contains(outcome.error.message, mistakes[_i][1]);
}
END_TEST

START_TEST(unknown_name_is_a_lack_and_keeps_its_hyphens)
{
    struct outcome outcome = rig_formula("1 + page-fault");

    ck_assert_int_eq(outcome.result, -ENOENT);
    ck_assert_contains(outcome.error.message, "FILE:1:9: no event \"page-fault\"");
    outcome = rig_formula("a / duration_tim");
    ck_assert_contains(outcome.error.message, "\"duration_time\"");
}
END_TEST

START_TEST(dead_branches_need_no_events)
{
    struct outcome outcome =
        rig_formula("(absent if has_event(absent) else b) + (c if #num_dies > 1 else absent)");

    ck_assert_int_eq(outcome.result, 0);
    ck_assert_str_eq(outcome.used, "bc");
    ck_assert_uint_eq(outcome.cost, 1);
}
END_TEST

START_TEST(constants_fold_and_equal_parts_are_shared)
{
    ck_assert_uint_eq(rig_formula("a * (1 + 2 * max(3, 4))").cost, 1);
    ck_assert_uint_eq(rig_formula("(a + b) / (a + b + c)").cost, 3);
}
END_TEST

static char *repeat(const char *before, size_t times, const char *middle, const char *after)
{
    char *text = malloc(times * (strlen(before) + strlen(after)) + strlen(middle) + 1), *end = text;

    for (size_t i = 0; i < times; i++)
        end = stpcpy(end, before);
    end = stpcpy(end, middle);
    for (size_t i = 0; i < times; i++)
        end = stpcpy(end, after);
    return text;
}

static struct outcome repeated(const char *before, size_t times, const char *after)
{
    AUTO_FREE char *formula = repeat(before, times, "a", after);

    return rig_formula(formula);
}

START_TEST(limits_hold_and_are_named)
{
    struct outcome outcome;

    ck_assert_double_eq(repeated("(1+", FORMULA_MAX_NESTING, ")").value, FORMULA_MAX_NESTING + 2);
    ck_assert_double_eq(repeated("a + ", FORMULA_MAX_TOKENS / 2 - 1, "").value, FORMULA_MAX_TOKENS);
    outcome = repeated("(", FORMULA_MAX_NESTING + 1, ")");
    ck_assert_contains(outcome.error.message, "nest at most 100 deep");
    outcome = repeated("a + ", FORMULA_MAX_TOKENS, "");
    ck_assert_contains(outcome.error.message, "at most 20000 tokens");
    outcome = repeated("- ", 5000, "");
    ck_assert_contains(outcome.error.message, "nested too deeply");
    outcome = repeated("b if zero else ", 2000, "");
    ck_assert_contains(outcome.error.message, "nested too deeply");
    outcome = repeated("x", FORMULA_MAX_NAME, "");
    ck_assert_contains(outcome.error.message, "at most 1024 characters");
}
END_TEST

/* Prints a random expression with no more parentheses than precedence needs, and computes it. */
static double generate(FILE *out, uint64_t *seed, int depth, int least_level)
{
    static const char operators[] = "|^&<>+-*/";
    static const int levels[] = {1, 2, 3, 4, 4, 5, 5, 6, 6};
    static const double leaves[] = {2, 3, 5};
    unsigned pick = unit_random(seed) % (depth ? 9 : 3);

    if (!depth) {
        fputc("abc"[pick], out);
        return leaves[pick];
    }
    fputs(levels[pick] < least_level ? "(" : "", out);
    double x = generate(out, seed, (int)(unit_random(seed) % (unsigned)depth), levels[pick]);
    fprintf(out, unit_random(seed) % 2 ? " %c " : "%c", operators[pick]);
    double y = generate(out, seed, depth - 1, levels[pick] + 1);
    fputs(levels[pick] < least_level ? ")" : "", out);

    const double results[] = {
        x != 0 || y != 0,    (x != 0) != (y != 0), x != 0 && y != 0, x<y, x> y, x + y, x - y, x * y,
        y != 0 ? x / y : NAN};
    return results[pick];
}

START_TEST(random_formulas_agree_with_direct_arithmetic)
{
    uint64_t seed = 4;

    for (int i = 0; i < 500; i++) {
        AUTO_FREE char *text = NULL;
        size_t size;
        FILE *out = open_memstream(&text, &size);
        double expected = generate(out, &seed, 1 + i % 6, 0);

        fclose(out);
        struct outcome outcome = rig_formula(text);
        ck_assert_msg(outcome.result == 0, "%s: %s", text, outcome.error.message);
        ck_assert_msg(isnan(expected) ? isnan(outcome.value) : outcome.value == expected,
                      "%s is %g, not %g", text, expected, outcome.value);
    }
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("metrics");
    TCase *tests = tcase_create("formulas");

    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, formula_gives_its_value, 0, ARRAY_COUNT(values));
    tcase_add_loop_test(tests, mistake_is_named_with_its_place, 0, ARRAY_COUNT(mistakes));
    tcase_add_test(tests, unknown_name_is_a_lack_and_keeps_its_hyphens);
    tcase_add_test(tests, dead_branches_need_no_events);
    tcase_add_test(tests, constants_fold_and_equal_parts_are_shared);
    tcase_add_test(tests, limits_hold_and_are_named);
    tcase_add_test(tests, random_formulas_agree_with_direct_arithmetic);
    suite_add_tcase(suite, tests);
    suite_add_tcase(suite, statement_tests());
    return suite;
}
