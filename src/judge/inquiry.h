/* What the parts of the judge share while they work on one cgroup. */
#pragma once

#include "base/clock.h"
#include "frames/culprits.h"
#include "judge/facts.h"

struct cause_inquiry {
    const struct frame *frame;
    struct facts_source facts;
    double span; /* seconds, as all times here are */

    const struct frame_node *node;
    bool own_only;        /* its own tasks are judged, and not all that it holds */
    double least;         /* the loss below which a cause is not worth looking into */
    bool is_asked_about;  /* so that it is worth a look at each of its threads */
    struct cause *causes; /* one of each kind */

    struct cause suspects; /* of a shortage of memory: the same for all of a frame's cgroups */
    bool has_suspects;
};

static inline const uint64_t *inquiry_numbers(const struct cause_inquiry *inquiry)
{
    return inquiry->own_only ? inquiry->node->own : inquiry->node->total;
}

static inline double inquiry_time(const struct cause_inquiry *inquiry, enum hook_number number)
{
    return (double)inquiry_numbers(inquiry)[number] / SECOND;
}

static inline const struct cgroup_facts *inquiry_facts(const struct cause_inquiry *inquiry,
                                                       const struct frame_node *node,
                                                       enum facts_topic topic)
{
    return inquiry->facts.get(inquiry->facts.context, inquiry->frame, node, topic);
}

/* The cgroup, among those that are judged, that has most of a number. Limits are sought from there
 * upwards. */
const struct frame_node *inquiry_heaviest(const struct cause_inquiry *inquiry,
                                          enum hook_number number);

void inquiry_set_limit(const struct cause_inquiry *inquiry, struct cause *cause,
                       const struct frame_node *holder, double value, enum limit_unit unit);

/* Appends a culprit with the busiest processes of the node `processes`. Returns 0 or
 * -ENOMEM, as do the calls below. */
int inquiry_add_culprit(struct cause *cause, const struct frame_node *node, double seconds,
                        const struct frame_node *processes, bool own_only);

/* The share of a pair's time that goes to a cause. */
typedef double blame_share(struct cause_inquiry *inquiry, enum cause_kind kind,
                           const struct frame_node *victim, const struct frame_node *culprit);

/* Gives a cause the culprits of the pairs of one kind, and adds their seconds to its own. Each
 * second of a pair counts for `scale`, and for its share if there is such a function. */
int inquiry_blame(struct cause_inquiry *inquiry, struct cause *cause, enum blame_kind kind,
                  double scale, blame_share *share);

/* Gives a cause its culprits from pairs that were gathered in a zeroed node, whose `pairs` are then
 * for free(). */
int inquiry_add_pair(struct frame_node *pairs, const struct frame_node *culprit, uint64_t time);
int inquiry_blame_pairs(struct cause *cause, const struct frame_node *pairs, double scale);

/* These fill in their causes. The stalls come second. */
int inquire_into_cpu(struct cause_inquiry *inquiry);
int inquire_into_stalls(struct cause_inquiry *inquiry);
