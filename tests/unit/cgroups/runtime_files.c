/* Runtimes' files that are linked, broken, too large or hostile. */
#include "containers.h"

#include <sys/stat.h>

/* The link, what it says, and the file that it leads to. */
static const char *const links[][4] = {
    {"/var/lib/docker", "/mnt/disk", DOCKER_FILE("/mnt/disk", ID_A), "docker__web"},
    {"/var/lib/docker", "../../../../../mnt", DOCKER_FILE("/mnt/1.1", ID_A), "docker__web"},
    {"/var/log/pods", "/mnt/pods", "/mnt/pods/shop_web-0_" UID "/log", "pod__shop__web-0"},
    {"/run/systemd", "/mnt", "/mnt/machines/guest", "vm__guest"},
};

START_TEST(links_resolve_inside_the_root)
{
    AUTO_FREE char *link = text_format("%s%s", unit_folder(), links[_i][0]);
    AUTO_FREE char *unit = text_format("%s/mnt/machines/unit:a.service", unit_folder());

    unit_write(links[_i][0], "");
    unit_write(links[_i][2], DOCKER_WEB);
    unit_write("/mnt/machines/guest", "");
    unlink(link);
    ck_assert_int_eq(symlink(links[_i][1], link) ?: symlink("guest", unit), 0);
    host_make("/docker/" ID_A " " POD " /machine.slice/a.service");
    start_with_old_cgroups();
    ck_assert_contains(host_series(), links[_i][3]);
}
END_TEST

static const char *const broken[] = {
    "",
    "{\"Name\": \"/we",
    "[\"Name\"]",
    "{\"Name\": 7}",
    "{\"Name\": \"/\"}",
    "{\"Name\": \"/a\\u0000b\"}",
    "{\"Name\": \"/" ID_A ID_A ID_A ID_A "\"}",
    "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[",
};

static void expect_no_name(void)
{
    host_make("/s/docker-" ID_A ".scope");
    start_with_old_cgroups();
    ck_assert_series("docker__aaaaaaaaaaaa root s");
    ck_assert_uint_eq(cgroup_tree_census(host.tree).unnamed, 1);
    ck_assert_contains(host.log.text, "CAP_DAC_READ_SEARCH");
}

START_TEST(a_broken_file_gives_the_short_id)
{
    unit_write(DOCKER_A, broken[_i]);
    expect_no_name();
}
END_TEST

START_TEST(a_pipe_or_device_is_not_read)
{
    AUTO_FREE char *path = text_format("%s" DOCKER_A, unit_folder());

    unit_write(DOCKER_A, "");
    unlink(path);
    ck_assert_int_eq(_i ? mkfifo(path, 0600) : symlink("/dev/zero", path), 0);
    expect_no_name();
}
END_TEST

START_TEST(a_file_with_too_many_bytes_or_values_is_not_parsed)
{
    const size_t size = _i ? 1 << 20 : 5 << 20;
    AUTO_FREE char *text = malloc(size + 64);
    char *end = stpcpy(text, "{\"Name\": \"/web\", \"more\": [");

    while (end < text + size)
        end = stpcpy(end, _i ? "{}," : "   ");
    stpcpy(end, "1]}");
    unit_write(DOCKER_A, text);
    expect_no_name();
}
END_TEST

START_TEST(a_name_cannot_add_components_or_steer_a_terminal)
{
    host_make("/s/docker-" ID_A ".scope");
    host_patterns(&host.options.cgroups, KINDS);
    host_patterns(&host.options.ignore_cgroups, "/");
    unit_write(DOCKER_A, "{\"Name\": \"/a__b/c\\u001b\\n\"}");
    host_start();
    ck_assert_ptr_nonnull(text_after(host_series(), "docker__a_b_c_-"));
    ck_assert_str_eq(host_cgroup(host.text)->identity->title, "docker/a__b/c??");
}
END_TEST

TCase *runtime_file_tests(void)
{
    TCase *tests = host_case("runtime files");

    tcase_add_loop_test(tests, links_resolve_inside_the_root, 0, ARRAY_COUNT(links));
    tcase_add_loop_test(tests, a_broken_file_gives_the_short_id, 0, ARRAY_COUNT(broken));
    tcase_add_loop_test(tests, a_pipe_or_device_is_not_read, 0, 2);
    tcase_add_loop_test(tests, a_file_with_too_many_bytes_or_values_is_not_parsed, 0, 2);
    tcase_add_test(tests, a_name_cannot_add_components_or_steer_a_terminal);
    return tests;
}
