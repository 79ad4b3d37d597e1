/* A monitor whose frames are added up and judged, and what it cannot measure on this machine. */
#pragma once

#include "judge/judge.h"
#include "monitor/monitor.h"

#define WHY_MAX_GAPS (GAP_COUNT + 3)

/* How often to sample while an answer is in the making. */
#define WHY_SAMPLE_PERIOD (500 * MILLISECOND)

/* Starts as zeros. */
struct why_watch {
    struct monitor *monitor;
    struct facts_reader *reader;

    struct frame *sum;           /* since the read before the last */
    struct frame *last;          /* the latest part of that */
    const struct report *report; /* of the same time; NULL unless the latest call was a read */
    struct verdicts host;        /* on the sum, if the request `lists_all` */

    /* After a read: each node's row by the node's index, and each row's node; NULL for none. */
    const struct report_row **rows;
    const struct frame_node **nodes;

    struct frame_gap_words gaps[WHY_MAX_GAPS]; /* after a read */
    size_t gap_count;
    char unseen[256];
    bool lists_all;
};

/* As monitor_open(). */
int why_watch_open(struct why_watch *watch, const struct options *options,
                   struct monitor_request request, const struct log *log, struct error *error);
void why_watch_close(struct why_watch *watch);

/* Rates and times in a cgroup's files come from comparing readings, so sample and judge now and
 * then before the read that ends an interval. */
int why_watch_sample(struct why_watch *watch, struct error *error);
int why_watch_read(struct why_watch *watch, struct error *error);

/* As judge_node(), on the sum. */
int why_watch_judge(const struct why_watch *watch, struct verdict *verdict,
                    const struct frame_node *node, bool own_only);

/* Adds what the hardware's counters cannot tell to the gaps of the latest read. */
void why_watch_add_hardware_gap(struct why_watch *watch, const char *reason);
