/* The plugin's callbacks. None of them fails in a running daemon: a failed config callback ends
 * the daemon, a failed init silences the plugin's health, and a failed read doubles its interval.
 */
#include <collectd/core/daemon/plugin.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "monitor/monitor.h"
#include "plugin/block.h"
#include "plugin/copies.h"
#include "plugin/dispatch.h"
#include "plugin/incidents.h"
#include "plugin/queue.h"

#define LONGEST_RETRY (60 * SECOND)
/* A stop waits this long for the last values, and a moment more for the thread. */
#define STOP_PATIENCE (4 * SECOND)
#define STOP_GRACE (500 * MILLISECOND)

static void run_interval(bool last);
static uint64_t tick(void);

static struct {
    struct options options;
    struct error mistake; /* in the configuration; its code is 0 if there is none */
    bool can_send_health;
    struct pacer pacer;
    pthread_t main_thread;
    uint64_t stop_by;
    atomic_bool counting;
    pthread_mutex_t log_lock;
    struct log_once starting; /* the log before counting begins */
    bool abandoned;           /* the daemon is ending without waiting for the pacer's thread */

    /* The rest belongs to the pacer's job. */
    struct monitor *monitor;
    struct incidents *incidents;
    uint64_t next_start, retry_delay, earliest_read, next_read;
    bool begun, read_failed;
} state = {.pacer = PACER_INIT(run_interval, tick), .log_lock = PTHREAD_MUTEX_INITIALIZER};

static void write_to_daemon(void *context, enum log_level level, const char *message)
{
    static const int severities[] = {[LOG_LEVEL_ERROR] = LOG_ERR,
                                     [LOG_LEVEL_WARNING] = LOG_WARNING,
                                     [LOG_LEVEL_INFO] = LOG_INFO};

    (void)context;
    plugin_log(severities[level], "perf plugin: %s", message);
}

static const struct log every_line = {write_to_daemon, NULL};

static void write_log(void *context, enum log_level level, const char *message)
{
    const struct log *log = state.counting ? &every_line : &state.starting.log;

    (void)context;
    pthread_mutex_lock(&state.log_lock);
    if (!state.abandoned)
        log->write(log->context, level, message);
    pthread_mutex_unlock(&state.log_lock);
}

static const struct log perf_log = {write_log, NULL};

/* Whether only a change of the configuration can help. */
static bool is_mistake(const struct error *error)
{
    return error->code == EINVAL || error->code == EFBIG || error->code == E2BIG;
}

/* Opens the counters, if an attempt is due. */
static bool start(void)
{
    struct error error;

    if (state.mistake.code || clock_read(CLOCK_MONOTONIC) < state.next_start)
        return false;
    int result = monitor_open(&state.monitor, &state.options, incidents_request(&state.options),
                              &perf_log, &error);
    if (result < 0) {
        log_error(&perf_log, "%s%s", error.message,
                  is_mistake(&error) ? "" : "; the plugin will keep trying");
        state.retry_delay = MIN(2 * state.retry_delay ?: SECOND, LONGEST_RETRY);
        state.next_start =
            is_mistake(&error) ? UINT64_MAX : clock_read(CLOCK_MONOTONIC) + state.retry_delay;
        return false;
    }
    struct monitor_status status = monitor_status(state.monitor);
    log_info(&perf_log, "counting on the %s engine, with %zu counters open", status.engine,
             status.descriptors);
    state.counting = true;
    if (!pthread_equal(pthread_self(), state.main_thread))
        state.incidents = incidents_new(state.monitor, &state.options, &perf_log);
    return true;
}

static void send_interval(bool last)
{
    AUTO(frame_free) struct frame *frame = NULL;
    struct error error;

    state.next_read = clock_read(CLOCK_MONOTONIC) + CDTIME_T_TO_NS(plugin_get_interval());
    /* After a slow start or a stall the daemon reads twice at once. The second read's metrics and
     * rates would be noise, and take the place of the first's in a store that rounds times. */
    if (!last && clock_read(CLOCK_MONOTONIC) < state.earliest_read)
        return;
    if (!last && !queue_admit(&perf_log))
        return;
    int result =
        (state.begun || last ? monitor_read : monitor_begin)(state.monitor, &frame, &error);
    state.earliest_read = clock_read(CLOCK_MONOTONIC) + CDTIME_T_TO_NS(plugin_get_interval()) / 4;

    if (result == 0) {
        incidents_take(state.incidents, frame);
        incidents_send(state.incidents, frame->report.time, &state.pacer);
        dispatch_report(&frame->report, state.options.labels, &state.pacer);
    } else if (!state.read_failed) {
        log_error(&perf_log, "%s; the counts will be sent with a later interval", error.message);
    }
    state.read_failed = result < 0;
    state.begun = true;
    if (last)
        incidents_free(TAKE(state.incidents));
    if (last && result == 0 && !queue_await(state.stop_by))
        log_warning(&perf_log, "the last values may be lost, as the writers are too slow");
}

static uint64_t tick(void)
{
    return incidents_tick(state.begun ? state.incidents : NULL, state.next_read);
}

static void send_down(void)
{
    if (state.can_send_health && queue_admit(&perf_log))
        dispatch_down(state.options.labels);
}

static void request_interval(void)
{
    pacer_request(&state.pacer, CDTIME_T_TO_NS(plugin_get_interval()) / 2);
}

static void run_interval(bool last)
{
    if (state.monitor)
        send_interval(last);
    else if (!last && start())
        request_interval(); /* the start may have used up the time for pauses */
    else if (!last)
        send_down();
}

/* The mistake is logged at init, when the daemon's log plugins are sure to be set up. */
static int perf_config(oconfig_item_t *block)
{
    struct error error;

    if (!state.mistake.code && block_read(&state.options, block, &perf_log, &error) < 0)
        state.mistake = error;
    return 0;
}

/* Nothing is counted without the type of counts. Without another, only its values are lost. */
static void check_types(void)
{
    for (int kind = 0; kind < SAMPLE_KIND_COUNT && !state.mistake.code; kind++) {
        struct error error;

        if (dispatch_has_type(kind))
            continue;
        sample_type_missing(kind, &error);
        if (sample_is_count(kind))
            state.mistake = error;
        else
            log_warning(&perf_log, "%s", error.message);
    }
    state.can_send_health = dispatch_has_type(SAMPLE_HEALTH);
}

static int perf_init(void)
{
    state.main_thread = pthread_self();
    check_types();
    queue_init(sample_types[state.can_send_health ? SAMPLE_HEALTH : SAMPLE_COUNT].type);
    copies_init();
    if (state.mistake.code)
        log_error(&perf_log, "%s", state.mistake.message);
    return 0;
}

static int perf_read(user_data_t *data)
{
    /* Only "collectd -T" reads on the main thread, and it takes its exit status from here. */
    if (pthread_equal(pthread_self(), state.main_thread) && !start())
        return -1;

    int result = pacer_start(data->data);
    if (result == 0) {
        request_interval();
        return 0;
    }
    log_error(&perf_log, "cannot start a thread: %s", strerror(-result));
    send_down();
    return 0;
}

/* The daemon calls this while its write threads still run. It then drops what is left in its queue,
 * and by shutdown they are gone. A start that is under way has no values to wait for. */
static void finish_sending(void *pacer)
{
    state.stop_by = clock_read(CLOCK_MONOTONIC) + STOP_PATIENCE;
    if (pacer_stop(pacer, (state.counting ? STOP_PATIENCE : 0) + STOP_GRACE))
        return;
    pthread_mutex_lock(&state.log_lock);
    state.abandoned = true;
    pthread_mutex_unlock(&state.log_lock);
}

static int perf_shutdown(void)
{
    if (state.abandoned)
        return 0;
    monitor_free(TAKE(state.monitor));
    copies_clear();
    log_once_clear(&state.starting);
    options_clear(&state.options);
    return 0;
}

__attribute__((visibility("default"))) void module_register(void)
{
    log_once_init(&state.starting, &every_line);
    options_init(&state.options);
    queue_register();
    copies_register();
    plugin_register_complex_config("perf", perf_config);
    plugin_register_init("perf", perf_init);
    plugin_register_complex_read(NULL, "perf", perf_read, 0,
                                 &(user_data_t){&state.pacer, finish_sending});
    plugin_register_shutdown("perf", perf_shutdown);
}
