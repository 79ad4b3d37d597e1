#include "config/statement.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

#define BLANKS " \t\r"
#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* What follows a backslash at the end of a line, or NULL if there is none at `text`. */
static const char *after_continuation(const char *text)
{
    return text_after(text, "\\\n") ?: text_after(text, "\\\r\n");
}

static void skip_blanks(struct statement_reader *reader)
{
    for (const char *next;; reader->at = next, reader->line++) {
        reader->at += strspn(reader->at, BLANKS);
        if (*reader->at == '#')
            reader->at += strcspn(reader->at, "\n");
        next = after_continuation(reader->at);
        if (!next)
            return;
    }
}

static void unquote(struct statement_reader *reader, const char *close, char *text,
                    struct statement *statement)
{
    for (reader->at++; reader->at < close;) {
        const char *next = after_continuation(reader->at);

        if (next) {
            reader->at = next + strspn(next, " \t");
            reader->line++;
            if (*reader->at == '"' || text_after(reader->at, "\\\""))
                statement->trap = "collectd breaks a string at a line that ends in a backslash and "
                                  "goes on with a quote; leave that backslash out";
            continue;
        }
        reader->at += *reader->at == '\\';
        reader->line += *reader->at == '\n';
        *text++ = *reader->at++;
    }
    *text = '\0';
    reader->at = close + 1;
}

static int read_string(struct statement_reader *reader, struct statement *statement, char **text,
                       struct error *error)
{
    const char *close = reader->at + 1;

    while (*close && *close != '"')
        close += close[0] == '\\' && close[1] ? 2 : 1;
    if (!*close)
        return error_set(error, EINVAL, "a string is never closed");
    *text = malloc((size_t)(close - reader->at));
    if (!*text)
        return error_oom(error);
    unquote(reader, close, *text, statement);
    return 0;
}

static int read_word(struct statement_reader *reader, struct statement *statement, char **text,
                     struct error *error)
{
    size_t length = 0;
    char *end;

    while (!strchr(BLANKS "\n\"<>#", reader->at[length]) &&
           !after_continuation(reader->at + length))
        length++;
    if (!length)
        return error_set(error, EINVAL, "unexpected '%c'", *reader->at);
    *text = strndup(reader->at, length);
    if (!*text)
        return error_oom(error);
    reader->at += length;
    text_to_double(*text, &end);
    if (*end && strspn(*text, WORD_CHARACTERS) < length)
        statement->trap = "collectd splits a word at punctuation; put the value in double quotes, "
                          "with \\\" for each quote inside";
    return 0;
}

static int read_words(struct statement_reader *reader, struct statement *statement,
                      struct error *error)
{
    for (skip_blanks(reader); !strchr("\n>", *reader->at); skip_blanks(reader)) {
        struct strings *values = &statement->values;
        char **text = statement->key ? ARRAY_APPEND(values->items, values->count) : &statement->key;

        if (!text)
            return error_oom(error);
        if (*reader->at == '"' && text == &statement->key)
            return error_set(error, EINVAL, "expected an option's name, not a string");
        if ((*reader->at == '"' ? read_string : read_word)(reader, statement, text, error) < 0)
            return error_result(error);
    }
    return statement->key ? 0 : error_set(error, EINVAL, "expected a name");
}

int statement_read(struct statement_reader *reader, struct statement *statement,
                   struct error *error)
{
    statement_clear(statement);
    for (skip_blanks(reader); *reader->at == '\n'; skip_blanks(reader)) {
        reader->at++;
        reader->line++;
    }
    if (!*reader->at)
        return 0;

    statement->line = reader->line;
    if (*reader->at == '<') {
        reader->at += 1 + strspn(reader->at + 1, BLANKS);
        statement->kind = *reader->at == '/' ? STATEMENT_CLOSE : STATEMENT_OPEN;
        reader->at += *reader->at == '/';
    }
    if (read_words(reader, statement, error) < 0)
        return error_result(error);
    bool bracket = *reader->at == '>';
    if (bracket != (statement->kind != STATEMENT_OPTION))
        return error_set(error, EINVAL, "%s '>'", bracket ? "unexpected" : "expected");
    if (!bracket && !statement->values.count)
        return error_set(error, EINVAL, "%.100s needs a value, or collectd will not start",
                         statement->key);
    reader->at += bracket;
    skip_blanks(reader);
    if (!strchr("\n", *reader->at))
        return error_set(error, EINVAL, "expected the end of the line after '>'");
    return 1;
}

void statement_clear(struct statement *statement)
{
    free(statement->key);
    strings_clear(&statement->values);
    *statement = (struct statement){0};
}
