#include "gaugebox/testing.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#define LOG "/var/log/app.log"
#define MATCHES "logcount_matches_total"
#define SIZE "logcount_file_size_bytes"

static void start(void) { assert(!gb_fake_start("{\"path\": \"" LOG "\"}")); }

static void counts_through_a_rotation(void) {
    start();
    gb_fake_write(LOG, "ERROR one\nfine\nERROR tw");
    assert(!gb_fake_collect());
    assert(gb_fake_value(MATCHES, "path", LOG) == 1);

    gb_fake_append(LOG, "o\n");
    assert(!gb_fake_collect());
    assert(gb_fake_value(MATCHES) == 2);

    gb_fake_rename(LOG, LOG ".1");
    gb_fake_write(LOG, "ERROR three, in a log that is longer than the last\n");
    assert(!gb_fake_collect());
    assert(gb_fake_value(MATCHES) == 3);
    assert(gb_fake_value(SIZE) == 51);
}

static void keeps_the_count_across_a_restart(void) {
    start();
    gb_fake_write(LOG, "ERROR one\n");
    assert(!gb_fake_collect());

    gb_fake_write(LOG, "fine\n");
    start();
    assert(!gb_fake_collect());
    assert(gb_fake_value(MATCHES) == 1);
}

static void warns_and_gives_no_zero_without_the_log(void) {
    start();
    assert(!gb_fake_collect());
    assert(strcmp(gb_fake_warning(0), LOG ": not found") == 0);
    assert(isnan(gb_fake_value(MATCHES)));
    assert(isnan(gb_fake_value(SIZE)));
}

int main(void) {
    int failures = GB_RUN_TEST(counts_through_a_rotation);
    failures += GB_RUN_TEST(keeps_the_count_across_a_restart);
    failures += GB_RUN_TEST(warns_and_gives_no_zero_without_the_log);
    return failures > 0;
}
