#include "metrics/program.h"

#include <errno.h>
#include <math.h>
#include <stdint.h>

#include "base/hash.h"

struct step {
    enum operation operation;
    int operands[3]; /* steps; an OP_INPUT has its input in the first */
};

/* Finds a step by what it computes. */
struct known_step {
    struct step_key {
        struct step step;
        double constant;
    } key;
    int number;
    UT_hash_handle hh;
};

/* What program_copy() made of a step, if `round` is the current one. */
struct copied_step {
    unsigned round;
    int number;
};

struct program {
    struct step *steps;
    double *values;
    struct copied_step *copies;
    size_t count, capacity;
    unsigned round;
    size_t copied;
    struct known_step *known;
};

struct program *program_new(void)
{
    return calloc(1, sizeof(struct program));
}

void program_seal(struct program *program)
{
    HASH_RELEASE(program->known, free);
    free(TAKE(program->copies));
}

void program_free(struct program *program)
{
    if (!program)
        return;
    program_seal(program);
    free(program->steps);
    free(program->values);
    free(program);
}

static double modulo(double left, double right)
{
    return fmod(trunc(left), trunc(right));
}

/* Unlike perf's, min and max keep a NaN: a ratio that is clamped to 1 is not 1 when idle. */
static inline double compute(enum operation operation, double left, double right)
{
    switch (operation) {
    case OP_ADD:
        return left + right;
    case OP_SUBTRACT:
        return left - right;
    case OP_MULTIPLY:
        return left * right;
    case OP_DIVIDE:
        return right == 0 ? NAN : left / right;
    case OP_MODULO:
        return modulo(left, right);
    case OP_LESS:
        return left < right;
    case OP_GREATER:
        return left > right;
    case OP_AND:
        return left != 0 && right != 0;
    case OP_OR:
        return left != 0 || right != 0;
    case OP_XOR:
        return (left != 0) != (right != 0);
    case OP_MIN:
        return left < right || isnan(left) ? left : right;
    case OP_MAX:
        return left > right || isnan(left) ? left : right;
    default:
        return right == 0 ? 0 : left / right;
    }
}

static bool grow(struct program *program)
{
    size_t capacity = program->capacity ? 2 * program->capacity : 16;
    struct step *steps = reallocarray(program->steps, capacity, sizeof *steps);

    if (!steps)
        return false;
    program->steps = steps;
    double *values = reallocarray(program->values, capacity, sizeof *values);
    if (!values)
        return false;
    program->values = values;
    struct copied_step *copies = reallocarray(program->copies, capacity, sizeof *copies);
    if (!copies)
        return false;
    program->copies = copies;
    program->capacity = capacity;
    return true;
}

static int add(struct program *program, struct step step, double constant)
{
    struct step_key key = {step, constant};
    struct known_step *known;

    HASH_FIND(hh, program->known, &key, sizeof key, known);
    if (known)
        return known->number;
    if (program->count == program->capacity && !grow(program))
        return -ENOMEM;
    known = malloc(sizeof *known);
    if (!known)
        return -ENOMEM;
    *known = (struct known_step){.key = key, .number = (int)program->count};
    HASH_ADD(hh, program->known, key, sizeof key, known);
    if (!known->hh.tbl) {
        free(known);
        return -ENOMEM;
    }
    program->steps[program->count] = step;
    program->values[program->count] = constant;
    program->copies[program->count] = (struct copied_step){0};
    return (int)program->count++;
}

int program_constant(struct program *program, double value)
{
    return add(program, (struct step){OP_CONSTANT, {0}}, value);
}

int program_input(struct program *program, unsigned input)
{
    return add(program, (struct step){OP_INPUT, {(int)input}}, 0);
}

int program_seconds(struct program *program)
{
    return add(program, (struct step){OP_SECONDS, {0}}, 0);
}

bool program_is_constant(const struct program *program, int step, double *value)
{
    if (program->steps[step].operation != OP_CONSTANT)
        return false;
    *value = program->values[step];
    return true;
}

int program_binary(struct program *program, enum operation operation, int left, int right)
{
    double left_value, right_value;

    if (left < 0 || right < 0)
        return left < 0 ? left : right;
    if (program_is_constant(program, right, &right_value)) {
        if (program_is_constant(program, left, &left_value))
            return program_constant(program, compute(operation, left_value, right_value));
        if (right_value == 1 && (operation == OP_MULTIPLY || operation == OP_DIVIDE))
            return left;
    }
    return add(program, (struct step){operation, {left, right}}, 0);
}

int program_select(struct program *program, int condition, int chosen, int otherwise)
{
    if (condition < 0)
        return condition;
    if (chosen < 0 || otherwise < 0)
        return chosen < 0 ? chosen : otherwise;
    return add(program, (struct step){OP_SELECT, {chosen, condition, otherwise}}, 0);
}

static int operand_count(const struct step *step)
{
    return step->operation == OP_SELECT ? 3 : step->operation >= OP_ADD ? 2 : 0;
}

/* An operand of the step that has not been copied yet, or -1. */
static int next_to_copy(const struct program *from, int number)
{
    const struct step *step = &from->steps[number];

    for (int i = 0; i < operand_count(step); i++)
        if (from->copies[step->operands[i]].round != from->round)
            return step->operands[i];
    return -1;
}

static int copy_step(struct program *to, const struct program *from, int number)
{
    struct step step = from->steps[number];

    if (!to)
        return 0;
    for (int i = 0; i < operand_count(&step); i++)
        step.operands[i] = from->copies[step.operands[i]].number;
    return add(to, step, step.operation == OP_CONSTANT ? from->values[number] : 0);
}

/* A long sum is a deep tree, so this keeps the way back in the steps instead of recursing. */
int program_copy(struct program *to, struct program *from, int step, program_bind *bind,
                 void *context)
{
    from->round++;
    from->copies[step].number = -1;
    for (;;) {
        int operand = next_to_copy(from, step);

        if (operand >= 0) {
            from->copies[operand].number = step;
            step = operand;
            continue;
        }
        from->copied++;

        int back = from->copies[step].number;
        int copy = from->steps[step].operation == OP_INPUT
                       ? bind(context, (unsigned)from->steps[step].operands[0])
                       : copy_step(to, from, step);
        if (copy < 0 || back < 0)
            return copy;
        from->copies[step] = (struct copied_step){from->round, copy};
        step = back;
    }
}

const double *program_run(struct program *program, const double *inputs, double seconds)
{
    double *values = program->values;

    for (size_t i = 0; i < program->count; i++) {
        const struct step *step = &program->steps[i];
        const int *operands = step->operands;

        switch (step->operation) {
        case OP_CONSTANT:
            break;
        case OP_INPUT:
            values[i] = inputs[operands[0]];
            break;
        case OP_SECONDS:
            values[i] = seconds;
            break;
        case OP_SELECT:
            values[i] = values[operands[values[operands[1]] != 0 ? 0 : 2]];
            break;
        default:
            values[i] = compute(step->operation, values[operands[0]], values[operands[1]]);
        }
    }
    return values;
}

size_t program_steps_copied(const struct program *program)
{
    return program->copied;
}

bool program_uses_seconds(const struct program *program)
{
    for (size_t i = 0; i < program->count; i++)
        if (program->steps[i].operation == OP_SECONDS)
            return true;
    return false;
}

size_t program_cost(const struct program *program)
{
    size_t cost = 0;

    for (size_t i = 0; i < program->count; i++)
        cost += operand_count(&program->steps[i]) > 0;
    return cost;
}
