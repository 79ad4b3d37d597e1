/* collectd-perf capture: this host's CPU and PMU files, as an archive for --host-root. */
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "machine/machine.h"

#define MAX_FILE_SIZE (64 << 20)

struct captured {
    const char *glob;
    const char *const *keys; /* of the "key : value" lines that are kept; NULL keeps all */
};

static const char *const cpuinfo_keys[] = {"processor",  "vendor_id", "cpu family", "model",
                                           "model name", "stepping",  "bogomips",   "revision",
                                           "mvendorid",  "marchid",   "mimpid",     NULL};
static const char *const sysinfo_keys[] = {"Manufacturer", "Type", "Model", NULL};
static const char *const service_keys[] = {"CPU-MF", NULL};
static const char *const no_keys[] = {NULL};

/* Only what planning reads is listed, since other files and lines have serial numbers, and the
 * names of partitions and guests. */
static const struct captured files[] = {
    {CPU_FOLDER "/{online,possible,present,isolated,nohz_full,smt/active}", NULL},
    {CPU_FOLDER "/cpu[0-9]*/topology/{physical_package_id,die_id,thread_siblings_list}", NULL},
    {CPU_FOLDER "/cpu[0-9]*/regs/identification/midr_el1", NULL},
    {PMU_FOLDER "/*/{type,cpus,cpumask,identifier,format/*,events/*,caps/*}", NULL},
    {"/sys/module/kvm_{intel,amd}/parameters/enable_mediated_pmu", NULL},
    {"/sys/firmware/acpi/tables/NFIT", no_keys},
    {"/proc/sys/kernel/{nmi_watchdog,perf_event_paranoid}", NULL},
    {"/proc/cpuinfo", cpuinfo_keys},
    {"/proc/sysinfo", sysinfo_keys},
    {"/proc/service_levels", service_keys},
};

static bool has_key(const char *line, const char *const *keys)
{
    for (; *keys; keys++) {
        const char *rest = text_after(line, *keys);

        if (rest && rest[strspn(rest, " \t")] == ':')
            return true;
    }
    return false;
}

static int write_copy(char *path, char *text, const char *const *keys)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755); /* a failure shows when the file is opened */
        *slash = '/';
    }
    FILE *copy = fopen(path, "we");
    if (!copy)
        return -errno;
    if (!keys)
        fputs(text, copy);
    for (const char *line; keys && (line = strsep(&text, "\n"));)
        if (has_key(line, keys))
            fprintf(copy, "%s\n", line);

    bool failed = ferror(copy);
    return fclose(copy) != 0 || failed ? -errno : 0;
}

/* tar cannot take sysfs itself, where every file claims the size of a page. */
static int copy_matches(const struct captured *file, const char *stage, struct error *error)
{
    __attribute__((cleanup(globfree))) glob_t found = {0};

    if (glob(file->glob + 1, GLOB_BRACE, NULL, &found) == GLOB_NOSPACE)
        return error_oom(error);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        AUTO_FREE char *text = NULL;
        const char *name = found.gl_pathv[i];
        char path[PATH_MAX];
        int result =
            file->keys == no_keys ? 0 : file_read_regular(name, MAX_FILE_SIZE, &text, NULL);

        result = result ?: file_path(path, stage, "/%s", name) ?: write_copy(path, text, file->keys);
        if (result < 0)
            return error_set(error, -result, "cannot copy /%s to %s: %s", name, stage,
                             strerror(-result));
    }
    return 0;
}

static int pack(char *stage, int archive, struct error *error)
{
    char *words[] = {"tar",         "-czf-",       "--owner=0", "--group=0", "--numeric-owner",
                     "--mode=a+rX", "--sort=name", "-C",        stage,       ".",
                     NULL};
    posix_spawn_file_actions_t actions;
    int status = 0;
    pid_t pid;

    unsetenv("TAR_OPTIONS");
    signal(SIGCHLD, SIG_DFL); /* while it is ignored, there is no status to wait for */
    posix_spawn_file_actions_init(&actions);
    int code = posix_spawn_file_actions_adddup2(&actions, archive, STDOUT_FILENO)
                   ?: posix_spawnp(&pid, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (code)
        return error_set(error, code, "cannot run tar: %s", strerror(code));
    if (waitpid(pid, &status, 0) < 0 || status != 0)
        return error_set(error, EIO, "tar could not write the archive");
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int capture(const char *root, int archive, struct error *error)
{
    const char *temporary = getenv("TMPDIR");
    char stage[PATH_MAX];
    int result = 0;

    if (chdir(root) < 0)
        return error_set(error, errno, "cannot enter %s: %m", root);
    if (!temporary || *temporary != '/')
        temporary = P_tmpdir;
    if (file_path(stage, temporary, "/collectd-perf-XXXXXX") < 0 || !mkdtemp(stage))
        return error_set(error, errno, "cannot make a folder in %s: %m", temporary);
    for (size_t i = 0; result == 0 && i < ARRAY_COUNT(files); i++)
        result = copy_matches(&files[i], stage, error);
    result = result ?: pack(stage, archive, error);
    nftw(stage, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return result;
}

/* What the file holds is given up only once there is room for the archive. */
static int save(int archive, int folder, const char *path)
{
    AUTO_CLOSE int fd = openat(folder, path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    off_t size = lseek(archive, 0, SEEK_CUR);
    char piece[BUFSIZ];

    if (fd < 0)
        return -errno;
    if (fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) < 0 && (errno == ENOSPC || errno == EDQUOT))
        return -errno;
    for (ssize_t done = 0, length; done < size; done += length)
        if ((length = pread(archive, piece, sizeof piece, done)) < 0 ||
            (length = write(fd, piece, (size_t)length)) < 0)
            return -errno;
    return ftruncate(fd, size) < 0 && errno != EINVAL ? -errno : 0;
}

static int run(struct invocation *call, struct error *error)
{
    AUTO(machine_free) struct machine *machine = NULL;
    const char *path = call->arguments[0];

    if (machine_load(&machine, options_root(&call->options), error) < 0)
        return error_result(error);

    AUTO_CLOSE int here = open(".", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int archive = memfd_create("archive", MFD_CLOEXEC);
    if (archive < 0)
        return error_set(error, errno, "cannot make room for the archive: %m");
    if (capture(machine->root, archive, error) < 0)
        return error_result(error);

    int code = -save(archive, here, path);
    return code ? error_set(error, code, "cannot write %s: %s", path, strerror(code)) : 0;
}

const struct command command_capture = {
    .name = "capture",
    .arguments = "FILE",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "save this host's CPU and PMU files for --host-root",
    .examples =
        "  collectd-perf capture host.tar.gz\n"
        "  mkdir host && tar -xf host.tar.gz -C host && collectd-perf check --host-root host\n",
    .run = run,
};
