#include "cli/flags.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "base/nearest.h"
#include "cli/collectd_conf/reader.h"
#include "config/document.h"

#define LIST_FLAGS 2 /* the first ones, which not every command takes */
static const struct flag general_flags[] = {
    {"event", "LIST", "events and {groups}, as in perf; repeatable", 'e'},
    {"metrics", "LIST", "metrics or groups of them; repeatable", 'M'},
    {"collectd-conf", "FILE", "take the plugin's options from this file", 0},
    {"verbose", NULL, "also print the notes that the plugin would log", 'v'},
    {"help", NULL, "print this help", 'h'},
};

#define MAX_FLAGS (COMMAND_MAX_FLAGS + ARRAY_COUNT(general_flags) + 2 * OPTION_COUNT)
#define FIRST_LONG_CODE 256

struct flag_set {
    struct known_flag {
        struct flag flag;
        int code;                         /* for getopt_long() */
        const char **value;               /* of one of the command's own */
        const struct option_spec *option; /* of one of the plugin's */
        char negation[32];                /* the name, if it turns that option off */
    } entries[MAX_FLAGS];
    size_t count;
};

static struct known_flag *add(struct flag_set *set, struct flag flag)
{
    struct known_flag *entry = &set->entries[set->count++];

    *entry = (struct known_flag){flag, .code = flag.letter ?: FIRST_LONG_CODE + (int)set->count};
    return entry;
}

static void gather(struct flag_set *set, struct invocation *call)
{
    const struct command *command = call->command;

    for (size_t i = 0; i < COMMAND_MAX_FLAGS && command->flags[i].name; i++)
        add(set, command->flags[i])->value = &call->flags[i];
    for (size_t i = command->takes_lists ? 0 : LIST_FLAGS; i < ARRAY_COUNT(general_flags); i++)
        add(set, general_flags[i]);
    for (const struct option_spec *spec = option_table; spec < option_table + OPTION_COUNT;
         spec++) {
        add(set, (struct flag){spec->flag, spec->value, spec->help, 0})->option = spec;
        if (spec->kind != OPTION_BOOLEAN)
            continue;
        struct known_flag *off = add(set, (struct flag){.help = "the opposite"});
        snprintf(off->negation, sizeof off->negation, "no-%s", spec->flag);
        off->flag.name = off->negation;
        off->option = spec;
    }
}

static void print_flag(const struct flag *flag)
{
    char left[64];

    snprintf(left, sizeof left, "--%s %s", flag->name, flag->value ?: "");
    if (flag->letter)
        printf("  -%c, %-24s %s\n", flag->letter, left, flag->help);
    else
        printf("      %-24s %s\n", left, flag->help);
}

static void print_help(const struct command *command, const struct flag_set *set)
{
    printf("Usage: collectd-perf %s [FLAG...]%s%s\n\n%c%s.\n\nFlags:\n", command->name,
           command->arguments ? " " : "", command->arguments ?: "", toupper(command->summary[0]),
           command->summary + 1);
    for (size_t i = 0; i < set->count; i++) {
        if (set->entries[i].option == option_table)
            printf("\nThe plugin's options, as in collectd-perf(5):\n");
        print_flag(&set->entries[i].flag);
    }
    if (command->examples)
        printf("\nExamples:\n%s", command->examples);
}

static int apply(struct invocation *call, const struct known_flag *entry, struct error *error)
{
    struct options *options = &call->options;
    const char *value = entry->flag.value ? optarg : NULL;
    int result = 0;

    if (entry->value)
        *entry->value = value ?: "";
    else if (entry->option)
        result = options_set(options, entry->option,
                             value
                                 ?: *entry->negation ? "false"
                                                     : "true",
                             error);
    else if (strcmp(entry->flag.name, "collectd-conf") == 0)
        call->collectd_conf = value;
    else if (entry->code == 'v')
        call->verbose = true;
    else if (strings_add(entry->code == 'e' ? &options->event_lists : &options->metric_lists,
                         value) < 0)
        result = error_oom(error);
    if (result == -EINVAL)
        return command_misuse(call, "--%s: %s", entry->flag.name, error->message);
    return result ?: FLAGS_PARSED;
}

static const struct known_flag *find(const struct flag_set *set, int code)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->entries[i].code == code)
            return &set->entries[i];
    return NULL;
}

static int refuse(const struct invocation *call, const struct flag_set *set, const char *word)
{
    const struct known_flag *entry = find(set, optopt);
    char name[NEAREST_NAME_SIZE];
    struct nearest nearest = {.wanted = name};

    if (entry)
        return command_misuse(call, "--%s %s", entry->flag.name,
                              entry->flag.value ? "needs a value" : "takes no value");
    if (optopt == 'e' || optopt == 'M')
        return command_misuse(call, "%s has no -%c; give it %s with no flag", call->command->name,
                              optopt, call->command->arguments);
    if (optopt)
        return command_misuse(call, "unknown flag -%c", optopt);
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    for (size_t i = 0; i < set->count; i++) {
        char known[64];

        snprintf(known, sizeof known, "--%s", set->entries[i].flag.name);
        nearest_offer(&nearest, known);
    }
    return command_misuse(call, "unknown flag %s%s", name, nearest_hint(&nearest));
}

static int take_arguments(struct invocation *call, int count, char **arguments)
{
    const struct command *command = call->command;

    call->arguments = arguments;
    call->argument_count = (size_t)count;
    if (call->argument_count < command->min_arguments)
        return command_misuse(call, "%s needs %s", command->name, command->arguments);
    if (call->argument_count > command->max_arguments)
        return command_misuse(call,
                              "unexpected argument \"%s\"; a pattern or a {group} needs quotes%s",
                              arguments[command->max_arguments],
                              command->runs_command ? ", and a command goes after \"--\"" : "");
    if (call->command_line && !*call->command_line)
        return command_misuse(call, "\"--\" needs a COMMAND after it");
    return FLAGS_PARSED;
}

/* Gives the number of words that are left for us. */
static int split_command_line(struct invocation *call, int argc, char **argv)
{
    for (int i = 1; call->command->runs_command && i < argc; i++)
        if (strcmp(argv[i], "--") == 0) {
            call->command_line = argv + i + 1;
            return i;
        }
    return argc;
}

int flags_parse(struct invocation *call, int argc, char **argv, struct error *error)
{
    struct flag_set set = {0};
    struct option longs[MAX_FLAGS + 1] = {0};
    char shorts[2 * MAX_FLAGS + 2] = ":", *end = shorts + 1;

    argc = split_command_line(call, argc, argv);
    gather(&set, call);
    for (size_t i = 0; i < set.count; i++) {
        const struct flag *flag = &set.entries[i].flag;

        longs[i] = (struct option){flag->name, flag->value ? required_argument : no_argument, NULL,
                                   set.entries[i].code};
        if (flag->letter)
            end += sprintf(end, "%c%s", flag->letter, flag->value ? ":" : "");
    }
    for (int code, as_long = -1; (code = getopt_long(argc, argv, shorts, longs, &as_long)) != -1;
         as_long = -1) {
        const struct known_flag *entry = find(&set, code);

        call->short_interval |= code == 'I' && as_long < 0;
        if (code == 'h') {
            print_help(call->command, &set);
            return STATUS_OK;
        }
        int status = entry ? apply(call, entry, error) : refuse(call, &set, argv[optind - 1]);
        if (status != FLAGS_PARSED)
            return status;
    }
    if (document_check_source(&call->options, error) < 0)
        return command_misuse(call, "%s", error->message);

    int status = take_arguments(call, argc - optind, argv + optind);
    call->flagged = call->options.given;
    if (status == FLAGS_PARSED && call->collectd_conf &&
        collectd_conf_read(&call->options, &call->outline, call->collectd_conf, &call->log, error) <
            0)
        return error_result(error);
    return status;
}
