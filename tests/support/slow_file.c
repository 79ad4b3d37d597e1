/* A file in memory that answers as slowly as a disk, for a loop device to stand on.
 *
 * usage: slow-file FILE MEGABYTES CHANNELS MICROSECONDS IOPS
 *
 * It is mounted over FILE, and ends when that is unmounted. Reads, writes and flushes start in the
 * order of their arrival, CHANNELS at a time and at most IOPS a second (0 for no such budget).
 * Each takes MICROSECONDS, whatever its size, and eight times as long after SIGUSR1.
 */
#define FUSE_USE_VERSION 35

#include <err.h>
#include <fuse3/fuse_lowlevel.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>

#define SECOND 1000000000L
#define MOST_PENDING 4096

struct answer {
    fuse_req_t request;
    enum {
        READ,
        WRITE,
        FLUSH
    } kind;
    size_t size;
    off_t offset;
    long due;
};

static char *contents;
static long length, channels, service, spacing, next_start;
/* All take the same time, so they are due in the order of their arrival. */
static struct answer answers[MOST_PENDING];
static long asked, answered;
static volatile sig_atomic_t slowness = 1;

static void slow_down(int number)
{
    (void)number;
    slowness = 8;
}

static long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static long later(long a, long b)
{
    return a > b ? a : b;
}

static void enqueue(struct answer answer)
{
    long channel_is_free = asked < channels ? 0 : answers[(asked - channels) % MOST_PENDING].due;
    long start = later(later(now(), next_start), channel_is_free);

    if (asked - answered == MOST_PENDING || answer.offset + (long)answer.size > length)
        errx(1, "too many requests, or one past the end");
    next_start = start + spacing;
    answer.due = start + service * slowness;
    answers[asked++ % MOST_PENDING] = answer;
}

static void reply(const struct answer *answer)
{
    if (answer->kind == READ)
        fuse_reply_buf(answer->request, contents + answer->offset, answer->size);
    else if (answer->kind == WRITE)
        fuse_reply_write(answer->request, answer->size);
    else
        fuse_reply_err(answer->request, 0);
}

static void on_init(void *data, struct fuse_conn_info *connection)
{
    (void)data;
    connection->max_background = connection->congestion_threshold = MOST_PENDING / 2;
}

static void on_getattr(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
    struct stat status = {.st_ino = inode, .st_mode = S_IFREG | 0600, .st_size = length};

    (void)file;
    fuse_reply_attr(request, &status, 1e6);
}

static void on_read(fuse_req_t request, fuse_ino_t inode, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
    (void)inode, (void)file;
    enqueue((struct answer){request, READ, size, offset, 0});
}

static void on_write(fuse_req_t request, fuse_ino_t inode, const char *data, size_t size,
                     off_t offset, struct fuse_file_info *file)
{
    (void)inode, (void)file;
    enqueue((struct answer){request, WRITE, size, offset, 0});
    if (memcmp(contents + offset, data, size) != 0) /* so that a flood of zeros takes no memory */
        memcpy(contents + offset, data, size);
}

static void on_fsync(fuse_req_t request, fuse_ino_t inode, int only_data,
                     struct fuse_file_info *file)
{
    (void)inode, (void)only_data, (void)file;
    enqueue((struct answer){request, FLUSH, 0, 0, 0});
}

/* A reply leaves the loop device's completion to a soft interrupt. That would wait for ksoftirqd,
 * or run in some other task, in which not every kernel runs BPF programs. The kernel runs it here
 * when it unlocks a socket. */
static void complete_now(int unused_socket)
{
    shutdown(unused_socket, SHUT_RD);
}

static void serve(struct fuse_session *session)
{
    int unused_socket = socket(AF_INET, SOCK_DGRAM, 0);
    struct pollfd kernel = {.fd = fuse_session_fd(session), .events = POLLIN};
    struct fuse_buf buffer = {0};

    for (;;) {
        const struct answer *first = &answers[answered % MOST_PENDING];
        long left = answered < asked ? first->due - now() : SECOND;
        struct timespec patience = {left / SECOND, left % SECOND};

        if (left <= 0) {
            reply(first);
            complete_now(unused_socket);
            answered++;
        } else if (ppoll(&kernel, 1, &patience, NULL) > 0) {
            if (fuse_session_receive_buf(session, &buffer) <= 0)
                return;
            fuse_session_process_buf(session, &buffer);
        }
    }
}

int main(int count, char **words)
{
    static const struct fuse_lowlevel_ops operations = {.init = on_init,
                                                        .getattr = on_getattr,
                                                        .read = on_read,
                                                        .write = on_write,
                                                        .fsync = on_fsync};
    struct fuse_args arguments = FUSE_ARGS_INIT(1, words);
    struct fuse_session *session;
    long iops;

    if (count != 6)
        errx(2, "usage: slow-file FILE MEGABYTES CHANNELS MICROSECONDS IOPS");
    length = strtol(words[2], NULL, 10) << 20;
    channels = strtol(words[3], NULL, 10);
    service = strtol(words[4], NULL, 10) * 1000;
    iops = strtol(words[5], NULL, 10);
    spacing = iops ? SECOND / iops : 0;
    contents = mmap(NULL, length, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (contents == MAP_FAILED)
        err(1, "mmap");

    /* A disk waits neither for a CPU nor for its own writeback, as far as we may arrange that. */
    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 2});
    prctl(PR_SET_TIMERSLACK, 1L);
    prctl(PR_SET_IO_FLUSHER, 1L, 0L, 0L, 0L);

    (void)signal(SIGUSR1, slow_down);
    session = fuse_session_new(&arguments, &operations, sizeof operations, NULL);
    if (!session || fuse_session_mount(session, words[1]) != 0)
        return 1;
    serve(session);
    return 0;
}
