#include "cli/collectd_conf/reader.h"

#include <fnmatch.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "machine/folder.h"

#define MAX_INCLUDE_DEPTH 8 /* the daemon's */
#define SHELL_OPERATORS "\n|&;<>(){}`"
#define SHELL_CHARACTERS SHELL_OPERATORS " \t'\"\\$"

struct conf {
    struct options *options;
    struct outline *outline;
    unsigned pinned; /* the options that were given before */
    const struct log *log;
    struct error *error;
    size_t bytes, files;
    bool loaded, auto_load, has_block;
    bool early_block; /* one stands before the plugin is loaded */
};

struct conf_file {
    const char *path;
    unsigned depth;                  /* of includes */
    size_t blocks[CONF_MAX_NESTING]; /* the lines that are open, the outermost first */
    size_t block_count;
    const char *filter; /* of an open <Include> */
};

static int read_path(struct conf *conf, const char *path, const char *filter, unsigned depth);

static int cannot_read(struct conf *conf, const char *path, int code)
{
    return error_set(conf->error, code, "cannot read %s: %s", path, strerror(code));
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static bool passes(const char *filter, const char *path)
{
    return !filter || fnmatch(filter, basename(path), 0) == 0;
}

/* Copies a word as a shell reads it, and gives what follows, or NULL if wordexp() would refuse. */
static const char *take_word(char *word, const char *at)
{
    char quote = 0;

    for (; *at && (quote || !strchr(" \t", *at)); at++) {
        if (*at == quote)
            quote = 0;
        else if (!quote && strchr("'\"", *at))
            quote = *at;
        else if (!quote && (strchr(SHELL_OPERATORS, *at) || (*at == '\\' && !*++at)))
            return NULL;
        else
            *word++ = *at;
    }
    *word = '\0';
    return quote ? NULL : at + strspn(at, " \t");
}

static int stops_glob(const char *path, int code)
{
    (void)path;
    return code != ENOENT && code != ENOTDIR;
}

/* The daemon uses wordexp(), so there can be several paths. That leaks if memory runs out. */
static int expand(glob_t *paths, const char *pattern, struct error *error)
{
    AUTO_FREE char *word = strdup(pattern);
    int flags = GLOB_NOCHECK | GLOB_NOESCAPE | GLOB_TILDE;

    if (!word)
        return error_oom(error);
    for (const char *at = pattern + strspn(pattern, " \t"); *at; flags |= GLOB_APPEND) {
        at = take_word(word, at);
        if (!at)
            return error_set(error, EINVAL,
                             "collectd reads \"%.300s\" as a shell would, and refuses it; put an "
                             "odd name in single quotes inside the double ones",
                             pattern);
        /* glob() can pass over an entry that it fails to look at. */
        errno = 0;
        if (glob(word, flags, stops_glob, paths) != 0 || (errno && stops_glob(word, errno)))
            return error_set(error, errno, "cannot list %s: %m", word);
    }
    if (paths->gl_pathc)
        qsort(paths->gl_pathv, paths->gl_pathc, sizeof *paths->gl_pathv, compare_names);
    return 0;
}

static int include_path(struct conf *conf, const struct conf_file *file, unsigned line,
                        const char *path)
{
    struct stat status = {0};

    if (stat(path, &status) < 0 && errno != ENOENT)
        return cannot_read(conf, path, errno);
    if (S_ISREG(status.st_mode) && !passes(file->filter, path))
        return error_set(conf->error, EINVAL,
                         "%s:%u: collectd refuses to include %s, as Filter does not match it; "
                         "include its folder instead",
                         file->path, line, path);
    if (status.st_mode)
        return read_path(conf, path, file->filter, file->depth + 1);
    if (!strpbrk(path, "*?["))
        log_warning(conf->log, "%s:%u: there is no %s to include", file->path, line, path);
    return 0;
}

/* The statement is a copy, since the outline's lines move as it grows. */
static int include(struct conf *conf, const struct conf_file *file, struct statement statement)
{
    __attribute__((cleanup(globfree))) glob_t paths = {0};
    const char *pattern = statement.values.items[0];
    int result = 0;

    if (statement.values.count > 1) {
        log_warning(conf->log, "%s:%u: collectd ignores an Include that is not one quoted string",
                    file->path, statement.line);
        return 0;
    }
    if (file->depth + 1 >= MAX_INCLUDE_DEPTH)
        return error_set(conf->error, ELOOP, "%s:%u: Include is nested %d deep, as in a loop",
                         file->path, statement.line, MAX_INCLUDE_DEPTH);
    if (strchr(pattern, '$')) {
        log_warning(conf->log,
                    "%s:%u: not following \"%s\", which depends on the daemon's environment",
                    file->path, statement.line, pattern);
        conf->outline->partial = true;
        return 0;
    }
    if (expand(&paths, pattern, conf->error) < 0)
        return error_wrap(conf->error, "%s:%u", file->path, statement.line);
    for (size_t i = 0; result == 0 && i < paths.gl_pathc; i++)
        result = include_path(conf, file, statement.line, paths.gl_pathv[i]);
    return result;
}

static int take_option(struct conf *conf, const struct statement *statement)
{
    const struct option_spec *spec = options_find(statement->key);

    if (statement->kind == STATEMENT_OPEN)
        return error_set(conf->error, EINVAL, "<%s>: the plugin has no inner blocks",
                         statement->key);
    if (spec && statement->trap)
        return error_set(conf->error, EINVAL, "%s: %s", spec->key, statement->trap);
    if (spec && (conf->pinned & option_bit(spec)))
        return 0;
    return options_set_line(conf->options, statement->key, &statement->values, conf->log,
                            conf->error);
}

static void take_global(struct conf *conf, const struct conf_line *line)
{
    conf->loaded |= line_says(line, "LoadPlugin", "perf");
    if (line_says(line, "AutoLoadPlugin", NULL))
        conf->auto_load = options_boolean(line_value(line)) > 0;
    if (line->statement.kind != STATEMENT_OPEN || !line_says(line, "Plugin", "perf"))
        return;
    conf->has_block = true;
    conf->loaded |= conf->auto_load;
    conf->early_block |= !conf->loaded;
}

static int close_block(struct conf *conf, struct conf_file *file, const struct statement *statement)
{
    if (!file->block_count)
        return error_set(conf->error, EINVAL, "</%s> closes no block", statement->key);

    size_t start = file->blocks[--file->block_count];
    struct conf_line *block = &conf->outline->lines[start];
    if (strcmp(block->statement.key, statement->key) != 0)
        return error_set(conf->error, EINVAL, "expected </%s> for line %u, not </%s>",
                         block->statement.key, block->statement.line, statement->key);
    block->inner = conf->outline->count - start - 1;
    return 0;
}

/* Moves the statement to the outline, unless it closes a block. */
static int take(struct conf *conf, struct conf_file *file, struct statement *statement)
{
    struct outline *outline = conf->outline;

    if (statement->kind == STATEMENT_CLOSE)
        return close_block(conf, file, statement);
    if (outline->count == CONF_MAX_LINES)
        return error_set(conf->error, EFBIG, "the configuration has more than %d statements",
                         CONF_MAX_LINES);

    struct conf_line *line = ARRAY_APPEND(outline->lines, outline->count);
    if (!line)
        return error_oom(conf->error);
    *line = (struct conf_line){.statement = *statement, .path = file->path};
    *statement = (struct statement){.line = statement->line};
    if (file->block_count == CONF_MAX_NESTING && line->statement.kind == STATEMENT_OPEN)
        return error_set(conf->error, EINVAL, "blocks are nested more than %d deep",
                         CONF_MAX_NESTING);
    if (!file->block_count) {
        take_global(conf, line);
        file->filter = NULL;
        file->blocks[0] = outline->count - 1;
    } else if (line_says(&outline->lines[file->blocks[0]], "Plugin", "perf")) {
        return take_option(conf, &line->statement);
    } else if (line_says(line, "Filter", NULL)) {
        file->filter = line_value(line);
    }
    if (line->statement.kind == STATEMENT_OPEN)
        file->blocks[file->block_count++] = outline->count - 1;
    return 0;
}

static int read_statements(struct conf *conf, struct conf_file *file, const char *text)
{
    __attribute__((cleanup(statement_clear))) struct statement statement = {0};
    struct conf_scanner reader = {text_skip_mark(text), 1};
    int result;

    while ((result = statement_read(&reader, &statement, conf->error)) > 0 &&
           (result = take(conf, file, &statement)) == 0) {
        const struct conf_line *top = &conf->outline->lines[file->blocks[0]];

        if (!file->block_count && line_says(top, "Include", NULL) && top->statement.values.count &&
            include(conf, file, top->statement) < 0)
            return error_result(conf->error);
    }
    if (result < 0)
        return error_wrap(conf->error, "%s:%u", file->path, statement.line);
    if (!file->block_count)
        return 0;

    const struct conf_line *open = &conf->outline->lines[file->blocks[0]];
    return line_error(conf->error, open, "<%s> is never closed", open->statement.key);
}

static int read_file(struct conf *conf, const char *path, unsigned depth)
{
    struct conf_file file = {strings_adopt(&conf->outline->paths, strdup(path)), .depth = depth};
    AUTO_FREE char *text = NULL;
    size_t size;
    int result = file_read(path, CONF_MAX_SIZE - conf->bytes, &text, &size);

    if (!file.path)
        return error_oom(conf->error);
    if (result == -EFBIG)
        return error_set(conf->error, EFBIG, "%s: the configuration is larger than %d MiB", path,
                         CONF_MAX_SIZE >> 20);
    if (result < 0)
        return cannot_read(conf, path, -result);
    if (strlen(text) < size)
        return error_set(conf->error, EINVAL, "%s is UTF-16 or not text at all; save it as UTF-8",
                         path);
    if (strchr(text, '\r') && !strchr(text, '\n'))
        return error_set(conf->error, EINVAL,
                         "%s: collectd needs lines to end in LF or CRLF, not CR", path);
    conf->bytes += size;
    return read_statements(conf, &file, text);
}

static int read_folder(struct conf *conf, const char *path, const char *filter, unsigned depth)
{
    AUTO_STRINGS struct strings names = {0};
    int result = folder_list(&names, "", path);

    if (result < 0)
        return cannot_read(conf, path, -result);
    if (names.count)
        qsort(names.items, names.count, sizeof *names.items, compare_names);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        AUTO_FREE char *entry = text_format("%s/%s", path, names.items[i]);

        if (!entry)
            return error_oom(conf->error);
        /* The daemon expands each entry's path again. */
        if (!strpbrk(entry, SHELL_CHARACTERS))
            result = read_path(conf, entry, filter, depth);
        else if (passes(filter, entry))
            log_warning(conf->log,
                        "collectd cannot include %s from its folder: take the blanks, quotes and "
                        "brackets out of its path",
                        entry);
    }
    return result;
}

/* As the daemon, this passes over what is included but is neither a file nor a folder. */
static int read_path(struct conf *conf, const char *path, const char *filter, unsigned depth)
{
    struct stat status = {0};

    if (++conf->files > CONF_MAX_FILES)
        return error_set(conf->error, EFBIG, "%s: more than %d files are included", path,
                         CONF_MAX_FILES);
    if (stat(path, &status) < 0 && errno != ENOENT)
        return cannot_read(conf, path, errno);
    if (S_ISDIR(status.st_mode))
        return read_folder(conf, path, filter, depth);
    if ((depth && !S_ISREG(status.st_mode)) || !passes(filter, path))
        return 0;
    return read_file(conf, path, depth);
}

static unsigned pinned_options(const struct options *options)
{
    unsigned document = option_bit(options_find("Config")) | option_bit(options_find("ConfigFile"));
    bool has_document =
        (options->given & document) || options->event_lists.count || options->metric_lists.count;

    return options->given | (has_document ? document : 0);
}

int collectd_conf_read(struct options *options, struct outline *outline, const char *path,
                       const struct log *log, struct error *error)
{
    struct conf conf = {options, outline, pinned_options(options), log, .error = error};

    if (read_path(&conf, path, NULL, 0) < 0)
        return error_result(error);
    if (!conf.loaded && !conf.has_block)
        return error_set(error, EINVAL,
                         "%s has no \"LoadPlugin perf\" and no <Plugin perf> block, nor has any "
                         "file that it includes",
                         path);
    if (!conf.loaded)
        log_warning(log, "%s does not load the plugin: put \"LoadPlugin perf\" before its block",
                    path);
    if (conf.loaded && conf.early_block)
        return error_set(error, EINVAL,
                         "%s: collectd ignores a <Plugin perf> block that comes before "
                         "\"LoadPlugin perf\"; move that line up",
                         path);
    return 0;
}
