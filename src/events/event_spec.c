#include "events/event_spec.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

static char *trim(char *text)
{
    text += strspn(text, " \t");
    text[text_trimmed_length(text, strlen(text))] = '\0';
    return text;
}

/* The first `wanted` outside single quotes, or NULL. */
static char *find_unquoted(char *text, char wanted)
{
    for (bool quoted = false; *text; text++) {
        if (*text == wanted && !quoted)
            return text;
        quoted ^= *text == '\'';
    }
    return NULL;
}

static const char *unquote(char *value)
{
    size_t length = strlen(value);

    if (length < 2 || value[0] != '\'' || value[length - 1] != '\'')
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

int terms_split(struct event_terms *terms, char *text, struct error *error)
{
    terms->count = 0;
    for (char *next = *trim(text) ? text : NULL; next;) {
        char *key = next, *comma = find_unquoted(key, ',');

        next = comma ? comma + 1 : NULL;
        if (comma)
            *comma = '\0';
        char *equals = strchr(key, '=');
        if (equals)
            *equals = '\0';
        struct event_term term = {trim(key), equals ? unquote(trim(equals + 1)) : NULL};
        if (!*term.key)
            return error_set(error, EINVAL, "a term has no name");
        if (term.value && !*term.value)
            return error_set(error, EINVAL, "the term %s has nothing after its =", term.key);
        if (terms->count == TERMS_MAX)
            return error_set(error, EINVAL, "more than %d terms", TERMS_MAX);
        terms->items[terms->count++] = term;
    }
    return 0;
}

/* These steer perf's sampling and output, and mean nothing to a count. */
static bool is_inert(const struct event_term *term)
{
    static const char *const keys[] = {"period",     "freq",       "time",      "call-graph",
                                       "stack-size", "max-stack",  "nr",        "branch_type",
                                       "inherit",    "no-inherit", "overwrite", "no-overwrite",
                                       "metric-id",  "percore"};

    for (size_t i = 0; i < ARRAY_COUNT(keys); i++)
        if (strcasecmp(term->key, keys[i]) == 0)
            return true;
    return false;
}

static int take_term(struct event_spec *spec, struct event_term term, struct error *error)
{
    uint64_t number;

    if (term.value && strcasecmp(term.key, "name") == 0) {
        spec->label = term.value;
        return 0;
    }
    if (term.value && strcasecmp(term.key, "cpu") == 0 && isalpha((unsigned char)*term.value)) {
        spec->cpus_of = term.value;
        return 0;
    }
    if (is_inert(&term))
        return 0;
    if (term.value && strcmp(term.value, "?") == 0)
        return error_set(error, ENOTSUP,
                         "%s=? stands for each chip or core in turn, which is not supported; "
                         "write one number in place of the ?",
                         term.key);
    if (term.value && text_to_u64(term.value, &number) < 0) {
        /* perf reads event=mem-loads as mem-loads. */
        if (strcasecmp(term.key, "event") != 0 || strchr("0123456789-", term.value[0]))
            return error_set(error, EINVAL, "%s=%s needs a decimal or 0x number of at most 64 bits",
                             term.key, term.value);
        term = (struct event_term){term.value, NULL};
    }
    spec->terms.items[spec->terms.count++] = term;
    return 0;
}

static int parse_terms(struct event_spec *spec, char *open, char *close, struct error *error)
{
    struct event_terms all;

    *open = *close = '\0';
    spec->form = SPEC_TERMS;
    spec->name = spec->suffixed = spec->storage;
    spec->bare[close + 1 - spec->storage] = '\0';
    if (close[1] == ':')
        return error_set(error, EINVAL, "modifiers follow the closing / without a colon");
    if (terms_split(&all, open + 1, error) < 0)
        return error_result(error);
    for (size_t i = 0; i < all.count; i++)
        if (take_term(spec, all.items[i], error) < 0)
            return error_result(error);
    spec->plain = spec->terms.count ? NULL : spec->name;
    return modifiers_parse(spec->modifiers, close + 1, error);
}

const char *spec_probe_place(const char *name)
{
    static const char *const kinds[] = {"uprobe:", "uretprobe:", "kprobe:", "kretprobe:"};

    for (size_t i = 0; i < ARRAY_COUNT(kinds); i++)
        if (strncasecmp(name, kinds[i], strlen(kinds[i])) == 0)
            return name + strlen(kinds[i]);
    return NULL;
}

bool spec_is_tracepoint(const char *name)
{
    const char *colon = name ? strchr(name, ':') : NULL;

    return colon && colon > name && colon[1] && !strchr(colon + 1, ':') && !strchr(name, '/') &&
           strlen(name) < TRACEPOINT_SIZE && !spec_probe_place(name);
}

/* What follows the last colon may as well be a tracepoint or a unit mask, so it is cut off only if
 * it reads as modifiers. */
static void cut_modifiers(struct event_spec *spec, char *name)
{
    const char *place = spec_probe_place(name);
    struct error not_modifiers;

    /* A probe's function may be called "e". */
    if (place && strchr("uU", name[0]))
        place += strcspn(place, ":") + (strchr(place, ':') != NULL);
    char *colon = strrchr(place ? place : name, ':');
    if (!colon || colon == name || !colon[1] ||
        modifiers_parse(spec->modifiers, colon + 1, &not_modifiers) < 0)
        return;
    *colon = spec->bare[colon - spec->storage] = '\0';
}

static int parse_name(struct event_spec *spec, const char *text, char *slash, struct error *error)
{
    char *name = slash ? slash + 1 : spec->storage;

    if (slash && (!*name || strcspn(name, "=,") < strcspn(name, ":")))
        return error_set(error, EINVAL, "the terms lack their closing /");
    if (!spec_probe_place(name) && strpbrk(name, "{},"))
        return error_set(error, EINVAL,
                         "this is more than one event; in a document, write each "
                         "as a string of its own and a group as an array");
    cut_modifiers(spec, name);
    spec->name = name;
    spec->suffixed = text + (name - spec->storage);
    if (slash) {
        *slash = '\0';
        spec->form = SPEC_PREFIXED;
        spec->prefix = spec->storage;
    } else {
        spec->plain = name;
    }
    return 0;
}

/* Telegraf's NAME:config1=0x12k:config2=0x3, or a vendor's name with several modifiers: A.B:u:p. */
static bool is_telegrafs(const char *text)
{
    const char *rest = text + strcspn(text, ":/,");
    const char *word = strstr(rest, ":config");

    if (*rest != ':' || spec_probe_place(text))
        return false;
    if (word)
        return word[strcspn(word + 1, ":=") + 1] == '=';
    return text + strcspn(text, ".") < rest && strchr(rest + 1, ':') &&
           !rest[strspn(rest, ":pkuhHIGD")];
}

static int parse_telegrafs(struct event_spec *spec, struct error *error)
{
    char letters[SPEC_MAX_LENGTH + 1] = "", *end = letters, *rest = spec->storage;

    spec->form = SPEC_TERMS;
    spec->merges = true;
    spec->name = spec->suffixed = strsep(&rest, ":");
    for (char *value; (value = strsep(&rest, ":"));) {
        const char *key = strsep(&value, "=");

        if (!value) {
            end = stpcpy(end, key);
            continue;
        }
        if (spec->terms.count == TERMS_MAX)
            return error_set(error, EINVAL, "more than %d terms", TERMS_MAX);
        char *own = value + strspn(value, "0123456789abcdefABCDEFxX");
        end = stpcpy(end, own);
        *own = '\0';
        if (take_term(spec, (struct event_term){key, value}, error) < 0)
            return error_result(error);
    }
    spec->plain = spec->terms.count ? NULL : spec->name;
    return modifiers_parse(spec->modifiers, letters, error);
}

static int check_supported(const char *text, struct error *error)
{
    if (strncasecmp(text, "mem:", 4) == 0 && isdigit((unsigned char)text[4]))
        return error_set(
            error, ENOTSUP,
            "breakpoints are not supported; count a function's calls with a uprobe or kprobe");
    /* With neither of these marks, it may be a tracepoint that perf probe has made. */
    if (*text == '%' || (text_after(text, "sdt_") && strchr(text, '@')))
        return error_set(error, ENOTSUP, SPEC_NO_SDT);
    return 0;
}

void spec_tidy(char *text)
{
    const char *from = text + strspn(text, "/");
    bool has_path = spec_probe_place(from), in_terms = false, quoted = false;
    char *to = text;

    for (; *from; from++) {
        size_t blanks = has_path || in_terms ? 0 : strspn(from, " \t");

        if (blanks && (to == text || strchr(":/", to[-1]) || strchr(":/", from[blanks]))) {
            from += blanks - 1;
            continue;
        }
        quoted ^= *from == '\'';
        in_terms ^= *from == '/' && !quoted;
        *to++ = *from;
    }
    if (!has_path && to > text + 1 && to[-1] == ':' && !strchr(":/", to[-2]))
        to--;
    *to = '\0';
}

int spec_parse(struct event_spec *spec, const char *text, struct error *error)
{
    if (!*text || *text == '/')
        return error_set(error, EINVAL, "a name must come first");
    if (strlen(text) > SPEC_MAX_LENGTH)
        return error_set(error, EINVAL, "longer than %d bytes", SPEC_MAX_LENGTH);
    if (check_supported(text, error) < 0)
        return error_result(error);
    spec->storage = strdup(text);
    spec->bare = strdup(text);
    if (!spec->storage || !spec->bare)
        return error_oom(error);

    if (is_telegrafs(text))
        return parse_telegrafs(spec, error);

    /* A probe's path has slashes of its own. */
    char *open =
        spec_probe_place(text) ? strcasestr(spec->storage, "/name=") : strchr(spec->storage, '/');
    char *close = open ? find_unquoted(open + 1, '/') : NULL;
    return close ? parse_terms(spec, open, close, error) : parse_name(spec, text, open, error);
}

void spec_clear(struct event_spec *spec)
{
    free(spec->storage);
    free(spec->bare);
}
