#include "cgroups/runtime_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/text.h"

#define MAX_FILE_SIZE (4 << 20)
#define MAX_FOLDER_ENTRIES 65536
#define MAX_SUBFOLDERS 64

DEFINE_AUTO(DIR, closedir)

static void free_record(struct runtime_record *record)
{
    HASH_RELEASE(record->entries, free);
    free(record);
}

void runtime_files_clear(struct runtime_files *files)
{
    json_node_clear(&files->document);
    HASH_RELEASE(files->sources, free_record);
}

static void *fail(struct runtime_files *files, int code)
{
    files->starved |= code == ENOMEM || code == EMFILE || code == ENFILE || code == EAGAIN;
    return NULL;
}

int runtime_open(struct runtime_files *files, const char *path, int flags)
{
    struct open_how how = {.flags = (uint64_t)flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};

    if (!files->root)
        return -1;
    AUTO_CLOSE int root = open(files->root, O_PATH | O_CLOEXEC);
    int fd = root < 0 ? -1 : (int)syscall(SYS_openat2, root, path, &how, sizeof how);

    /* Before Linux 5.6, or under a seccomp filter of that age, links lead from our own root. */
    if (fd < 0 && (errno == ENOSYS || errno == EPERM))
        fd = openat(root, path + strspn(path, "/"), (int)how.flags);
    if (fd < 0)
        fail(files, errno);
    return fd;
}

char *runtime_read(struct runtime_files *files, const char *format, ...)
{
    char path[PATH_MAX], *text;
    struct stat status;
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    /* A link could lead to a device, which merely opening can set off. */
    AUTO_CLOSE int fd = length < PATH_MAX ? runtime_open(files, path, O_PATH) : -1;
    if (fd < 0)
        return NULL;
    if (fstat(fd, &status) < 0)
        return fail(files, errno);
    /* Files in /proc have no size, and reading some takes their contents from others. */
    if (!S_ISREG(status.st_mode) || !status.st_size || status.st_size > MAX_FILE_SIZE)
        return NULL;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int result = file_read_regular(path, MAX_FILE_SIZE, &text, NULL);
    return result < 0 ? fail(files, -result) : text;
}

/* Docker keeps what health checks print, zero bytes included, which json_node_parse() refuses. */
static void replace_zeros(char *text)
{
    for (char *at = text; (at = strchr(at, '\\')) && at[1]; at += 2)
        if (text_after(at, "\\u0000"))
            memset(at + strlen("\\u"), 'f', strlen("0000"));
}

const struct json_node *runtime_parse(struct runtime_files *files, char *text)
{
    struct error error;

    if (!text)
        return NULL;
    replace_zeros(text);
    json_node_clear(&files->document);
    files->document = (struct json_node){0};
    if (json_node_parse(&files->document, text, strlen(text), "", &error) < 0)
        return fail(files, error.code);
    return &files->document;
}

const struct json_node *runtime_config(struct runtime_files *files, const char *folder,
                                       const char *id, const char *name)
{
    AUTO_FREE char *text = runtime_read(files, "%s/%s/%s", folder, id, name);

    return runtime_parse(files, text);
}

const struct json_node *runtime_member(const struct json_node *object, const char *key)
{
    return object ? json_node_member(object, key) : NULL;
}

const char *runtime_string(const struct json_node *object, const char *key)
{
    const struct json_node *value = runtime_member(object, key);

    return value && value->kind == JSON_STRING ? value->text : NULL;
}

static struct runtime_record *find(struct runtime_record *table, const char *key)
{
    struct runtime_record *record;

    HASH_FIND_STR(table, key, record);
    return record;
}

static struct runtime_record *add(struct runtime_files *files, struct runtime_record **table,
                                  const char *key, const char *value)
{
    AUTO_FREE struct runtime_record *record =
        calloc(1, sizeof *record + strlen(key) + strlen(value) + 2);

    if (!record)
        return fail(files, ENOMEM);
    record->value = stpcpy(record->key, key) + 1;
    stpcpy(record->value, value);
    HASH_ADD_STR(*table, key, record);
    return record->hh.tbl ? TAKE(record) : fail(files, ENOMEM);
}

void runtime_add(struct runtime_files *files, struct runtime_record *source, const char *key,
                 const char *value)
{
    if (!find(source->entries, key))
        add(files, &source->entries, key, value);
}

const char *runtime_value(const struct runtime_record *source, const char *key)
{
    const struct runtime_record *record = source ? find(source->entries, key) : NULL;

    return record ? record->value : NULL;
}

const struct runtime_record *runtime_file(struct runtime_files *files, const char *path,
                                          runtime_reader *take)
{
    struct runtime_record *source = find(files->sources, path);

    if (!source && (source = add(files, &files->sources, path, ""))) {
        AUTO_FREE char *text = runtime_read(files, "%s", path);

        take(files, source, text);
    }
    return source;
}

const struct runtime_record *runtime_folder(struct runtime_files *files, const char *path,
                                            runtime_reader *take)
{
    struct runtime_record *source = find(files->sources, path);
    struct dirent *entry;
    int fd = source ? -1 : runtime_open(files, path, O_RDONLY | O_DIRECTORY);

    if (fd < 0)
        return source;
    AUTO(closedir) DIR *folder = fdopendir(fd);
    source = folder ? add(files, &files->sources, path, "") : fail(files, errno);
    if (!folder)
        close(fd);
    for (int i = 0; source && i < MAX_FOLDER_ENTRIES && (entry = readdir(folder)); i++)
        take(files, source, entry->d_name);
    return source;
}

static void take_subfolder(struct runtime_files *files, struct runtime_record *source, char *name)
{
    char path[PATH_MAX];

    if (*name != '.' && HASH_COUNT(source->entries) < MAX_SUBFOLDERS &&
        file_path(path, source->key, "/%s", name) == 0)
        runtime_add(files, source, name, path);
}

const struct runtime_record *runtime_subfolders(struct runtime_files *files, const char *path)
{
    const struct runtime_record *source = runtime_folder(files, path, take_subfolder);

    return source ? source->entries : NULL;
}
