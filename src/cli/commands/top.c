/* collectd-perf top: a live table of cgroups. */
#include <curses.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "cli/output/print.h"
#include "cli/output/top_rows.h"
#include "cli/ticker.h"
#include "cli/why/words.h"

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
    struct options options; /* the caller's, without culprits' series; owns nothing */
    struct why_watch watch;
    struct ticker ticker;
    struct top_view view;
    struct held_log held;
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

static int write_answer(FILE *stream, const struct why_watch *watch, const char *series)
{
    __attribute__((cleanup(verdict_clear))) struct verdict verdict = {0};
    const struct frame_node *node = NULL;

    for (size_t i = 0; i < watch->report->row_count; i++)
        if (strcmp(watch->report->rows[i].instance, series) == 0)
            node = watch->nodes[i];
    if (!node) {
        fprintf(stream, "%s is gone.\n", series);
        return 0;
    }
    struct why_subject subject = why_subject_of(watch, node, false);
    if (why_watch_judge(watch, &verdict, node, false) < 0)
        return -ENOMEM;
    why_write_answer(stream, node->who.identity->title, &subject, &verdict);
    if (!verdict.standing_count)
        why_write_elsewhere(stream, watch->sum, &watch->host, node);
    for (size_t i = 0; i < watch->gap_count; i++) {
        fputc('\n', stream);
        why_write_gap(stream, &watch->gaps[i]);
    }
    return 0;
}

static int renew_answer(struct top *top)
{
    size_t size;

    free(TAKE(top->view.answer));
    FILE *stream = open_memstream(&top->view.answer, &size);
    if (!stream)
        return -ENOMEM;
    int result = write_answer(stream, &top->watch, top->view.selected);
    return fclose(stream) == 0 ? result : -ENOMEM;
}

static int show(struct top *top)
{
    struct held_log *held = &top->held;
    struct top_view *view = &top->view;
    const struct why_watch *watch = &top->watch;

    pthread_mutex_lock(&held->lock);
    if (held->shown < held->messages.count)
        snprintf(view->notice, sizeof view->notice, "%s",
                 held->messages.items[held->messages.count - 1]);
    held->shown = held->messages.count;
    pthread_mutex_unlock(&held->lock);

    grid_summarise(view->summary, sizeof view->summary, watch->report);
    if (grid_fill(&view->grid, monitor_status(watch->monitor).plan, watch->report, view->sockets) <
            0 ||
        view_arrange(view, watch) < 0 || (view->asking && renew_answer(top) < 0))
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
        if (tick == TICK_INTERVAL && why_watch_read(&top->watch, error) < 0)
            return error_result(error);
        if (tick == TICK_INTERVAL)
            why_watch_add_hardware_gap(&top->watch, "the table does not count them");
        for (int key; (key = getch()) != ERR;) {
            if (!view_take_key(&top->view, key))
                return 0;
            if (!top->view.asking)
                free(TAKE(top->view.answer));
        }
        if (top->watch.report && show(top) < 0)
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
    choose_view(&top->view, monitor_status(top->watch.monitor).plan);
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
                      .options = call->options};
    struct log log = {hold_message, &top.held};
    struct monitor_request request = {
        .judges = true, .lists_all = true, .warns_of_unmatched = true};

    if (ticker_init(&top.ticker, call, call->flags[INTERVAL]) != STATUS_OK)
        return STATUS_USAGE;
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return command_misuse(call, "top needs a terminal; stat writes to pipes and files");

    top.options.culprits = 0;
    int result =
        why_watch_open(&top.watch, &top.options, request, &log, error) ?: run_screen(&top, error);
    ticker_finish();
    release_messages(&top.held);
    free(top.view.answer);
    grid_clear(&top.view.grid);
    why_watch_close(&top.watch);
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
