#include "incidents/announcer.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"

#define AT_ONCE 3
#define PACE (60 * SECOND) /* after those, for each further one and for each new crowd */
#define SHORT_NAME_SIZE 64

/* The end of a name says the most. */
static const char *shorten(const char *name, char room[static SHORT_NAME_SIZE])
{
    if (!name || strlen(name) < SHORT_NAME_SIZE)
        return name;
    snprintf(room, SHORT_NAME_SIZE, "..%s", name + strlen(name) - (SHORT_NAME_SIZE - 3));
    return room;
}

static void tell(struct announcer *announcer, const struct incident *incident, bool is_over,
                 const char *lead)
{
    struct announcement news = {is_over,
                                incident->telling == TOLD_ALONE ? incident->key.series : "",
                                cause_table[incident->key.kind].name, ""};
    char victim[SHORT_NAME_SIZE], culprit[SHORT_NAME_SIZE], sentence[CAUSE_TEXT_SIZE];
    struct cause cause;

    incident_cause(incident, &cause);
    cause.culprits[0].name = cause.culprit_count ? shorten(cause.culprits[0].name, culprit) : NULL;
    if (cause.limit.name && strlen(cause.limit.name) >= SHORT_NAME_SIZE / 2)
        cause.limit.name = "a cgroup above it";
    text_append(news.message, sizeof news.message, "%s%s", lead,
                cause_sentence(&cause, shorten(incident->identity->title, victim),
                               (double)(incident->end - incident->start) / SECOND, sentence));
    text_make_plain(news.message);
    announcer->send(announcer->context, &news);
}

/* Frames are only about a second long. */
static bool is_due(const struct announcer *announcer, const struct incident *incident)
{
    return incident->telling == UNTOLD && !incident->is_over &&
           !cause_table[incident->key.kind].is_quiet &&
           (double)(incident->end - incident->start) / SECOND >= announcer->after - 0.1;
}

static struct incident *worst_due(const struct announcer *announcer, struct tracker *tracker,
                                  enum cause_kind kind)
{
    struct incident *worst = NULL;

    for (struct incident *each = tracker->incidents; each; each = each->hh.next)
        if (each->key.kind == kind && is_due(announcer, each) &&
            (!worst || each->seconds > worst->seconds))
            worst = each;
    return worst;
}

static void announce(struct announcer *announcer, struct tracker *tracker, enum cause_kind kind)
{
    struct cause_news *news = &announcer->causes[kind];
    struct incident *worst;
    bool is_new = !news->crowd;
    char lead[64];

    while ((worst = worst_due(announcer, tracker, kind)) &&
           news->paid_at <= tracker->now + (AT_ONCE - 1) * PACE) {
        news->paid_at = MAX(news->paid_at, tracker->now) + PACE;
        worst->telling = TOLD_ALONE;
        tell(announcer, worst, false, "");
    }
    if (!worst || (is_new && tracker->now < news->next_crowd))
        return;
    for (struct incident *each = tracker->incidents; each; each = each->hh.next)
        if (each->key.kind == kind && is_due(announcer, each)) {
            each->telling = TOLD_IN_CROWD;
            news->crowd++;
        }
    if (!is_new)
        return;
    news->next_crowd = tracker->now + PACE;
    snprintf(lead, sizeof lead, "%zu more, of which the worst: ", news->crowd);
    tell(announcer, worst, false, lead);
}

void announcer_run(struct announcer *announcer, struct tracker *tracker, bool stopping)
{
    for (struct incident *each = tracker->incidents; each; each = each->hh.next) {
        if (each->telling == UNTOLD || (!each->is_over && !stopping))
            continue;
        if (each->telling == TOLD_ALONE || --announcer->causes[each->key.kind].crowd == 0)
            tell(announcer, each, true,
                 !each->is_over                ? "No longer watched: "
                 : each->telling == TOLD_ALONE ? "Over: "
                                               : "All over; the last: ");
        each->telling = UNTOLD;
    }
    for (enum cause_kind kind = 0; !stopping && kind < CAUSE_KIND_COUNT; kind++)
        announce(announcer, tracker, kind);
}
