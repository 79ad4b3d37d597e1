#include "cgroups/finder.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/thread.h"

#define MAX_THREADS 256
/* No answer in this time means that a thread is stuck. */
#define STALL (500 * MILLISECOND)
#define EXIT_WAIT (100 * MILLISECOND)

struct name_search {
    struct container_query query;
    struct container_answer answer;
    struct finder_lane *lane; /* NULL once the answer is final */
    void *owner;              /* NULL if it was ended while busy */
    uint64_t started, due;
    bool busy;
    struct name_search *prev, *next;               /* in its lane */
    struct name_search *prev_answer, *next_answer; /* while it has an answer, else NULL */
    char path[];
};

/* One thread and its searches. It ends with the last of them. */
struct finder_lane {
    struct finder *finder;
    unsigned user;
    enum kind kind;
    pthread_cond_t wake;
    struct name_search *searches;
    bool hurried;       /* since its round began */
    uint64_t stalls_at; /* unless another answer comes; 0 once none is owed */
    struct finder_lane *next;
};

struct finder {
    pthread_mutex_t lock; /* for all in this file; never held while a file is read */
    pthread_cond_t progress;
    uint64_t cpu_time;
    struct finder_lane *lanes;
    struct name_search *answers;
    bool abandoned; /* the last thread frees it */
    char root[];
};

static uint64_t now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

static bool wait_until(struct finder *finder, pthread_cond_t *condition, uint64_t time)
{
    struct timespec until = clock_timespec(time);

    return pthread_cond_clockwait(condition, &finder->lock, CLOCK_MONOTONIC, &until) == 0;
}

static void hurry(struct name_search *search)
{
    if (!search->lane)
        return;
    search->due = MIN(search->due, now());
    search->lane->hurried = true;
    search->lane->stalls_at = now() + STALL;
    pthread_cond_signal(&search->lane->wake);
}

static void leave_lane(struct name_search *search)
{
    struct finder_lane *lane = TAKE(search->lane);

    if (lane) {
        DL_DELETE(lane->searches, search);
        pthread_cond_signal(&lane->wake);
    }
}

static struct container_answer take_answer(struct finder *finder, struct name_search *search)
{
    struct container_answer answer = search->answer;

    if (search->prev_answer)
        DL_DELETE2(finder->answers, search, prev_answer, next_answer);
    search->prev_answer = NULL;
    search->answer.identity = NULL;
    return answer;
}

static void end_search(struct finder *finder, struct name_search *search)
{
    free(take_answer(finder, search).identity);
    search->owner = NULL;
    if (search->busy)
        return;
    leave_lane(search);
    free(search);
}

/* Soon at first, as a container and its files may be gone in a moment. */
static uint64_t pause_at(uint64_t age)
{
    return MIN(MAX(age, 10 * MILLISECOND), MIN(MAX(age / 8, SECOND), 60 * SECOND));
}

/* Drops the lock meanwhile. Gives the search that follows in the lane. */
static struct name_search *attempt(struct finder *finder, struct name_search *search,
                                   struct runtime_files *files)
{
    struct container_query query = search->query;
    struct container_answer answer = {0};

    search->due = UINT64_MAX;
    search->busy = true;
    pthread_mutex_unlock(&finder->lock);
    int result = container_identify(&answer, files, &query);
    pthread_mutex_lock(&finder->lock);
    search->busy = false;
    search->due = MIN(search->due, now() + pause_at(now() - search->started));
    if (search->lane->stalls_at)
        search->lane->stalls_at = now() + STALL;

    struct name_search *next = search->next;
    if (result == 0) {
        free(take_answer(finder, search).identity);
        search->answer = answer;
        DL_APPEND2(finder->answers, search, prev_answer, next_answer);
    }
    if (answer.final)
        leave_lane(search);
    if (!search->owner)
        end_search(finder, search);
    return next;
}

/* One reading of a file serves all searches that were due before it. Gives when the next is. */
static uint64_t attempt_due(struct finder_lane *lane)
{
    AUTO_RUNTIME_FILES struct runtime_files files = {.root = lane->finder->root};
    uint64_t start = now(), due = UINT64_MAX;
    struct name_search *search = lane->searches;

    lane->hurried = false;
    while (search)
        search = search->due <= start ? attempt(lane->finder, search, &files) : search->next;
    if (!lane->hurried)
        lane->stalls_at = 0;
    pthread_cond_broadcast(&lane->finder->progress);
    DL_FOREACH (lane->searches, search)
        due = MIN(due, search->due);
    return due;
}

static void unlock_or_free(struct finder *finder)
{
    bool last = finder->abandoned && !finder->lanes;

    pthread_mutex_unlock(&finder->lock);
    if (last) {
        pthread_cond_destroy(&finder->progress);
        pthread_mutex_destroy(&finder->lock);
        free(finder);
    }
}

static void *run_lane(void *context)
{
    struct finder_lane *lane = context;
    struct finder *finder = lane->finder;
    uint64_t spent = 0;

    pthread_mutex_lock(&finder->lock);
    while (lane->searches) {
        uint64_t due = attempt_due(lane), now_spent = clock_read(CLOCK_THREAD_CPUTIME_ID);

        finder->cpu_time += now_spent - spent;
        spent = now_spent;
        if (lane->searches)
            wait_until(finder, &lane->wake, due);
    }
    LL_DELETE(finder->lanes, lane);
    pthread_cond_destroy(&lane->wake);
    free(lane);
    pthread_cond_broadcast(&finder->progress);
    unlock_or_free(finder);
    return NULL;
}

static bool start_thread(struct finder_lane *lane)
{
    pthread_t thread;

    return thread_start(&thread, run_lane, lane, "perf names") == 0 && pthread_detach(thread) == 0;
}

static struct finder_lane *find_lane(struct finder *finder, unsigned user, enum kind kind)
{
    unsigned count = 0;

    for (struct finder_lane *lane = finder->lanes; lane; lane = lane->next, count++)
        if (lane->user == user && lane->kind == kind)
            return lane;

    AUTO_FREE struct finder_lane *lane = malloc(sizeof *lane);
    if (!lane || count == MAX_THREADS)
        return NULL;
    *lane = (struct finder_lane){finder, user, kind, .wake = PTHREAD_COND_INITIALIZER};
    if (!start_thread(lane))
        return NULL;
    LL_PREPEND(finder->lanes, lane);
    return TAKE(lane);
}

struct finder *finder_new(const char *root)
{
    struct finder *finder = calloc(1, sizeof *finder + strlen(root) + 1);

    if (finder) {
        pthread_mutex_init(&finder->lock, NULL);
        pthread_cond_init(&finder->progress, NULL);
        stpcpy(finder->root, root);
    }
    return finder;
}

void finder_free(struct finder *finder)
{
    uint64_t limit = now() + EXIT_WAIT;

    if (!finder)
        return;
    pthread_mutex_lock(&finder->lock);
    while (finder->lanes && wait_until(finder, &finder->progress, limit))
        continue;
    finder->abandoned = true;
    unlock_or_free(finder);
}

struct name_search *finder_start(struct finder *finder, const struct container_query *query,
                                 void *owner)
{
    AUTO_FREE struct name_search *search = malloc(sizeof *search + strlen(query->path) + 1);

    if (!search)
        return NULL;
    *search = (struct name_search){.query = *query, .owner = owner, .started = now(), .due = now()};
    stpcpy(search->path, query->path);
    search->query.path = search->path;

    pthread_mutex_lock(&finder->lock);
    struct finder_lane *lane = find_lane(finder, query->user, query->kind);
    if (lane) {
        search->lane = lane;
        DL_APPEND(lane->searches, search);
        hurry(search);
    }
    pthread_mutex_unlock(&finder->lock);
    return lane ? TAKE(search) : NULL;
}

void finder_end(struct finder *finder, struct name_search *search)
{
    pthread_mutex_lock(&finder->lock);
    end_search(finder, search);
    pthread_mutex_unlock(&finder->lock);
}

void finder_hurry(struct finder *finder, struct name_search *search, const char *member)
{
    struct container_query *query = &search->query;

    pthread_mutex_lock(&finder->lock);
    if (member && query->member_count < QUERY_MAX_MEMBERS) {
        snprintf(query->members[query->member_count++], sizeof *query->members, "%s", member);
        search->started = now();
    }
    hurry(search);
    pthread_mutex_unlock(&finder->lock);
}

static uint64_t last_stall(const struct finder *finder)
{
    uint64_t time = 0;

    for (const struct finder_lane *lane = finder->lanes; lane; lane = lane->next)
        time = MAX(time, lane->stalls_at);
    return time;
}

void finder_wait(struct finder *finder)
{
    pthread_mutex_lock(&finder->lock);
    for (struct finder_lane *lane = finder->lanes; lane; lane = lane->next)
        for (struct name_search *search = lane->searches; search; search = search->next)
            hurry(search);
    for (uint64_t limit; (limit = last_stall(finder)) > now();)
        wait_until(finder, &finder->progress, limit);
    pthread_mutex_unlock(&finder->lock);
}

void *finder_take(struct finder *finder, struct container_answer *answer)
{
    pthread_mutex_lock(&finder->lock);
    struct name_search *search = finder->answers;
    void *owner = search ? search->owner : NULL;
    if (search)
        *answer = take_answer(finder, search);
    pthread_mutex_unlock(&finder->lock);
    return owner;
}

uint64_t finder_cpu_time(struct finder *finder)
{
    pthread_mutex_lock(&finder->lock);
    uint64_t time = finder->cpu_time;
    pthread_mutex_unlock(&finder->lock);
    return time;
}
