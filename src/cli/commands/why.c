/* collectd-perf why: what holds a cgroup up, in words. */
#include <string.h>
#include <sys/param.h>

#include "cli/output/paragraph.h"
#include "cli/output/print.h"
#include "cli/ticker.h"
#include "cli/why/answer_json.h"
#include "cli/why/past.h"
#include "cli/why/watch.h"

#define DEFAULT_SECONDS "5"
#define MOST_SHOWN 5 /* of the worst */

enum {
    INTERVAL,
    SINCE,
    UNTIL,
    JSON
};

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

static int print_text(const struct invocation *call, const struct why_watch *watch,
                      const struct why_list *list, double seconds)
{
    size_t shown = call->argument_count ? list->count : MIN(list->count, MOST_SHOWN);

    if (call->argument_count && !shown)
        return 0;
    if (!shown)
        why_write_calm(stdout, seconds, watch->sees_waits);
    for (size_t i = 0; i < shown; i++) {
        fputs(i ? "\n" : "", stdout);
        why_write_answer(stdout, &list->items[i], call->options.culprits);
    }
    if (shown < list->count)
        printf("\nSomething stands out in %zu more; --json has them all.\n", list->count - shown);
    return print_gaps(watch);
}

static int print_json(const struct why_watch *watch, const struct why_list *list, double seconds)
{
    struct json_object *object = json_object_new_object();
    struct json_object *answers = json_object_new_array(), *gaps = json_object_new_array();

    for (size_t i = 0; i < list->count; i++)
        json_put(&answers, NULL, why_json_answer(&list->items[i]));
    for (size_t i = 0; i < watch->gap_count; i++)
        json_put(&gaps, NULL, why_json_gap(&watch->gaps[i]));
    json_put(&object, "seconds", why_json_number(seconds));
    json_put(&object, "cgroups", answers);
    json_put(&object, "not_measured", gaps);
    return output_json(object);
}

/* Gives an exit status, or -ENOMEM. A name that fits nothing does not keep the others from their
 * answers. */
static int choose(const struct invocation *call, const struct report *report, struct why_list *list)
{
    int status = STATUS_OK;

    if (!call->argument_count)
        return why_list_worst(list, report);
    for (size_t i = 0; i < call->argument_count; i++) {
        struct error error;
        int result = why_list_named(list, report, call->arguments[i], &error);

        if (result == -ENOMEM)
            return result;
        if (result < 0) {
            log_error(&call->log, "%s", error.message);
            status = STATUS_FAILED;
        }
    }
    return status;
}

static int answer(const struct invocation *call, struct why_watch *watch, struct error *error)
{
    AUTO(frame_free) struct frame *frame = NULL;
    struct why_list list = {0};

    if (monitor_read(watch->monitor, &frame, error) < 0)
        return error_result(error);

    const struct report *report = &frame->report;
    int status = choose(call, report, &list);
    if (status >= 0 && (call->flags[JSON] ? print_json(watch, &list, report->seconds)
                                          : print_text(call, watch, &list, report->seconds)) < 0)
        status = -ENOMEM;
    free(list.items);
    return status < 0 ? error_oom(error) : status;
}

/* A path is watched even if "**" or the user's patterns pass over it. */
static int select_paths(struct invocation *call, struct strings *patterns)
{
    for (size_t i = 0; i < call->argument_count; i++) {
        char *path = call->arguments[i];

        if (*path != '/')
            continue;
        for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
            path[--length] = '\0';
        if (strings_add(patterns, path) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int run(struct invocation *call, struct error *error)
{
    AUTO_STRINGS struct strings paths = {0};
    __attribute__((cleanup(why_watch_close))) struct why_watch watch = {0};
    const char *seconds = call->flags[INTERVAL] ?: DEFAULT_SECONDS;
    struct ticker ticker;
    enum tick tick;

    if (call->flags[SINCE] && call->flags[INTERVAL])
        return command_misuse(call, "--since reads the log, and does not watch for an --interval");
    if (call->flags[SINCE] || call->flags[UNTIL])
        return why_past(call, call->flags[SINCE], call->flags[UNTIL], call->flags[JSON], error);
    if (ticker_init(&ticker, call, seconds) != STATUS_OK)
        return STATUS_USAGE;
    if (select_paths(call, &paths) < 0)
        return error_oom(error);
    if (why_watch_open(&watch, &call->options, paths, &call->log, error) < 0)
        return error_result(error);
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "Watching for %s s.\n\n", seconds);
    while ((tick = ticker_wait(&ticker, -1)) == TICK_INPUT)
        ;

    int status = tick == TICK_CLOSED ? STATUS_OK : answer(call, &watch, error);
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
