#include "metrics/program.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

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

/* A step as it is run. Those of one depth and operation form a batch, which needs no branch. */
struct instruction {
    struct step step;
    int result;
    unsigned depth;
    unsigned batch_size; /* of a batch's first */
};

struct program {
    struct step *steps;
    double *values;
    struct copied_step *copies;
    size_t count, capacity;
    unsigned round;
    size_t copied;
    struct known_step *known;
    struct instruction *instructions; /* once it is sealed */
    bool had_nan;
};

struct program *program_new(void)
{
    return calloc(1, sizeof(struct program));
}

static void end_building(struct program *program)
{
    HASH_RELEASE(program->known, free);
    free(TAKE(program->copies));
}

void program_free(struct program *program)
{
    if (!program)
        return;
    end_building(program);
    free(program->instructions);
    free(program->steps);
    free(program->values);
    free(program);
}

/* Of 64-bit integers, as in perf. */
static double modulo(double left, double right)
{
    if (!(fabs(left) < 0x1p63 && fabs(right) < 0x1p63 && fabs(right) >= 1))
        return NAN;
    return (double)((int64_t)left % (int64_t)right);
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

static int compare_instructions(const void *left_item, const void *right_item)
{
    const struct instruction *left = left_item, *right = right_item;

    if (left->depth != right->depth)
        return left->depth < right->depth ? -1 : 1;
    return (int)left->step.operation - (int)right->step.operation;
}

int program_seal(struct program *program)
{
    struct instruction *all = calloc(program->count + 1, sizeof *all);

    if (!all)
        return -ENOMEM;
    for (size_t i = 0; i < program->count; i++) {
        all[i] = (struct instruction){program->steps[i], (int)i, 0, 1};
        for (int j = 0; j < operand_count(&all[i].step); j++)
            all[i].depth = MAX(all[i].depth, all[all[i].step.operands[j]].depth + 1);
    }
    qsort(all, program->count, sizeof *all, compare_instructions);
    for (size_t i = program->count; i > 1; i--)
        if (compare_instructions(&all[i - 2], &all[i - 1]) == 0)
            all[i - 2].batch_size += all[i - 1].batch_size;
    program->instructions = all;
    end_building(program);
    return 0;
}

/* Inlined with a constant operation, this is one tight loop. */
static inline __attribute__((always_inline)) void
run_binary(enum operation operation, const struct instruction *batch, double *values)
{
    for (const struct instruction *next = batch; next < batch + batch->batch_size; next++)
        values[next->result] =
            compute(operation, values[next->step.operands[0]], values[next->step.operands[1]]);
}

static void run_batch(struct program *program, const struct instruction *batch,
                      const double *inputs, double seconds)
{
    const struct instruction *end = batch + batch->batch_size;
    double *values = program->values;

    switch (batch->step.operation) {
    case OP_CONSTANT:
        break;
    case OP_INPUT:
        for (; batch < end; batch++) {
            values[batch->result] = inputs[batch->step.operands[0]];
            program->had_nan |= isnan(values[batch->result]);
        }
        break;
    case OP_SECONDS:
        values[batch->result] = seconds;
        break;
    case OP_SELECT:
        for (; batch < end; batch++)
            values[batch->result] =
                values[batch->step.operands[values[batch->step.operands[1]] != 0 ? 0 : 2]];
        break;
    case OP_ADD:
        run_binary(OP_ADD, batch, values);
        break;
    case OP_SUBTRACT:
        run_binary(OP_SUBTRACT, batch, values);
        break;
    case OP_MULTIPLY:
        run_binary(OP_MULTIPLY, batch, values);
        break;
    case OP_DIVIDE:
        run_binary(OP_DIVIDE, batch, values);
        break;
    default:
        run_binary(batch->step.operation, batch, values);
    }
}

const double *program_run(struct program *program, const double *inputs, double seconds)
{
    program->had_nan = false;
    for (size_t i = 0; i < program->count; i += program->instructions[i].batch_size)
        run_batch(program, &program->instructions[i], inputs, seconds);
    return program->values;
}

bool program_had_nan_input(const struct program *program)
{
    return program->had_nan;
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
