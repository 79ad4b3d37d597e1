#include "host.h"

#include <stdio.h>

#include "cgroups/workload.h"

#define UID "0c5e3b1a-7f2d-4c8e-9a61-3d2f8b7c4e10"
#define STATIC_UID "0c5e3b1a7f2d4c8e9a613d2f8b7c4e10"

static const char *const pods[][2] = {
    {"coredns-5d78c9869d-x7k2p", "coredns"},
    {"cart-v2-7d9f8c6b5-24567", "cart-v2"},
    {"api-1-6f7d8c4-zzzzz", "api-1"},
    {"my.app-5d78c9869d-x7k2p", "my.app"},
    {"kube-proxy-9xk2w", "kube-proxy"},
    {"csi-smbfs-9xk2w", "csi-smbfs"},
    {"migrate-42-x7k2p", "migrate-42"},
    {"dump-20240101-x7k2p", "dump-20240101"},
    {"backup-29012340-x7k2p", "backup"},
    {"backup-29456789-x7k2p", "backup"},
    {"backup-29012340-3-x7k2p", "backup"},
    {"backup-29012340-120-x7k2p", "backup"},
    {"dump-20240101-3-x7k2p", "dump-20240101-3"},
    {"hello-00001-deployment-659dfd67fb-gk74w", "hello"},
    {"hello-v2-00117-deployment-8d66f9c-gk74w", "hello-v2"},
    {"nginx-deployment-659dfd67fb-gk74w", "nginx-deployment"},
    {"shop-2-deployment-659dfd67fb-gk74w", "shop-2-deployment"},
    {"shop-20240-deployment-659dfd67fb-gk74w", "shop-20240-deployment"},
    {"web-0", "web"},
    {"kafka-2-10", "kafka-2"},
    {"agent-007", "agent-007"},
    {"debug-shell", "debug-shell"},
    {"nginx", "nginx"},
    {"x7k2p", "x7k2p"},
    {"-x7k2p", "-x7k2p"},
    {"7", "7"},
    {"web-", "web-"},
};

START_TEST(a_pods_name_gives_its_workload)
{
    AUTO_FREE char *workload = strndup(pods[_i][0], workload_length(pods[_i][0]));

    ck_assert_str_eq(workload, pods[_i][1]);
}
END_TEST

static void add_random(char *text, const char *characters, unsigned count, uint64_t *seed)
{
    for (text += strlen(text); count--; *++text = '\0')
        *text = characters[unit_random(seed) % strlen(characters)];
}

/* Names pods as the controllers and the API server do, for owners of each length. */
START_TEST(all_generations_of_an_owner_have_one_workload)
{
    enum {
        DEPLOYMENT,
        CRON_JOB,
        DAEMON_SET,
        INDEXED_CRON_JOB,
        KNATIVE
    };
    uint64_t seed = _i;

    for (unsigned round = 0; round < 6300; round++) {
        unsigned length = 1 + round % (_i == KNATIVE                              ? 46
                                       : _i == CRON_JOB || _i == INDEXED_CRON_JOB ? 52
                                                                                  : 63);
        char pod[128] = "";

        add_random(pod, "aeiou", length, &seed);
        if (_i == KNATIVE)
            sprintf(pod + length, "-%05u-deployment", 1 + (unsigned)(unit_random(&seed) % 2000));
        if (_i == DEPLOYMENT || _i == KNATIVE) {
            add_random(pod, "-", 1, &seed);
            add_random(pod, "456789bcdf", 6 + unit_random(&seed) % 5, &seed);
        } else if (_i != DAEMON_SET) {
            sprintf(pod + length, "-%u", 27000000 + (unsigned)(unit_random(&seed) % 9000000));
        }
        if (_i == INDEXED_CRON_JOB) { /* The Job's name is cut, so that the index stays. */
            char index[8];

            pod[57 - sprintf(index, "-%u", (unsigned)(unit_random(&seed) % 100))] = '\0';
            text_append(pod, sizeof pod, "%s", index);
        }
        add_random(pod, "-", 1, &seed);
        pod[58] = '\0';
        add_random(pod, "bcdfghjklmnpqrstvwxz2456789", 5, &seed);
        if (workload_length(pod) != (length < 58 ? length : 58))
            ck_abort_msg("%s gives %zu bytes", pod, workload_length(pod));
    }
}
END_TEST

static const struct {
    const char *uid, *pod, *workload, *container;
} identities[] = {
    {UID, "my.app-5d78c9869d-x7k2p", "my.app", "/kubepods/pod" UID "/" ID_A},
    {"my-lb", "lb-node-1", "lb-node-1", "/kubepods/podmy-lb/" ID_A},
    {STATIC_UID, "etcd-node-1", "etcd-node-1", "/kubepods/pod" STATIC_UID "/" ID_A},
    {STATIC_UID, "etcd-node-1", "etcd-node-1",
     "/a/kubepods-pod" STATIC_UID ".slice:cri-containerd:" ID_A},
};

static const struct cgroup *only_series(const char *pattern)
{
    host_patterns(&host.options.cgroups, pattern);
    host_patterns(&host.options.ignore_cgroups, "/");
    host_start();
    host_series();
    *strchrnul(host.text, ' ') = '\0';
    return host_cgroup(host.text);
}

START_TEST(pods_containers_and_sums_know_their_exact_workload)
{
    const char *uid = identities[_i / 2].uid, *pod = identities[_i / 2].pod;
    AUTO_FREE char *pod_log = text_format("/var/log/pods/shop_%s_%s/log", pod, uid);
    AUTO_FREE char *log = text_format("/var/log/containers/%s_shop_app-" ID_A ".log", pod);
    AUTO_FREE char *folder = text_format("/kubepods/pod%s", uid);

    unit_write(pod_log, "");
    unit_write(log, "");
    host_make(folder);
    host_make(identities[_i / 2].container);

    const struct cgroup *cgroup = only_series(_i % 2 ? "pod__* workload__*" : "k8s__*");
    ck_assert_str_eq(cgroup->identity->namespace, "shop");
    ck_assert_str_eq(cgroup->identity->workload, identities[_i / 2].workload);
    ck_assert_str_eq(cgroup->identity->pod, pod);
    ck_assert_pstr_eq(cgroup->identity->container, _i % 2 ? NULL : "app");
    if (_i % 2) {
        ck_assert_str_eq(cgroup->sums[0]->namespace, "shop");
        ck_assert_str_eq(cgroup->sums[0]->workload, identities[_i / 2].workload);
        ck_assert_ptr_null(cgroup->sums[0]->pod);
    }
}
END_TEST

TCase *workload_tests(void)
{
    TCase *tests = host_case("workloads");

    tcase_add_loop_test(tests, a_pods_name_gives_its_workload, 0, ARRAY_COUNT(pods));
    tcase_add_loop_test(tests, all_generations_of_an_owner_have_one_workload, 0, 5);
    tcase_add_loop_test(tests, pods_containers_and_sums_know_their_exact_workload, 0,
                        2 * ARRAY_COUNT(identities));
    return tests;
}
