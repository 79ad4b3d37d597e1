#include "cli/why/words.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/clock.h"
#include "cli/output/table_text.h"

#define LEAST_LINE 0.005 /* of the time that it ran, waited or stalled */
#define MOST_LINES 64
#define WIDEST_COLUMN 64 /* a longer line has its figures further right */
#define MOST_ELSEWHERE 3

struct phrase {
    char text[TABLE_NUMBER_SIZE];
};

static struct phrase duration(double nanoseconds)
{
    struct phrase phrase;

    if (nanoseconds >= 99.95 * MILLISECOND)
        snprintf(phrase.text, sizeof phrase.text, "%.2f s", nanoseconds / SECOND);
    else
        snprintf(phrase.text, sizeof phrase.text, "%.*f ms", nanoseconds > 0,
                 nanoseconds / MILLISECOND);
    return phrase;
}

static struct phrase number(double value)
{
    struct phrase phrase;

    table_text_count(phrase.text, (uint64_t)(value + 0.5));
    return phrase;
}

/* What a task can be doing, other than sleeping of its own accord. */
enum task_state {
    STATE_WAITED,
    STATE_DISK,
    STATE_QUEUED, /* which is no state: its requests took time, and no task stalled for them */
    STATE_MEMORY,
    STATE_KERNEL,
    STATE_FROZEN,
    STATE_STOLEN,
    STATE_RAN,
    STATE_COUNT,
};

struct account_line {
    char text[CAUSE_TEXT_SIZE];
    enum task_state state;
    bool is_part;
    double time, state_time;
};

/* How a cgroup's time went: a line for each state, and below it for its parts. */
struct time_account {
    struct account_line lines[MOST_LINES];
    size_t count;
    double states[STATE_COUNT], whole;
};

static struct account_line *add_line(struct time_account *account, enum task_state state,
                                     double time, const char *text)
{
    struct account_line *line = &account->lines[account->count];

    *line = (struct account_line){"", state, true, time, account->states[state]};
    snprintf(line->text, sizeof line->text, "%s", text);
    account->count += time > LEAST_LINE * account->whole && account->count + 1 < MOST_LINES;
    return line;
}

static const struct cause *find_cause(const struct verdict *verdict, enum cause_kind kind)
{
    static const struct cause none;

    for (size_t i = 0; i < verdict->cause_count; i++)
        if (verdict->causes[i].kind == kind)
            return &verdict->causes[i];
    return &none;
}

static void add_states(struct time_account *account, const struct verdict *verdict)
{
    static const char *const words[STATE_COUNT] = {"waited for a CPU",
                                                   "stalled on disk",
                                                   "had requests held up on disk",
                                                   "stalled for memory",
                                                   "stalled in the kernel",
                                                   "was frozen",
                                                   "was stopped by the hypervisor",
                                                   "ran"};
    const uint64_t *numbers = verdict->numbers;
    const struct cause *disk = find_cause(verdict, CAUSE_DISK);
    double *states = account->states;
    double shared = find_cause(verdict, CAUSE_DISK_NEIGHBOUR)->seconds * SECOND;

    states[STATE_WAITED] = (double)MAX(numbers[NUMBER_WAIT_TIME], numbers[NUMBER_WAIT_THROTTLED]);
    states[STATE_DISK] = (double)numbers[NUMBER_STALL_DISK];
    states[STATE_QUEUED] = shared > states[STATE_DISK] + MILLISECOND ? shared : 0;
    states[STATE_MEMORY] = (double)numbers[NUMBER_STALL_MEMORY];
    /* Without a shortage, the cause `kernel` has the stalls for memory too. */
    bool is_short = find_cause(verdict, CAUSE_MEMORY)->seconds > 0 ||
                    find_cause(verdict, CAUSE_MEMORY_LIMIT)->seconds > 0;
    double kernel = find_cause(verdict, CAUSE_KERNEL)->seconds * SECOND;
    double rest = (double)numbers[NUMBER_STALL_TIME] - states[STATE_DISK] - states[STATE_MEMORY];
    states[STATE_KERNEL] = MAX(MAX(rest, is_short ? kernel : kernel - states[STATE_MEMORY]), 0);
    states[STATE_FROZEN] = find_cause(verdict, CAUSE_FROZEN)->seconds * SECOND;
    states[STATE_STOLEN] = (double)numbers[NUMBER_STEAL_TIME];
    states[STATE_RAN] = (double)numbers_ran(numbers);
    for (int state = 0; state < STATE_COUNT; state++)
        account->whole += states[state];
    for (enum task_state state = 0; state < STATE_COUNT; state++) {
        struct account_line *line = add_line(account, state, states[state], words[state]);
        const char *function = state == STATE_KERNEL ? find_cause(verdict, CAUSE_KERNEL)->function
                               : state == STATE_DISK ? disk->function
                                                     : "";

        line->is_part = false;
        if (state == STATE_DISK && *disk->device)
            text_append(line->text, sizeof line->text, " %s", disk->device);
        if (*function)
            text_append(line->text, sizeof line->text, ", in %s", function);
    }
}

/* A quota's time is shared among those who used it up, and what is left is its own. */
static void add_culprits(struct time_account *account, enum task_state state,
                         const struct cause *cause)
{
    char text[CAUSE_TEXT_SIZE];
    double left = cause->seconds;

    for (size_t i = 0; i < cause->culprit_count; i++) {
        struct account_line *line = add_line(account, state, cause->culprits[i].seconds * SECOND,
                                             cause->kind == CAUSE_QUOTA ? "for a quota " : "");

        text_append(line->text, sizeof line->text, "%s", cause_culprit_phrase(cause, i, text));
        left -= cause->culprits[i].seconds;
    }
    if (cause->kind == CAUSE_QUOTA || cause->kind == CAUSE_DISK_LIMIT) {
        struct account_line *line = add_line(account, state, left * SECOND, "for ");

        text_append(line->text, sizeof line->text, "%s",
                    cause->culprit_count ? "a quota that it used itself"
                                         : cause_phrase(cause, text));
    }
}

static void add_parts(struct time_account *account, const struct verdict *verdict)
{
    const uint64_t *numbers = verdict->numbers;
    const struct cause *threads = find_cause(verdict, CAUSE_THREADS);
    char text[CAUSE_TEXT_SIZE];

    add_culprits(account, STATE_WAITED, find_cause(verdict, CAUSE_NEIGHBOUR));
    add_culprits(account, STATE_WAITED, find_cause(verdict, CAUSE_LOW_WEIGHT));
    add_culprits(account, STATE_WAITED, find_cause(verdict, CAUSE_QUOTA));
    add_line(account, STATE_WAITED, threads->seconds * SECOND,
             !verdict->node->parent && verdict->node->who.path ? "behind other tasks of the host"
             : threads->culprit_count ? cause_culprit_phrase(threads, 0, text)
                                      : "behind its own threads");
    add_line(account, STATE_WAITED, (double)numbers[NUMBER_WAIT_SELF] - threads->seconds * SECOND,
             "while it was freeing memory");
    add_line(account, STATE_WAITED, (double)numbers[NUMBER_WAIT_IDLE], "for an idle CPU to wake");
    add_line(account, STATE_WAITED, why_unexplained(numbers), "cause unknown");
    add_culprits(account, account->states[STATE_QUEUED] ? STATE_QUEUED : STATE_DISK,
                 find_cause(verdict, CAUSE_DISK_NEIGHBOUR));
    add_culprits(account, STATE_DISK, find_cause(verdict, CAUSE_DISK_LIMIT));

    double reread = account->states[STATE_DISK];
    for (enum cause_kind kind = CAUSE_DISK_NEIGHBOUR; kind <= CAUSE_DISK; kind++)
        reread -= find_cause(verdict, kind)->seconds * SECOND;
    add_line(account, STATE_DISK, reread, "reading again what it had no memory to keep");
    add_line(account, STATE_KERNEL, (double)numbers[NUMBER_STALL_LOCK], "for a lock");
    add_line(account, STATE_RAN, (double)numbers[NUMBER_RECLAIM_TIME], "freeing memory");
    add_line(account, STATE_RAN, (double)numbers[NUMBER_IRQ_TIME], "taken by interrupts");
}

static int compare_lines(const void *left, const void *right)
{
    const struct account_line *a = left, *b = right;

    return COMPARE(b->state_time, a->state_time)
               ?: (int)a->state - (int)b->state
               ?: a->is_part - b->is_part
               ?: COMPARE(b->time, a->time) ?: strcmp(a->text, b->text);
}

static int line_width(const struct account_line *line)
{
    return 2 * line->is_part + table_text_width(line->text);
}

static void write_account(FILE *stream, struct time_account *account)
{
    struct account_line *end = account->lines + account->count;
    int width = 0;

    qsort(account->lines, account->count, sizeof *account->lines, compare_lines);
    for (const struct account_line *line = account->lines; line < end; line++)
        width = line_width(line) > WIDEST_COLUMN ? width : MAX(width, line_width(line));
    for (const struct account_line *line = account->lines; line < end; line++) {
        fprintf(stream, "  %s%s%*s %9s", line->is_part ? "  " : "", line->text,
                MAX(width - line_width(line), 0), "", duration(line->time).text);
        fprintf(stream, line->is_part ? "\n" : " %4.0f %%\n", 100 * line->time / account->whole);
    }
}

static void write_long_waits(FILE *stream, const uint64_t *numbers)
{
    double over_1ms = (double)numbers[NUMBER_WAITS_OVER_1MS];
    double over_10ms = (double)numbers[NUMBER_WAITS_OVER_10MS];
    double over_100ms = (double)numbers[NUMBER_WAITS_OVER_100MS];

    if (!over_1ms)
        return;
    fprintf(stream, "  %s wait%s took over 1 ms", number(over_1ms).text, over_1ms == 1 ? "" : "s");
    if (over_10ms)
        fprintf(stream, ", %s%s over 10 ms", over_100ms ? "" : "and ", number(over_10ms).text);
    if (over_100ms)
        fprintf(stream, ", and %s over 100 ms", number(over_100ms).text);
    fputc('\n', stream);
}

/* Each of the next three ends a line that has its subject. */
static void write_cause(FILE *stream, const struct cause *cause, double seconds)
{
    char text[CAUSE_TEXT_SIZE];

    fprintf(stream, " lost %s in %s to %s\n", duration(cause->seconds * SECOND).text,
            duration(seconds * SECOND).text, cause_phrase(cause, text));
    for (size_t i = 0; cause->kind == CAUSE_MEMORY && i < MIN(cause->culprit_count, 3); i++)
        fprintf(stream, "    %s\n", cause_culprit_phrase(cause, i, text));
    if (cause->kind == CAUSE_INTERRUPTS)
        fputs("    whose traffic raised them cannot be seen\n", stream);
}

static void write_finding(FILE *stream, const struct why_subject *subject, enum why_finding finding)
{
    double seconds = why_seconds(subject->frame);

    if (finding == FINDING_UNEXPLAINED)
        fprintf(stream, " waited %s for a CPU, for a cause that was not measured\n",
                duration(why_unexplained(why_numbers(subject))).text);
    else if (finding == FINDING_MAJOR_FAULTS)
        fprintf(stream, " took %s major page faults a second: it waits for disk or swap\n",
                number(subject->counts[WHY_MAJOR_FAULTS] / seconds).text);
    else if (finding == FINDING_FAULTS)
        fprintf(stream, " took %s page faults a second: it keeps touching new memory\n",
                number(subject->counts[WHY_FAULTS] / seconds).text);
    else if (finding == FINDING_LOW_IPC)
        fprintf(stream, " did only %.2f instructions a cycle: the CPU mostly stalls\n",
                why_ipc(subject));
    else
        fprintf(stream, " missed the cache %.0f times in 1,000 instructions: it waits for memory\n",
                why_cache_mpki(subject));
}

static bool is_complete(const struct frame *frame)
{
    uint64_t needed = NUMBER_BIT(NUMBER_WAIT_OTHERS) | NUMBER_BIT(NUMBER_STALL_TIME);

    return (frame->measured & needed) == needed && !frame->gaps;
}

static void write_running(FILE *stream, const struct frame *frame, double ran)
{
    if (!(frame->measured & NUMBER_BIT(NUMBER_RUN_TIME)))
        fputs(" ran for a time that was not measured\n", stream);
    else
        fprintf(stream, " %s%s in %s\n", ran ? "ran " : "did not run",
                ran ? duration(ran).text : "", duration(why_seconds(frame) * SECOND).text);
}

void why_write_answer(FILE *stream, const char *title, const struct why_subject *subject,
                      const struct verdict *verdict)
{
    unsigned findings = why_findings(subject) & ~(1U << FINDING_WAITING);
    bool stands_out = verdict->standing_count || findings;
    double seconds = why_seconds(subject->frame);
    double caused = (double)verdict->numbers[NUMBER_WAIT_CAUSED];
    struct time_account account = {0};
    const char *start = "";

    fprintf(stream, "%s%s", title, subject->own_only ? ", in its own tasks," : "");
    for (size_t i = 0; i < verdict->standing_count; i++, start = "  it") {
        fputs(start, stream);
        write_cause(stream, &verdict->causes[i], seconds);
    }
    for (enum why_finding finding = 0; finding < FINDING_COUNT; finding++) {
        if (!(findings >> finding & 1))
            continue;
        fputs(start, stream);
        start = "  it";
        write_finding(stream, subject, finding);
    }
    add_states(&account, verdict);
    add_parts(&account, verdict);
    if (!stands_out)
        write_running(stream, subject->frame, account.states[STATE_RAN]);
    if (stands_out || account.count > 1)
        write_account(stream, &account);
    write_long_waits(stream, verdict->numbers);
    if (caused >= seconds * SECOND / 10)
        fprintf(stream, "  others waited %s behind it\n", duration(caused).text);
    if (!stands_out)
        fprintf(stream, "  nothing stands out%s\n",
                is_complete(subject->frame) ? "" : " in what could be measured");
    if (!verdict->standing_count)
        fputs("  a wait for a socket or for an application's lock looks like idling here\n",
              stream);
}

bool why_is_elsewhere(const struct verdict *verdict, const struct frame_node *node)
{
    const struct cause *first = verdict->causes;

    return (first->is_incident || first->kind == CAUSE_FROZEN) &&
           !cause_table[first->kind].is_quiet && !frame_holds(verdict->node, node);
}

void why_write_elsewhere(FILE *stream, const struct frame *frame, const struct verdicts *host,
                         const struct frame_node *node)
{
    char text[CAUSE_TEXT_SIZE];

    for (size_t i = 0, told = 0; i < host->count && told < MOST_ELSEWHERE; i++) {
        const struct verdict *verdict = &host->items[i];

        if (why_is_elsewhere(verdict, node))
            fprintf(stream, "%s  %s\n", told++ ? "" : "\nElsewhere on the host:\n",
                    cause_sentence(verdict->causes, verdict->node->who.identity->title,
                                   why_seconds(frame), text));
    }
}

/* Pods and their containers go together by their class of service. */
static const struct frame_node *group_of(const struct verdict *verdict)
{
    const struct frame_node *node = verdict->node;

    while (node->parent && (node == verdict->node || node->who.identity->pod))
        node = node->parent;
    return node;
}

static int compare_groups(const void *left, const void *right)
{
    const struct verdict *a = *(const struct verdict *const *)left;
    const struct verdict *b = *(const struct verdict *const *)right;

    return COMPARE(group_of(a)->index, group_of(b)->index) ?: COMPARE(a, b);
}

void why_write_yielders(FILE *stream, const struct verdict **verdicts, size_t count)
{
    char text[CAUSE_TEXT_SIZE];

    qsort((void *)verdicts, count, sizeof(struct verdict *), compare_groups);
    for (size_t first = 0, end = 0; first < count; first = end) {
        const struct frame_node *group = group_of(verdicts[first]);
        double seconds = 0;

        for (; end < count && group_of(verdicts[end]) == group; end++)
            seconds += verdicts[end]->causes->seconds;
        if (end - first > 1)
            fprintf(stream, "%zu cgroups in ", end - first);
        fprintf(stream, "%s lost %s to %s\n",
                (end - first > 1 ? group : verdicts[first]->node)->who.identity->title,
                duration(seconds * SECOND).text, cause_phrase(verdicts[first]->causes, text));
    }
}

void why_write_calm(FILE *stream, const struct frame *frame)
{
    fprintf(stream,
            is_complete(frame) ? "Nothing stands out: in %s, no cgroup lost much time.\n"
                               : "Nothing stands out in what could be measured in %s.\n",
            duration(why_seconds(frame) * SECOND).text);
    fputs("A wait for a socket or for an application's lock looks like idling here.\n", stream);
}

void why_write_gap(FILE *stream, const struct frame_gap_words *gap)
{
    fprintf(stream, "Not measured: %s, as %s.", gap->what, gap->reason);
}
