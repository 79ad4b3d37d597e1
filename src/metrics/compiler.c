#include "metrics/compiler.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "metrics/formula_names.h"

/* Bounds the stack, for formulas that are each deep and refer to each other. */
#define MAX_DEPTH 4096

struct compiled {
    struct metric_view view;
    struct compilation result;
    unsigned references; /* its longest chain of them */
};

/* A definition that is being compiled. */
struct compiler_frame {
    struct compiler *compiler;
    struct definition *definition;
    struct compiler_frame *caller;
    unsigned level, depth;    /* callers, and terms of all of them */
    struct compiled compiled; /* what is known so far */
    struct error *error;
};

static int compile_term(struct compiler_frame *frame, int index);
static int compile_definition(struct compiler_frame *frame);

/* A table's mistake is not the user's, and costs only the metric. */
static int blame(const struct compiler_frame *frame, const struct formula_term *term)
{
    if (frame->error->code == EINVAL && !definition_is_users(frame->definition))
        frame->error->code = ENOENT;
    return definition_blame(frame->definition, term->position, frame->error);
}

static int report_cycle(const struct compiler_frame *frame, const struct definition *again)
{
    struct error *error = frame->error;

    error_format(error, EINVAL, "%.100s", again->name);
    for (const struct compiler_frame *link = frame; link; link = link->caller) {
        error_format(error, EINVAL, "%.100s -> %s", link->definition->name, error->message);
        if (link->definition == again)
            break;
    }
    return error_set(error, EINVAL, "these metrics refer to each other in a cycle: %s",
                     error->message);
}

static int check_reference(const struct compiler_frame *frame, const struct definition *referred)
{
    const struct pmu *core = frame->compiled.view.core;

    if (referred->core && referred->core != core)
        return error_set(frame->error, core ? ENOENT : EXDEV, "%s is not defined for %s",
                         referred->name, core ? core->name : "all core types together");
    for (const struct compiler_frame *link = frame; link; link = link->caller)
        if (link->definition == referred)
            return report_cycle(frame, referred);
    return 0;
}

static int compile_reference(struct compiler_frame *frame, const struct formula_term *term,
                             struct definition *referred)
{
    struct compiler_frame callee = {
        .compiler = frame->compiler,
        .definition = referred,
        .compiled.view = frame->compiled.view,
        .caller = frame,
        .level = frame->level + 1,
        .depth = frame->depth,
        .error = frame->error,
    };

    if (check_reference(frame, referred) < 0)
        return blame(frame, term);

    int step = callee.level <= COMPILER_MAX_REFERENCES ? compile_definition(&callee) : 0;
    if (step < 0)
        return definition_is_users(referred) ? step : blame(frame, term);
    if (callee.level + callee.compiled.references > COMPILER_MAX_REFERENCES) {
        error_format(frame->error, EINVAL, "metrics may refer to each other at most %d deep",
                     COMPILER_MAX_REFERENCES);
        return blame(frame, term);
    }
    frame->compiled.references = MAX(frame->compiled.references, callee.compiled.references + 1);
    /* The tables state a constraint on each metric that needs it. */
    frame->compiled.result.apart |=
        callee.compiled.result.apart && definition_is_users(frame->definition);
    return step;
}

static int compile_name(struct compiler_frame *frame, const struct formula_term *term)
{
    const struct compiler_host *host = &frame->compiler->host;
    struct definition *referred;

    if (strcasecmp(term->name, DURATION_TIME) == 0)
        return program_seconds(frame->compiler->program);
    if (formula_names_metric(frame->compiler, frame->definition, frame->compiled.view.core,
                             term->name, &referred, frame->error) < 0)
        return error_result(frame->error);
    if (referred)
        return compile_reference(frame, term, referred);

    int input = host->input(host->context, frame->definition, term->name, frame->compiled.view,
                            frame->error);
    if (input >= 0)
        return program_input(frame->compiler->program, (unsigned)input);
    if (input == -ENOENT && definition_is_users(frame->definition))
        formula_names_suggest(frame->compiler, term->name, frame->error);
    return blame(frame, term);
}

static int compile_constant(const struct compiler_frame *frame, const struct formula_term *term)
{
    const struct compiler_host *host = &frame->compiler->host;
    double value = term->number;

    if (term->kind != TERM_NUMBER &&
        host->constant(host->context, term, frame->compiled.view, &value, frame->error) < 0)
        return blame(frame, term);
    return program_constant(frame->compiler->program, value);
}

static int compile_if(struct compiler_frame *frame, const struct formula_term *term)
{
    struct program *program = frame->compiler->program;
    int condition = compile_term(frame, term->condition);
    double value;

    if (condition < 0)
        return condition;
    if (program_is_constant(program, condition, &value))
        return compile_term(frame, value != 0 ? term->left : term->right);

    int chosen = compile_term(frame, term->left);
    int otherwise = chosen < 0 ? chosen : compile_term(frame, term->right);
    return otherwise < 0 ? otherwise : program_select(program, condition, chosen, otherwise);
}

/* A long sum leans to the left, so that side is walked in a loop. */
static int compile_binary(struct compiler_frame *frame, int index)
{
    const struct formula_term *terms = frame->definition->formula.terms;
    int at = index;

    while (terms[at].kind == TERM_BINARY)
        at = terms[at].left;

    int step = compile_term(frame, at);
    while (step >= 0 && at != index) {
        at = terms[at].parent;
        step = program_binary(frame->compiler->program, terms[at].operation, step,
                              compile_term(frame, terms[at].right));
    }
    return step;
}

/* With the modifier R, an event stands for its retirement latency, which is a constant here. */
static bool is_latency(const char *name)
{
    return text_ends_with(name, ":R") || text_ends_with(name, "/R");
}

static int compile_term(struct compiler_frame *frame, int index)
{
    const struct formula_term *term = &frame->definition->formula.terms[index];

    if (frame->depth == MAX_DEPTH) {
        error_format(frame->error, EINVAL, "these formulas are nested too deeply");
        return blame(frame, term);
    }
    frame->depth++;
    int step = term->kind == TERM_BINARY                            ? compile_binary(frame, index)
               : term->kind == TERM_IF                              ? compile_if(frame, term)
               : term->kind == TERM_NAME && !is_latency(term->name) ? compile_name(frame, term)
                                                                    : compile_constant(frame, term);
    frame->depth--;
    return step == -ENOMEM ? error_oom(frame->error) : step;
}

static bool forbids_grouping(const struct compiler *compiler, const char *constraint)
{
    if (!constraint)
        return false;
    if (!strcmp(constraint, "NO_GROUP_EVENTS_NMI") || !strcmp(constraint, "NO_NMI_WATCHDOG"))
        return compiler->nmi_watchdog;
    if (!strcmp(constraint, "NO_GROUP_EVENTS_SMT"))
        return compiler->smt_on;
    return !strcmp(constraint, "NO_GROUP_EVENTS");
}

static int compile_definition(struct compiler_frame *frame)
{
    struct definition *definition = frame->definition;
    struct compiled *own = &frame->compiled;

    for (size_t i = 0; i < definition->compiled_count; i++) {
        const struct compiled *known = &definition->compiled[i];

        if (known->view.extent == own->view.extent && known->view.core == own->view.core) {
            *own = *known;
            return own->result.step;
        }
    }
    if (formula_names_parse(frame->compiler, definition, frame->error) < 0)
        return error_result(frame->error);
    own->result.apart = forbids_grouping(frame->compiler, definition->constraint);
    own->result.step = compile_term(frame, (int)definition->formula.count - 1);
    if (own->result.step < 0)
        return own->result.step;
    if (!ARRAY_APPEND(definition->compiled, definition->compiled_count))
        return error_oom(frame->error);
    definition->compiled[definition->compiled_count - 1] = *own;
    return own->result.step;
}

int compiler_check_syntax(struct compiler *compiler, struct error *error)
{
    const struct definitions *all = catalog_definitions(compiler->catalog);

    for (size_t i = 0; i < all->count && definition_is_users(all->items[i]); i++)
        if (formula_names_parse(compiler, all->items[i], error) < 0)
            return error_result(error);
    return 0;
}

int compiler_compile(struct compiler *compiler, struct definition *definition,
                     struct metric_view view, struct compilation *compilation, struct error *error)
{
    struct compiler_frame frame = {
        .compiler = compiler, .definition = definition, .compiled.view = view, .error = error};

    if (compile_definition(&frame) < 0)
        return error_result(error);
    *compilation = frame.compiled.result;
    return 0;
}
