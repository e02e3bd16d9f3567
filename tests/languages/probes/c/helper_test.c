// Tests of the helper's fake host. They are kept here so that no new project inherits them.
#include "gaugebox/testing.h"

#include <assert.h>
#include <errno.h>
#include <math.h>
#include <string.h>

static void gives_removed_directories_once_and_not_during_a_fault(void) {
    assert(!gb_fake_start("{\"do\": \"watch\", \"target\": \"/jobs\"}"));
    gb_fake_add_removed_directory("/a", 3, 5, GB_PAIRS("/jobs{}/state", "", "/jobs{}/peak", "7"));
    gb_fake_add_removed_directory("/b", NAN, 6, NULL);
    gb_fake_fail("/jobs", HOST_IO_ERROR_DENIED);
    gb_error error = gb_fake_collect();
    assert(error && strcmp(error, "/jobs: not granted") == 0);

    gb_fake_recover("/jobs");
    assert(!gb_fake_collect());
    assert(gb_fake_value("probe_appeared_at", "path", "/a") == 3);
    assert(gb_fake_value("probe_read_at", "file", "/jobs{}/peak", "text", "7") == 5);
    assert(gb_fake_value("probe_removed_at", "path", "/b") == 6);
    assert(isnan(gb_fake_value("probe_appeared_at", "path", "/b")));

    assert(!gb_fake_collect());
    assert(gb_fake_report.records.len == 0);
}

bool host_get_disk_usage(wit_string_t *mount_point, host_disk_usage_t *ret, host_io_error_t *err) {
    if (mount_point->len != strlen("/data")) {
        err->tag = HOST_IO_ERROR_TIMED_OUT;
        return false;
    }
    *ret = (host_disk_usage_t){.size_bytes = 9};
    return true;
}

static void each_file_and_disk_of_a_batch_has_its_own_result(void) {
    gb_fake_write("/a/x", "1");
    gb_fake_write("/b/x", "22");
    gb_fake_write("/b/y", "3");
    gb_file_result *files;
    assert(!gb_read_in_directories(GB_PATHS("a", "b"), GB_PATHS("/{}/x", "/{}/y"), &files));
    assert(!files[0].error && strcmp(files[0].contents.data, "1") == 0);
    assert(files[1].error_code == ENOENT && strcmp(files[1].error, "/a/y: not found") == 0);
    assert(files[2].contents.size == 2 && strcmp(files[3].contents.data, "3") == 0);

    gb_disk_result *disks = gb_get_disk_usages(GB_PATHS("/nfs", "/data"));
    assert(disks[0].error_code == ETIMEDOUT);
    assert(strcmp(disks[0].error, "/nfs: no answer in time") == 0);
    assert(!disks[1].error && disks[1].usage.size_bytes == 9);
}

static bool have_jobs_changed(void) { return gb_directories_changed(GB_PATHS("/jobs")); }

static void expect_one_change(void) {
    assert(have_jobs_changed());
    assert(!have_jobs_changed());
}

static void directories_change_with_a_new_entry_or_instance_or_if_missing(void) {
    assert(have_jobs_changed());
    assert(have_jobs_changed());
    gb_fake_write("/jobs/a", "");
    expect_one_change();
    gb_fake_write("/jobs/b", "");
    expect_one_change();
    assert(!gb_fake_start("{}"));
    expect_one_change();
}

static void tells_whether_the_last_collection_kept_the_tick(void) {
    assert(!gb_fake_start("{\"do\": \"batches\"}"));
    assert(!gb_fake_collect() && gb_fake_kept_next_tick);
    assert(!gb_fake_start("{}"));
    assert(!gb_fake_collect() && !gb_fake_kept_next_tick);
}

int main(void) {
    return GB_RUN_TEST(gives_removed_directories_once_and_not_during_a_fault) +
           GB_RUN_TEST(each_file_and_disk_of_a_batch_has_its_own_result) +
           GB_RUN_TEST(directories_change_with_a_new_entry_or_instance_or_if_missing) +
           GB_RUN_TEST(tells_whether_the_last_collection_kept_the_tick);
}
