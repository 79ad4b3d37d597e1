#include "cli/ticker.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define SHORTEST_SECONDS 0.001
#define LONGEST_SECONDS 86400
#define GRACE_SECONDS 3
#define LIKELY_MILLISECONDS 100

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t signalled;

static void note_signal(int number)
{
    (void)number;
    if (!signalled)
        alarm(GRACE_SECONDS);
    signalled = 1;
}

int ticker_set_period(struct ticker *ticker, const struct invocation *call, const char *seconds)
{
    char *end;
    double value = text_to_double(seconds ?: "1", &end);

    if (!*end && value >= LIKELY_MILLISECONDS && value <= 1000.0 * LONGEST_SECONDS &&
        call->short_interval)
        log_warning(&call->log,
                    "-I is in seconds, where perf's is in milliseconds: for %g ms, write -I %g",
                    value, value / 1000);
    if (*end || !(value >= SHORTEST_SECONDS && value <= LONGEST_SECONDS))
        return command_misuse(call, "--interval: \"%s\" is not a number of seconds from %g to %d",
                              seconds, SHORTEST_SECONDS, LONGEST_SECONDS);
    *ticker = (struct ticker){.period = (uint64_t)(value * SECOND)};
    return STATUS_OK;
}

int ticker_init(struct ticker *ticker, const struct invocation *call, const char *seconds)
{
    if (ticker_set_period(ticker, call, seconds) != STATUS_OK)
        return STATUS_USAGE;
    for (size_t i = 0; i < ARRAY_COUNT(stop_signals); i++) {
        /* Under nohup, SIGHUP stays ignored. */
        if (signal(stop_signals[i], note_signal) == SIG_IGN && stop_signals[i] == SIGHUP)
            signal(SIGHUP, SIG_IGN);
    }
    return STATUS_OK;
}

/* Signals get through only inside ppoll(), so that none falls between the test and the wait. */
static int wait_unless_signalled(struct pollfd fds[static 2], uint64_t duration)
{
    struct timespec timeout = clock_timespec(duration);
    sigset_t all, usual;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    int ready = signalled ? 0 : ppoll(fds, 2, &timeout, &usual);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return ready;
}

enum tick ticker_wait(struct ticker *ticker, int input_fd)
{
    struct pollfd fds[] = {{.fd = STDOUT_FILENO}, {.fd = input_fd, .events = POLLIN}};
    uint64_t now = clock_read(CLOCK_MONOTONIC);

    if (!ticker->next)
        ticker->next = now + ticker->period;
    int ready = wait_unless_signalled(fds, ticker->next > now ? ticker->next - now : 0);
    if (fds[0].revents || (fds[1].revents & ~POLLIN))
        return TICK_CLOSED;
    if (signalled)
        return TICK_SIGNAL;
    if (ready != 0)
        return TICK_INPUT;

    /* After a stall, such as Ctrl-Z, the missed intervals are not made up for. */
    now = clock_read(CLOCK_MONOTONIC);
    ticker->next += ticker->period;
    if (ticker->next < now + ticker->period / 2)
        ticker->next = now + ticker->period;
    return TICK_INTERVAL;
}

void ticker_finish(void)
{
    alarm(0);
}
