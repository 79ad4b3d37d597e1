/* Frames and facts that are written as text. */
#pragma once

#include "judge/judge.h"
#include "unit.h"

/* Makes a frame of ten seconds. Cgroups are parted by ';', and each is its path and then words:
 *
 *   run=4               seconds of a number; scene.c lists the names, and wholes are added up
 *   cpu>/hog=3          seconds behind another cgroup; also disk>
 *   process:xz=2        a detail; also writer:, device:, and NUMBER: for a function
 *   quota=0.5           a fact
 *   container=web       what it is; also pod=NAME and ignored=1
 *
 * A cgroup's parents are made as needed. The frame lasts until the next call. */
struct frame *scene_make(const char *text);

/* NULL if the last scene has no such cgroup. */
const struct frame_node *scene_node(const char *path);

extern const struct facts_source scene_facts;
extern unsigned scene_asked; /* how often facts were asked for, since the last scene was made */

TCase *facts_tests(void);
