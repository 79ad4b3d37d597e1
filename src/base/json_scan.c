#include "base/json_scan.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"

size_t json_scan_string(const char *text)
{
    const char *at = text + 1;

    if (*text != '"')
        return 0;
    for (; *at != '"'; at++) {
        if ((unsigned char)*at < ' ')
            return 0;
        if (*at != '\\' || (*++at && strchr("\"\\/bfnrt", *at)))
            continue;
        if (*at != 'u' || strspn(at + 1, "0123456789abcdefABCDEF") < 4 || text_after(at, "u0000"))
            return 0;
    }
    return (size_t)(at + 1 - text);
}

/* Each of these gives what follows, or NULL for a mistake. */

static char *skip_blanks(char *at)
{
    while (at && (*at == ' ' || *at == '\t'))
        *at++ = ' ';
    return at;
}

static char *skip_digits(char *at)
{
    size_t count = strspn(at, "0123456789");

    return count ? at + count : NULL;
}

static char *skip_word(char *at)
{
    if (*at >= 'a')
        return (char *)(text_after(at, "true") ?: text_after(at, "false") ?: text_after(at, "null"));
    at += *at == '-';
    at = *at == '0' ? at + 1 : skip_digits(at);
    if (at && *at == '.')
        at = skip_digits(at + 1);
    if (at && (*at == 'e' || *at == 'E'))
        at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

static char *skip_key(char *key, const char *const *keys, const char **values)
{
    size_t length = json_scan_string(key);
    char *at = skip_blanks(key + length);

    if (!length || *at != ':')
        return NULL;
    at = skip_blanks(at + 1);
    for (size_t i = 0; keys && keys[i]; i++)
        if (*keys[i] == key[1] && !strncmp(keys[i], key + 1, length - 2) && !keys[i][length - 2])
            values[i] = at;
    return at;
}

static char *skip_value(char *at, unsigned depth, const char *const *keys, const char **values)
{
    char close = *at == '{' ? '}' : ']';

    if (*at != '{' && *at != '[') {
        size_t length = json_scan_string(at);

        return length ? at + length : skip_word(at);
    }
    at = skip_blanks(at + 1);
    for (bool more = *at != close; more; at = skip_blanks(at + more)) {
        if (depth == JSON_MAX_DEPTH || (close == '}' && !(at = skip_key(at, keys, values))) ||
            !(at = skip_blanks(skip_value(at, depth + 1, NULL, NULL))))
            return NULL;
        more = *at == ',';
    }
    return *at == close ? at + 1 : NULL;
}

bool json_scan_object(char *line, const char *const *keys, const char **values)
{
    char *at = skip_blanks(line);

    at = *at == '{' ? skip_blanks(skip_value(at, 0, keys, values)) : NULL;
    if (!at || *at)
        return false;
    text_make_plain(line);
    return true;
}
