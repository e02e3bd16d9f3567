// Tests of the helper's fake host. They are kept here so that no new project inherits them.
#include "gaugebox/testing.h"

#include <assert.h>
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

int main(void) { return GB_RUN_TEST(gives_removed_directories_once_and_not_during_a_fault); }
