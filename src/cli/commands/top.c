/* collectd-perf top: a live table of cgroups. */
#include <curses.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "cli/output/print.h"
#include "cli/output/top_rows.h"
#include "cli/ticker.h"
#include "cli/why/watch.h"

#define FIRST_INTERVAL (250 * MILLISECOND)
#define KEPT_MESSAGES 100

enum {
    INTERVAL
};

/* stderr would scribble over the screen, so messages wait until that is closed. */
struct held_log {
    pthread_mutex_t lock;
    const struct log *outer;
    bool holding;
    struct strings messages;
    size_t shown;
};

struct top {
    struct monitor *monitor;
    struct frame *frame;
    struct ticker ticker;
    struct top_view view;
    struct held_log held;
    const struct options *options;
    struct why_watch watch; /* open while the view is asking */
};

static void hold_message(void *context, enum log_level level, const char *message)
{
    struct held_log *held = context;

    pthread_mutex_lock(&held->lock);
    if (!held->holding)
        held->outer->write(held->outer->context, level, message);
    else if (level != LOG_LEVEL_INFO && held->messages.count < KEPT_MESSAGES)
        strings_add(&held->messages, message);
    pthread_mutex_unlock(&held->lock);
}

static void release_messages(struct held_log *held)
{
    pthread_mutex_lock(&held->lock);
    for (size_t i = 0; i < held->messages.count; i++)
        log_warning(held->outer, "%s", held->messages.items[i]);
    strings_clear(&held->messages);
    held->holding = false;
    pthread_mutex_unlock(&held->lock);
}

static void write_answer(FILE *stream, const struct top *top, const struct report *report)
{
    const struct report_row *row = report->rows, *end = row + report->row_count;

    while (row < end && strcmp(row->instance, top->view.selected) != 0)
        row++;
    if (row == end) {
        fprintf(stream, "%s is gone.\n", top->view.selected);
        return;
    }
    struct why_facts facts = why_facts_of(report, row);
    why_write_answer(stream, &facts, top->options->culprits);
    for (size_t i = 0; i < top->watch.gap_count; i++) {
        fputc('\n', stream);
        why_write_gap(stream, &top->watch.gaps[i]);
    }
}

static int renew_answer(struct top *top, struct error *error)
{
    AUTO(frame_free) struct frame *frame = NULL;
    size_t size;

    if (monitor_read(top->watch.monitor, &frame, error) < 0)
        return error_result(error);
    free(TAKE(top->view.answer));

    FILE *stream = open_memstream(&top->view.answer, &size);
    if (stream)
        write_answer(stream, top, &frame->report);
    return stream && fclose(stream) == 0 ? 0 : error_oom(error);
}

static void drop_question(struct top *top)
{
    why_watch_close(&top->watch);
    free(TAKE(top->view.answer));
}

/* An answer needs other events than the table, so it has a monitor of its own. */
static int take_question(struct top *top)
{
    struct error error;

    if (why_watch_open(&top->watch, top->options, (struct strings){0}, &silent_log, &error) < 0) {
        text_make_plain(error.message);
        top->view.answer = strdup(error.message);
    } else {
        top->view.answer = strdup("Watching...");
        top->ticker.next = clock_read(CLOCK_MONOTONIC) + MIN(top->ticker.period, SECOND);
    }
    return top->view.answer ? 0 : -ENOMEM;
}

static int show(struct top *top)
{
    struct held_log *held = &top->held;
    struct top_view *view = &top->view;

    pthread_mutex_lock(&held->lock);
    if (held->shown < held->messages.count)
        snprintf(view->notice, sizeof view->notice, "%s",
                 held->messages.items[held->messages.count - 1]);
    held->shown = held->messages.count;
    pthread_mutex_unlock(&held->lock);

    grid_summarise(view->summary, sizeof view->summary, &top->frame->report);
    if (grid_fill(&view->grid, monitor_status(top->monitor).plan, &top->frame->report,
                  view->sockets) < 0 ||
        (top->options->culprits && grid_add_culprits(&view->grid, &top->frame->report) < 0) ||
        view_arrange(view, &top->frame->report) < 0 ||
        (view->asking && !view->answer && take_question(top) < 0))
        return -ENOMEM;
    view_draw(view);
    return 0;
}

static int follow(struct top *top, struct error *error)
{
    for (;;) {
        enum tick tick = ticker_wait(&top->ticker, STDIN_FILENO);

        if (tick == TICK_SIGNAL || tick == TICK_CLOSED)
            return 0;
        if (tick == TICK_INTERVAL && monitor_read(top->monitor, &top->frame, error) < 0)
            return error_result(error);
        if (tick == TICK_INTERVAL && top->watch.monitor && renew_answer(top, error) < 0)
            return error_result(error);
        for (int key; (key = getch()) != ERR;) {
            if (!view_take_key(&top->view, key))
                return 0;
            if (!top->view.asking)
                drop_question(top);
        }
        if (top->frame && show(top) < 0)
            return error_oom(error);
    }
}

static void choose_view(struct top_view *view, const struct plan *plan)
{
    bool cgroups = plan->metrics[SCOPE_ROOT].count || plan->cgroup_counts.count;
    bool sockets = plan->metrics[SCOPE_SOCKET].count || plan->socket_counts.count;

    view->has_both = cgroups && sockets;
    view->sockets = sockets && !cgroups;
}

static int run_screen(struct top *top, struct error *error)
{
    SCREEN *screen = newterm(NULL, stdout, stdin);

    if (!screen)
        return error_set(error, ENOTTY, "cannot draw on a terminal of type \"%s\"; set TERM",
                         getenv("TERM") ?: "");
    if (output_has_colour(stdout) && has_colors())
        view_use_colour(&top->view);
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(25);
    choose_view(&top->view, monitor_status(top->monitor).plan);
    if (top->ticker.period > FIRST_INTERVAL)
        top->ticker.next = clock_read(CLOCK_MONOTONIC) + FIRST_INTERVAL;

    int result = follow(top, error);
    endwin();
    delscreen(screen);
    return result;
}

static int run(struct invocation *call, struct error *error)
{
    struct top top = {.held = {PTHREAD_MUTEX_INITIALIZER, &call->log, .holding = true},
                      .options = &call->options};
    struct log log = {hold_message, &top.held};

    if (ticker_init(&top.ticker, call, call->flags[INTERVAL]) != STATUS_OK)
        return STATUS_USAGE;
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return command_misuse(call, "top needs a terminal; stat writes to pipes and files");

    int result = monitor_open(&top.monitor, &call->options,
                              (struct monitor_request){.warns_of_unmatched = true}, &log, error)
                     ?: run_screen(&top, error);
    ticker_finish();
    release_messages(&top.held);
    drop_question(&top);
    grid_clear(&top.view.grid);
    frame_free(top.frame);
    monitor_free(top.monitor);
    return result;
}

const struct command command_top = {
    .name = "top",
    .summary = "show a live table of containers and services",
    .examples = "  collectd-perf top\n"
                "  collectd-perf top -M cpus_used -e context-switches --cgroup 'docker__*'\n",
    .takes_lists = true,
    .flags = {[INTERVAL] = INTERVAL_FLAG},
    .run = run,
};
