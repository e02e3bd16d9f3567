// A plugin that exercises the C helper. It replaces plugin.c.
#include "gaugebox.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const char *action = "", *target = "";
static double number;
static bool flag;
static struct { double calls; } state;

static bool is(const char *name) { return strcmp(action, name) == 0; }

static gb_error start(void) { return is("fail-init") ? gb_fail("out of cheese") : NULL; }

static gb_error fail_once(void) {
    static bool has_failed;
    state.calls++;
    if (!has_failed) {
        has_failed = true;
        return gb_fail("out of cheese");
    }
    gb_counter(gb_add_record(NULL), "probe_calls_total", "Calls.", state.calls);
    return NULL;
}

static gb_error read_target(void) {
    gb_bytes contents;
    gb_error error = gb_read_file(target, &contents);
    if (error) return error;
    if (contents.data[contents.size]) return gb_fail("no NUL follows the contents");
    gb_gauge(gb_add_record(NULL), "probe_bytes", "Length.", contents.size);
    return NULL;
}

static gb_error list(void) {
    gb_directory directory;
    gb_error error = gb_list_dir(target, &directory);
    if (error) return error;
    gb_gauge(gb_add_record(NULL), "probe_entries", "Entries.", directory.count);
    for (size_t i = 0; i < directory.count; i++) {
        const char *name = directory.entries[i].name;
        gb_file_info info;
        error = gb_stat(gb_format("%s/%s", target, name), &info);
        if (error) return error;
        gb_gauge(gb_add_record("name", name), "probe_size_bytes", "Size.", info.size_bytes);
    }
    return NULL;
}

static gb_error get(void) {
    gb_response response;
    gb_error error = gb_get(target, GB_PAIRS("Accept", "text/plain"), &response);
    if (error) return error;
    gb_record *record = gb_add_record(NULL);
    gb_gauge(record, "probe_status", "Status.", response.status);
    gb_gauge(record, "probe_bytes", "Length.", response.body.size);
    return NULL;
}

static gb_error kinds(void) {
    printf("hello from the probe\n");
    gb_record *record = gb_add_record("text", target);
    gb_gauge(gb_add_finished_record("text", "gone"), "probe_last", "Last.", 1);
    gb_histogram(record, "probe_seconds", "Times.", 3, 1.5, (gb_bucket[]){{0.5, 1}, {1, 2}}, 2);
    gb_summary(record, "probe_size", "Sizes.", 2, 7, (gb_quantile[]){{0.5, 3}}, 1);
    gb_gauge(record, "probe_timeout_seconds", "Timeout.", gb_call.timeout_seconds);
    gb_warn("just so you know");
    return NULL;
}

static gb_error odd(void) {
    gb_bytes contents;
    if (!gb_read_file("/absent/\xff", &contents) || (errno != EACCES && errno != ENOENT)) {
        return gb_fail("an unexpected result");
    }
    // More than the default stack, and changed after it is reported.
    char text[200000] = "\xff \xc0\x80 \xed\xa0\x80 \xf4\x90\x80\x80 é€😀 \xe2\x82";
    gb_gauge(gb_add_record("text", text, "none", NULL), "probe_repaired", "\xff", 1);
    text[0] = '\0';
    gb_gauge(gb_add_record(NULL), "probe_odd", NULL, 1);
    return NULL;
}

static gb_error settings(void) {
    gb_record *record = gb_add_record(NULL);
    gb_gauge(record, "probe_number", "The key `number`.", number);
    gb_gauge(record, "probe_flag", "The key `flag`.", flag);
    return NULL;
}

static gb_error collect(void) {
    if (is("fail")) return gb_fail("out of cheese");
    if (is("fail-once")) return fail_once();
    if (is("read")) return read_target();
    if (is("list")) return list();
    if (is("get")) return get();
    if (is("kinds")) return kinds();
    if (is("odd")) return odd();
    if (is("settings")) return settings();
    return NULL;
}

const gb_definition gb_plugin = {
    .name = "probe",
    .version = "0.1.0",
    .config = GB_CONFIG({"do", .string = &action}, {"target", .string = &target},
                        {"number", .number = &number}, {"flag", .boolean = &flag}),
    .state = {.data = &state, .size = sizeof state, .version = 1},
    .start = start,
    .collect = collect,
};
