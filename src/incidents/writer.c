#include "incidents/writer.h"

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/thread.h"
#include "machine/descriptors.h"

#define THINNED_SIZE (INCIDENT_LOG_SIZE / 4 * 3)
#define MOST_QUEUED (INCIDENT_LOG_SIZE / 4)
#define HUNG (5 * SECOND)
#define QUIET_TIME (3600 * SECOND) /* without a failure, after which one is news again */

struct log_writer {
    const struct log *log;
    uint64_t id;
    pthread_t thread;
    _Atomic uint64_t busy_since, quiet_until;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    char *queue;
    size_t queued;
    bool stopping;

    int fd; /* these two are the thread's */
    uint64_t next_thinning;
    char path[];
};

static void complain(struct log_writer *writer, const char *reason)
{
    uint64_t now = clock_read(CLOCK_MONOTONIC);

    if (atomic_exchange(&writer->quiet_until, now + QUIET_TIME) <= now)
        log_warning(writer->log, "cannot write the incident log %s: %s; counting goes on",
                    writer->path, reason);
}

/* Byte 0 is locked for each change of the file, and the byte at a writer's id while it runs. */
static int lock_byte(int fd, int command, struct flock *lock, int type, uint64_t byte)
{
    *lock = (struct flock){.l_type = (short)type, .l_start = (off_t)byte, .l_len = 1};
    return fcntl(fd, command, lock);
}

bool log_writer_runs(const char *path, uint64_t id)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct flock lock;

    return id && lock_byte(fd, F_OFD_GETLK, &lock, F_WRLCK, id) == 0 && lock.l_type == F_RDLCK;
}

/* Opens and locks the file that has the path now. */
static int attach(struct log_writer *writer, struct stat *status)
{
    struct flock lock;
    struct stat named;

    for (int attempt = 0; attempt < 4; attempt++) {
        if (writer->fd < 0)
            writer->fd = descriptor_lift(
                open(writer->path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600));
        if (writer->fd < 0)
            return -errno;
        if (lock_byte(writer->fd, F_OFD_SETLKW, &lock, F_WRLCK, 0) == 0 &&
            fstat(writer->fd, status) == 0 && stat(writer->path, &named) == 0 &&
            named.st_ino == status->st_ino && named.st_dev == status->st_dev) {
            lock_byte(writer->fd, F_OFD_SETLK, &lock, F_RDLCK, writer->id);
            if (S_ISREG(status->st_mode) && (status->st_mode & 077))
                fchmod(writer->fd, 0600);
            return 0;
        }
        close(writer->fd);
        writer->fd = -1;
    }
    return -ENOLCK;
}

static int write_thinned(const char *path, struct incident_log *log)
{
    unlink(path);

    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (!stream) {
        cleanup_close(&fd);
        return -errno;
    }
    incident_log_thin(log, THINNED_SIZE, stream);

    bool failed = ferror(stream);
    return fclose(stream) != 0 || failed ? -errno : 0;
}

/* Replaces the file with what is worth keeping of it and of the new lines. */
static int thin(const char *link, const char *lines, size_t size)
{
    AUTO_INCIDENT_LOG struct incident_log log = {0};
    AUTO_FREE char *text = NULL;
    char path[PATH_MAX], next[PATH_MAX];
    size_t length = 0;

    if (!realpath(link, path))
        return -errno;
    int result = file_path(next, "", "%s.new", path)
                     ?: file_read_regular(path, INCIDENT_LOG_MOST_READ, &text, &length);
    char *all = result < 0 ? NULL : realloc(text, length + size + 1);
    if (!all)
        return result ?: -ENOMEM;
    text = all;
    *(char *)mempcpy(text + length, lines, size) = '\0';
    result = incident_log_parse(&log, text, length + size) ?: write_thinned(next, &log);
    if (result == 0 && rename(next, path) < 0)
        result = -errno;
    if (result < 0)
        unlink(next);
    return result;
}

/* The lines start with a line end, which is used only after a torn line. */
static int append(struct log_writer *writer, const char *lines, size_t size)
{
    struct stat status = {0};
    char last = '\n';
    int result = attach(writer, &status);

    if (result < 0)
        return result;
    if ((size_t)status.st_size + size > INCIDENT_LOG_SIZE) {
        if (writer->busy_since < writer->next_thinning)
            return -EFBIG;
        result = thin(writer->path, lines, size);
        malloc_trim(0);
        writer->next_thinning = result < 0 ? writer->busy_since + INCIDENT_LOG_PERIOD * SECOND : 0;
        return result ?: attach(writer, &status);
    }
    if (status.st_size && pread(writer->fd, &last, 1, status.st_size - 1) < 0)
        return -errno;
    for (size_t done = last == '\n'; done < size;) {
        ssize_t written = write(writer->fd, lines + done, size - done);

        if (written <= 0)
            return -errno;
        done += (size_t)written;
    }
    return 0;
}

static void *run(void *context)
{
    struct log_writer *writer = context;
    struct flock lock;

    for (bool last = false; !last;) {
        pthread_mutex_lock(&writer->lock);
        while (!writer->queue && !writer->stopping)
            pthread_cond_wait(&writer->changed, &writer->lock);
        AUTO_FREE char *lines = TAKE(writer->queue);
        size_t size = writer->queued;
        last = writer->stopping;
        pthread_mutex_unlock(&writer->lock);

        writer->busy_since = clock_read(CLOCK_MONOTONIC);
        int result = lines ? append(writer, lines, size) : 0;
        lock_byte(writer->fd, F_OFD_SETLK, &lock, F_UNLCK, 0);
        writer->busy_since = 0;
        if (result < 0)
            complain(writer, strerror(-result));
    }
    cleanup_close(&writer->fd);
    return NULL;
}

struct log_writer *log_writer_new(const char *path, uint64_t id, const struct log *log)
{
    AUTO_FREE struct log_writer *writer = malloc(sizeof *writer + strlen(path) + 1);

    if (!writer)
        return NULL;
    *writer = (struct log_writer){log, id, .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .changed = PTHREAD_COND_INITIALIZER, .fd = -1};
    memcpy(writer->path, path, strlen(path) + 1);
    errno = -thread_start(&writer->thread, run, writer, "perf log");
    return errno ? NULL : TAKE(writer);
}

void log_writer_put(struct log_writer *writer, const char *lines, size_t size)
{
    uint64_t since = writer->busy_since;

    if (since && clock_read(CLOCK_MONOTONIC) > since + HUNG)
        complain(writer, "its disk does not answer");
    if (!size)
        return;
    pthread_mutex_lock(&writer->lock);
    size_t queued = writer->queue ? writer->queued : 1;
    char *queue = queued < MOST_QUEUED ? realloc(writer->queue, queued + size) : NULL;
    if (queue) {
        *queue = '\n';
        memcpy(queue + queued, lines, size);
        writer->queue = queue;
        writer->queued = queued + size;
    }
    pthread_mutex_unlock(&writer->lock);
    pthread_cond_signal(&writer->changed);
}

void log_writer_free(struct log_writer *writer)
{
    struct timespec limit = clock_timespec(clock_read(CLOCK_REALTIME) + SECOND);

    if (!writer)
        return;
    pthread_mutex_lock(&writer->lock);
    writer->stopping = true;
    pthread_mutex_unlock(&writer->lock);
    pthread_cond_signal(&writer->changed);
    if (pthread_timedjoin_np(writer->thread, NULL, &limit) == 0) {
        free(writer);
        return;
    }
    complain(writer, "its disk does not answer");
    pthread_detach(writer->thread);
}
