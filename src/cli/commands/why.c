/* collectd-perf why: what holds a cgroup up, in words. */
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "cli/output/paragraph.h"
#include "cli/output/print.h"
#include "cli/ticker.h"
#include "cli/why/answer_json.h"
#include "cli/why/names.h"
#include "cli/why/past.h"
#include "cli/why/words.h"

#define DEFAULT_SECONDS "5"
#define MOST_SHOWN 5 /* of the worst */
#define FEWEST_SAMPLES 4

enum {
    INTERVAL,
    SINCE,
    UNTIL,
    JSON
};

/* The judge's numbers come whatever is listed, and run-time is there on any machine. */
static char document[] = "{'events': ['run-time', ['page-faults', 'major-faults'],"
                         "  ['cycles', 'instructions'], 'cache-misses']}";

struct why_question {
    struct invocation *call;
    struct options options; /* the call's, with another document; owns nothing */
    struct why_name *names;
    struct strings patterns;
    struct why_watch watch;

    struct why_list list;
    struct verdicts verdicts; /* one for each of the list */
};

static void question_clear(struct why_question *question)
{
    verdicts_clear(&question->verdicts);
    free(question->list.items);
    why_watch_close(&question->watch);
    strings_clear(&question->patterns);
    for (size_t i = 0; question->names && i < question->call->argument_count; i++)
        free(question->names[i].path);
    free(question->names);
}

static int print_gaps(const struct why_watch *watch)
{
    for (size_t i = 0; i < watch->gap_count; i++) {
        struct paragraph paragraph;

        if (i == 0)
            putchar('\n');
        if (!paragraph_open(&paragraph))
            return -ENOMEM;
        why_write_gap(paragraph.stream, &watch->gaps[i]);
        if (paragraph_print(&paragraph, "", 0) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* The first cgroup that was asked about and has no cause, or NULL. */
static const struct frame_node *first_without_cause(const struct why_question *question)
{
    for (size_t i = 0; question->call->argument_count && i < question->verdicts.count; i++)
        if (!question->verdicts.items[i].standing_count)
            return question->verdicts.items[i].node;
    return NULL;
}

static int print_text(const struct why_question *question)
{
    const struct why_watch *watch = &question->watch;
    const struct verdicts *verdicts = &question->verdicts;
    AUTO_FREE const struct verdict **yielders =
        calloc(verdicts->count + 1, sizeof(struct verdict *));
    bool is_named = question->call->argument_count;
    size_t others = 0, yielding = 0;

    if (!yielders || (is_named && !verdicts->count))
        return yielders ? 0 : -ENOMEM;
    if (!verdicts->count)
        why_write_calm(stdout, watch->sum);
    for (size_t i = 0; i < verdicts->count; i++) {
        const struct verdict *verdict = &verdicts->items[i];

        if (!is_named && verdict->standing_count && verdict->causes->kind == CAUSE_LOW_WEIGHT) {
            yielders[yielding++] = verdict;
        } else if (others++ < MOST_SHOWN || is_named) {
            fputs(i ? "\n" : "", stdout);
            why_write_answer(stdout, verdict->node->who.identity->title, &question->list.items[i],
                             verdict);
        }
    }
    if (!is_named && others > MOST_SHOWN)
        printf("\nSomething stands out in %zu more; --json has them all.\n", others - MOST_SHOWN);
    fputs(others && yielding ? "\n" : "", stdout);
    why_write_yielders(stdout, yielders, yielding);
    if (first_without_cause(question))
        why_write_elsewhere(stdout, watch->sum, &watch->host, first_without_cause(question));
    return print_gaps(watch);
}

static int print_json(const struct why_question *question)
{
    const struct why_watch *watch = &question->watch;
    const struct frame_node *calm = first_without_cause(question);
    struct json_object *object = json_object_new_object(), *elsewhere = json_object_new_array();
    struct json_object *answers = json_object_new_array(), *gaps = json_object_new_array();

    for (size_t i = 0; i < question->list.count; i++)
        json_put(&answers, NULL,
                 why_json_answer(&question->list.items[i], &question->verdicts.items[i]));
    for (size_t i = 0; calm && i < watch->host.count; i++)
        if (why_is_elsewhere(&watch->host.items[i], calm))
            json_put(&elsewhere, NULL, why_json_verdict(&watch->host.items[i]));
    for (size_t i = 0; i < watch->gap_count; i++)
        json_put(&gaps, NULL, why_json_gap(&watch->gaps[i]));
    json_put(&object, "seconds", cause_json_number(why_seconds(watch->sum)));
    json_put(&object, "cgroups", answers);
    json_put(&object, "elsewhere", elsewhere);
    json_put(&object, "not_measured", gaps);
    return output_json(object);
}

static int add_verdict(struct why_question *question, const struct frame_node *node, bool own_only)
{
    struct verdict *verdict = ARRAY_APPEND(question->verdicts.items, question->verdicts.count);

    return verdict ? why_watch_judge(&question->watch, verdict, node, own_only) : -ENOMEM;
}

/* Gives an exit status, or -ENOMEM. A name that fits nothing does not keep the others from their
 * answers. */
static int judge_named(struct why_question *question, const struct log *log)
{
    const struct frame *sum = question->watch.sum;
    AUTO_FREE bool *marks = calloc(2 * sum->node_count + 1, sizeof *marks);
    int status = marks ? STATUS_OK : -ENOMEM;

    verdicts_clear(&question->verdicts);
    for (size_t i = 0; i < question->call->argument_count && marks; i++) {
        bool *judged = marks + sum->node_count;
        struct error error;

        if (why_name_find(&question->names[i], sum, marks, &error) < 0) {
            log_error(log, "%s", error.message);
            status = STATUS_FAILED;
        }
        for (size_t j = 0; j < sum->node_count; j++) {
            if (marks[j] && !judged[j] && add_verdict(question, sum->nodes[j], false) < 0)
                return -ENOMEM;
            judged[j] = marks[j];
        }
    }
    return status;
}

static int answer(struct why_question *question)
{
    const struct invocation *call = question->call;
    struct why_watch *watch = &question->watch;
    struct why_list *list = &question->list;
    int status = judge_named(question, &call->log), result = MIN(status, 0);

    for (size_t i = 0; i < question->verdicts.count && result == 0; i++)
        result = why_list_add(list, why_subject_of(watch, question->verdicts.items[i].node, false));
    if (!call->argument_count)
        result = result ?: why_list_worst(list, watch, call->options.cgroups.count);
    for (size_t i = question->verdicts.count; i < list->count && result == 0; i++)
        result = add_verdict(question, list->items[i].node, list->items[i].own_only);
    why_watch_add_hardware_gap(watch, "the PMU does not count them; --verbose says why");
    return result ?: (call->flags[JSON] ? print_json : print_text)(question) ?: status;
}

static int open_question(struct why_question *question, struct error *error)
{
    struct invocation *call = question->call;
    struct options *own = &question->options;

    *own = call->options;
    own->event_lists = own->metric_lists = own->metrics_files = (struct strings){0};
    own->config_file = NULL;
    own->config = document;
    own->per_cpu = false;
    own->min_age = 0;
    own->culprits = 0;
    if (!(question->names = calloc(call->argument_count + 1, sizeof *question->names)))
        return error_oom(error);
    for (size_t i = 0; i < call->argument_count; i++) {
        question->names[i] = why_name_read(call->arguments[i], options_root(own));
        if (why_name_select(&question->names[i], &question->patterns) < 0)
            return error_oom(error);
    }
    return why_watch_open(&question->watch, own,
                          (struct monitor_request){.judges = true,
                                                   .lists_all = true,
                                                   .explains_gaps = true,
                                                   .warns_of_unmatched = true,
                                                   .insisted = question->patterns},
                          &call->log, error);
}

/* Gives the tick that ends the watch, or a negative errno. */
static int follow(struct why_question *question, struct ticker *ticker, struct error *error)
{
    uint64_t end = clock_read(CLOCK_MONOTONIC) + ticker->period;
    uint64_t step = MIN(ticker->period / FEWEST_SAMPLES, WHY_SAMPLE_PERIOD);
    enum tick tick = TICK_INTERVAL;

    for (uint64_t next = 0; tick == TICK_INTERVAL && next < end;) {
        if (why_watch_sample(&question->watch, error) < 0)
            return error_result(error);
        if (judge_named(question, &silent_log) < 0)
            return error_oom(error);
        ticker->next = next = MIN(clock_read(CLOCK_MONOTONIC) + step, end);
        while ((tick = ticker_wait(ticker, -1)) == TICK_INPUT)
            ;
    }
    return (int)tick;
}

static int run(struct invocation *call, struct error *error)
{
    __attribute__((cleanup(question_clear))) struct why_question question = {.call = call};
    const char *seconds = call->flags[INTERVAL] ?: DEFAULT_SECONDS;
    struct ticker ticker;

    if (call->flags[SINCE] && call->flags[INTERVAL])
        return command_misuse(call, "--since reads the log, and does not watch for an --interval");
    if (call->flags[SINCE] || call->flags[UNTIL])
        return why_past(call, call->flags[SINCE], call->flags[UNTIL], call->flags[JSON], error);
    if (ticker_init(&ticker, call, seconds) != STATUS_OK)
        return STATUS_USAGE;
    if (open_question(&question, error) < 0)
        return error_result(error);
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "Watching for %s s.\n\n", seconds);

    int tick = follow(&question, &ticker, error), status = STATUS_OK;
    if (tick < 0 || (tick != TICK_CLOSED && why_watch_read(&question.watch, error) < 0))
        status = error_result(error);
    else if (tick != TICK_CLOSED && (status = answer(&question)) < 0)
        error_oom(error);
    output_flush();
    ticker_finish();
    return status;
}

const struct command command_why = {
    .name = "why",
    .arguments = "[CGROUP...]",
    .max_arguments = SIZE_MAX,
    .summary = "say why a cgroup is slow, or which ones are",
    .examples = "  collectd-perf why\n"
                "  collectd-perf why docker/redis /system.slice/nginx.service\n"
                "  collectd-perf why --interval 30 --json\n"
                "  collectd-perf why --since 03:00 --until 03:30\n",
    .flags =
        {
            [INTERVAL] = {"interval", "SECONDS", "how long to watch (" DEFAULT_SECONDS ")", 'I'},
            [SINCE] = {"since", "TIME", "tell of past incidents: 15m, 2h, 03:10 or a date", 0},
            [UNTIL] = {"until", "TIME", "the end of that span (now)", 0},
            [JSON] = {"json", NULL, "print the answer as one object", 0},
        },
    .run = run,
};
