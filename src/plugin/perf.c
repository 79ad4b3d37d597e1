/* The plugin's callbacks. None of them fails in a running daemon: a failed config callback ends
 * the daemon, a failed init silences the plugin's health, and a failed read doubles its interval.
 */
#include <collectd/core/daemon/plugin.h>

#include "base/clock.h"
#include "monitor/monitor.h"
#include "plugin/block.h"
#include "plugin/dispatch.h"

static void send_interval(void);

static struct {
    struct options options;
    struct error failure; /* its code is 0 while all is well */
    struct monitor *monitor;
    struct pacer pacer;
    pthread_t main_thread;
    uint64_t earliest_read;
    bool begun, read_failed;
} state = {.pacer = PACER_INIT(send_interval)};

static void write_log(void *context, enum log_level level, const char *message)
{
    static const int severities[] = {[LOG_LEVEL_ERROR] = LOG_ERR,
                                     [LOG_LEVEL_WARNING] = LOG_WARNING,
                                     [LOG_LEVEL_INFO] = LOG_INFO};

    (void)context;
    plugin_log(severities[level], "perf plugin: %s", message);
}

static const struct log perf_log = {write_log, NULL};

static void send_interval(void)
{
    const struct report *report;
    struct error error;

    /* After a slow start or a stall the daemon reads twice at once. The second read's metrics and
     * rates would be noise, and take the place of the first's in a store that rounds times. */
    if (clock_read(CLOCK_MONOTONIC) < state.earliest_read)
        return;
    int result = (state.begun ? monitor_read : monitor_begin)(state.monitor, &report, &error);
    state.earliest_read = clock_read(CLOCK_MONOTONIC) + CDTIME_T_TO_NS(plugin_get_interval()) / 4;

    if (result == 0)
        dispatch_report(report, &state.pacer);
    else if (!state.read_failed)
        log_error(&perf_log, "%s; the counts will be sent with a later interval", error.message);
    state.read_failed = result < 0;
    state.begun = true;
}

/* The mistake is logged at init, when the daemon's log plugins are sure to be set up. */
static int perf_config(oconfig_item_t *block)
{
    struct error error;

    if (!state.failure.code && block_read(&state.options, block, &perf_log, &error) < 0)
        state.failure = error;
    return 0;
}

static int start(struct error *error)
{
    AUTO(monitor_free) struct monitor *monitor = NULL;

    if (monitor_open(&monitor, &state.options, &perf_log, error) < 0)
        return error_result(error);
    int result = pacer_start(&state.pacer);
    if (result < 0)
        return error_set(error, -result, "cannot start a thread: %s", strerror(-result));
    struct monitor_status status = monitor_status(monitor);
    log_info(&perf_log, "counting on the %s engine, with %zu counters open", status.engine,
             status.descriptors);
    state.monitor = TAKE(monitor);
    return 0;
}

static int perf_init(void)
{
    struct error error;

    state.main_thread = pthread_self();
    if (!state.failure.code && !state.monitor && start(&error) < 0)
        state.failure = error;
    if (state.failure.code)
        log_error(&perf_log, "%s", state.failure.message);
    return 0;
}

static int perf_read(user_data_t *data)
{
    if (state.monitor) {
        pacer_request(data->data, CDTIME_T_TO_NS(plugin_get_interval()) / 2);
        return 0;
    }
    dispatch_down();
    /* Only "collectd -T" reads on the main thread, and it takes its exit status from here. */
    return pthread_equal(pthread_self(), state.main_thread) ? -1 : 0;
}

/* The daemon calls this while its write threads still run; by shutdown they are gone. */
static void finish_sending(void *pacer)
{
    pacer_stop(pacer);
}

static int perf_shutdown(void)
{
    pacer_stop(&state.pacer);
    if (state.monitor)
        monitor_free(TAKE(state.monitor));
    options_clear(&state.options);
    return 0;
}

__attribute__((visibility("default"))) void module_register(void)
{
    options_init(&state.options);
    plugin_register_complex_config("perf", perf_config);
    plugin_register_init("perf", perf_init);
    plugin_register_complex_read(NULL, "perf", perf_read, 0,
                                 &(user_data_t){&state.pacer, finish_sending});
    plugin_register_shutdown("perf", perf_shutdown);
}
