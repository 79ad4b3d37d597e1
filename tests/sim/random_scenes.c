/* Seeded scenes in which anything happens at any time, on each model of a kernel. */
#include <stdio.h>
#include <sys/param.h>

#include "watch.h"

#define POLICY_IDLE 5

#define SCENES 250 /* of each kind and model */
#define STEPS 600
#define MOST_CGROUPS 24
#define MOST_TASKS 64

/* What a scene has, beside tasks that wake, run, sleep, move and end. */
enum scene_kind {
    SCENE_PLAIN,
    SCENE_QUOTAS,
    SCENE_KINDS
};

static struct {
    int cpus, cgroups, groups, tasks;
    int task_cgroups[MOST_TASKS], limited;
    bool is_removed[MOST_CGROUPS], has_children[MOST_CGROUPS];
    bool reclaims[MOST_TASKS];
    uint64_t pace; /* the longest time between two steps */
} scene;

static int pick(int below)
{
    return (int)sim_random((uint64_t)below);
}

static int pick_cgroup(void)
{
    int cgroup = pick(scene.cgroups);

    return scene.is_removed[cgroup] ? 0 : cgroup;
}

static void make_cgroup(bool is_old)
{
    int parent = is_old ? 0 : pick_cgroup();
    char name[16];

    snprintf(name, sizeof name, "c%d", scene.cgroups++);
    scene.has_children[parent] = true;
    if (is_old)
        watch_mkdir(name);
    else
        sim_mkdir(parent, name, 0);
}

static void remove_cgroup(int cgroup)
{
    for (int task = 0; task < scene.tasks; task++)
        if (scene.task_cgroups[task] == cgroup && sim_state(task) != SIM_DEAD)
            return;
    if (!cgroup || scene.has_children[cgroup])
        return;
    scene.is_removed[cgroup] = true;
    sim_rmdir(cgroup);
}

static void make_task(void)
{
    int cgroup = scene.task_cgroups[scene.tasks++] = pick_cgroup();
    int task = sim_fork(cgroup, pick(scene.groups), pick(scene.cpus), "task");

    if (!pick(6))
        sim_set_policy(task, pick(2) ? 98 : 120, pick(2) * POLICY_IDLE);
}

/* One of the tasks that can run there, or else idle. */
static int pick_waiting(int cpu)
{
    for (int i = 0, first = pick(scene.tasks); i < scene.tasks; i++) {
        int task = (first + i) % scene.tasks;

        if (sim_state(task) == SIM_WAITING && sim_cpu(task) == cpu)
            return task;
    }
    return SIM_IDLE;
}

static bool is_faulty(void)
{
    return watch.model->drops_switches || watch.model->storage_fails;
}

static void switch_tasks(int cpu)
{
    static const enum sim_state ends[] = {SIM_WAITING, SIM_WAITING, SIM_ASLEEP, SIM_DELAYED};
    enum sim_state state = pick(40) ? ends[pick(ARRAY_COUNT(ends))] : SIM_DEAD;
    int next = pick_waiting(cpu);

    if (state <= SIM_DELAYED && sim_current(cpu) != SIM_IDLE && !is_faulty() && pick(2))
        sim_stall(sim_current(cpu), (enum sim_site)pick(SITE_COUNT));
    if (next != SIM_IDLE || state != SIM_WAITING)
        sim_switch(cpu, next, state);
}

/* What the hook cannot know without the table of tasks, or a switch, does not happen there. */
static void stir_task(int task, int cpu)
{
    enum sim_state state = sim_state(task);

    if (state == SIM_ASLEEP || (state == SIM_DELAYED && pick(2)))
        sim_wake(task, cpu);
    else if (state == SIM_RUNNING && !is_faulty() && !pick(10))
        sim_move(task, scene.task_cgroups[task] = pick_cgroup());
    else if ((state == SIM_WAITING || state == SIM_DELAYED) && !watch.model->storage_fails &&
             !pick(4))
        sim_migrate(task, cpu);
}

static void reclaim(int cpu)
{
    bool *reclaims = &scene.reclaims[sim_current(cpu)];

    sim_reclaim(cpu, *reclaims ^= true);
}

static void take_step(void)
{
    int cpu = pick(scene.cpus), what = pick(100);

    sim_pass(1 + sim_random(scene.pace >> pick(8)));
    if (what < 45)
        switch_tasks(cpu);
    else if (what < 48 && sim_current(cpu) != SIM_IDLE && !is_faulty() && watch.monitor)
        reclaim(cpu);
    else if (what < 50)
        sim_take(cpu, pick(2) ? NUMBER_IRQ_TIME : NUMBER_STEAL_TIME, sim_random(1000));
    else if (what < 88)
        stir_task(pick(scene.tasks), cpu);
    else if (what < 92 && sim_current(cpu) != SIM_IDLE)
        sim_fault(cpu, 1 + sim_random(100));
    else if (what == 92 && scene.tasks < MOST_TASKS)
        make_task();
    else if (what == 93 && scene.cgroups < MOST_CGROUPS && watch.monitor)
        make_cgroup(false);
    else if (what == 94 && watch.monitor)
        remove_cgroup(pick_cgroup());
    else if (what > 94 && scene.limited)
        sim_throttle(scene.limited, cpu, pick(10) ? 1 : 2);
}

/* Every task runs once more and sleeps, so that all of its accounts have been seen. */
static void calm_down(void)
{
    sim_report_all_switches();
    for (int cpu = 0; cpu < scene.cpus; cpu++)
        sim_switch(cpu, SIM_IDLE, SIM_WAITING);
    for (int task = 0; task < scene.tasks; task++) {
        if (sim_state(task) <= SIM_DELAYED)
            sim_wake(task, sim_cpu(task));
        while (sim_state(task) == SIM_THROTTLED)
            sim_pass(scene.pace);
        if (sim_state(task) == SIM_DEAD)
            continue;
        sim_switch(sim_cpu(task), task, SIM_WAITING);
        sim_switch(sim_cpu(task), SIM_IDLE, SIM_ASLEEP);
    }
}

static void check_totals(void)
{
    for (int cgroup = 0; cgroup < scene.cgroups; cgroup++) {
        const struct sim_truth *truth = sim_truth(cgroup);
        uint64_t waited = watch_number(cgroup, NUMBER_WAIT_TIME);

        ck_assert_true(cgroup, NUMBER_RUN_TIME, 0);
        ck_assert_near(waited, MIN(waited, truth->numbers[NUMBER_WAIT_TIME]), 0);
        ck_assert_near(waited, truth->numbers[NUMBER_WAIT_TIME], truth->doubtful);
        ck_assert_true(cgroup, NUMBER_WAIT_YIELDING, truth->doubtful);
        ck_assert_true(cgroup, NUMBER_STALL_TIME, truth->doubtful);
        ck_assert_true(cgroup, NUMBER_RECLAIM_TIME, 0);
    }
}

static void check_counts(void)
{
    uint64_t faults = 0, switches = 0, ran = 0, waited = 0;

    for (int cgroup = 0; cgroup < scene.cgroups; cgroup++) {
        const struct sim_truth *truth = sim_truth(cgroup);

        if (!watch.model->drops_switches)
            ck_assert_near(watch_number(cgroup, NUMBER_CLOCK) * !!cgroup,
                           truth->numbers[NUMBER_RUN_TIME] * !!cgroup, 0);
        for (int number = NUMBER_WAITS; number <= NUMBER_WAITS_OVER_100MS; number++)
            if (number == NUMBER_WAITS || (!truth->doubtful && !is_faulty()))
                ck_assert_true(cgroup, number, 0);
        faults += truth->faults;
        switches += truth->numbers[NUMBER_SWITCHES];
        ran += truth->numbers[NUMBER_RUN_TIME];
        waited += watch_number(cgroup, NUMBER_WAIT_TIME);
    }
    ck_assert_near(watch_sent(SAMPLE_COUNT, "root", "page-faults")->total, faults, 0);
    ck_assert_near(watch_sent(SAMPLE_COUNT, "root", "run-time")->total, ran, 0);
    ck_assert_near(watch_sent(SAMPLE_COUNT, "root", "wait-time")->total, waited, 0);
    ck_assert_near(watch_sent(SAMPLE_COUNT, "root", "wait-others")->total, 0, 0);
    if (!watch.model->drops_switches)
        ck_assert_near(watch_sent(SAMPLE_COUNT, "root", "context-switches")->total, switches, 0);
}

struct blame_error {
    double wrong, waited; /* in all scenes */
    double worst;         /* the greatest error of one cause, as a share of its victim's waiting */
    double errors, large; /* of causes; those of over a tenth of that */
};

static void weigh(struct blame_error *error, int victim, uint64_t ours, uint64_t truth)
{
    const struct sim_truth *of = sim_truth(victim);
    uint64_t wrong = ours > truth ? ours - truth : truth - ours;
    /* A cgroup that has hardly waited is judged as if it had waited ten steps. */
    uint64_t waited = MAX(of->numbers[NUMBER_WAIT_TIME], 10 * scene.pace);

    wrong -= MIN(wrong, of->doubtful);
    error->wrong += (double)wrong / 2;
    error->errors += ours || truth;
    error->large += 10 * wrong > waited;
    error->worst = MAX(error->worst, (double)wrong / (double)waited);
}

static void check_blame(struct blame_error *error, enum scene_kind kind)
{
    static const enum hook_number parts[] = {NUMBER_WAIT_THROTTLED, NUMBER_WAIT_IDLE,
                                             NUMBER_WAIT_SELF, NUMBER_WAIT_UNEXPLAINED};

    for (int victim = 0; victim < scene.cgroups; victim++) {
        const struct sim_truth *truth = sim_truth(victim);

        error->waited += (double)truth->numbers[NUMBER_WAIT_TIME];
        for (size_t i = 0; i < ARRAY_COUNT(parts); i++)
            weigh(error, victim, watch_number(victim, parts[i]), truth->numbers[parts[i]]);
        for (int culprit = 0; culprit < scene.cgroups; culprit++) {
            uint64_t blamed = watch_behind(victim, culprit);

            weigh(error, victim, blamed, truth->behind[culprit]);
            if (!sim_truth(culprit)->numbers[NUMBER_RUN_TIME] ||
                (!truth->behind[culprit] && kind == SCENE_PLAIN && !watch.model->drops_switches))
                ck_assert_near(blamed, 0, 0);
        }
    }
}

static void play(const struct sim_model *model, enum scene_kind kind, uint64_t seed)
{
    int cpus = 1 + (int)(seed * SIM_CPUS / (SCENES + 1));

    watch_boot(model, cpus, seed);
    scene = (__typeof__(scene)){cpus, 1, 1, .pace = 20000ULL << pick(11)};
    watch.options.per_cpu = !pick(4);
    watch.options.min_age = pick(2) * 30;
    if (kind == SCENE_QUOTAS) {
        scene.pace = MAX(scene.pace, 500000);
        scene.limited = sim_group(0, 10 * scene.pace);
        sim_group(scene.limited, 0);
        scene.groups = sim_group(0, 0) + 1;
    }
    for (int left = 1 + pick(5); left--;)
        make_cgroup(true);
    for (int left = 2 + pick(20); left--;)
        make_task();
    for (int step = 0; step < STEPS / 10; step++)
        take_step();
    watch_start();
    for (int step = 0, between = 20 << pick(5); step < STEPS; step++) {
        take_step();
        if (pick(between))
            continue;
        (pick(2) ? watch_report : watch_sample)();
        if (!is_faulty())
            check_totals();
    }
    calm_down();
    watch_report();
}

START_TEST(totals_are_exact_and_blame_is_close)
{
    const struct sim_model *model = &sim_models[_i / SCENE_KINDS];
    enum scene_kind kind = _i % SCENE_KINDS;
    struct blame_error error = {0};

    for (uint64_t seed = 1; seed <= SCENES; seed++) {
        play(model, kind, seed);
        check_totals();
        check_counts();
        check_blame(&error, kind);
    }
    printf("%s%s: %.3f %% of all waiting has the wrong cause; %.2f %% of the causes are off by a "
           "tenth of their cgroup's waiting, and the worst by %.1f %%\n",
           model->name, kind == SCENE_QUOTAS ? ", with quotas" : "",
           100 * error.wrong / error.waited, 100 * error.large / error.errors, 100 * error.worst);
    /* Under a quota, waits here last for many periods, of which the hook can place only the last.
     */
    if (kind == SCENE_QUOTAS || model->drops_switches) {
        ck_assert_double_le(error.wrong / error.waited, 0.02);
        ck_assert_double_le(error.large / error.errors, 0.01);
    } else {
        ck_assert_double_le(error.wrong / error.waited, 0.0005);
        ck_assert_double_le(error.worst, 0.02);
    }
}
END_TEST

TCase *random_tests(void)
{
    TCase *tests = tcase_create("random");

    tcase_add_loop_test(tests, totals_are_exact_and_blame_is_close, 0, SIM_MODELS * SCENE_KINDS);
    return tests;
}
