// A plugin that exercises the C helper.
#include "gaugebox.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *action = "", *target = "";
static double number;
static bool flag;
static struct { double calls, events; } state;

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

static gb_error overlap(void) {
    const char *paths[] = {"/open/200", "/open/404", "/closed"};
    gb_pending *pending[3];
    for (int i = 0; i < 3; i++) {
        pending[i] = gb_start_get(gb_format("%s%s", target, paths[i]), NULL);
    }
    for (int i = 0; i < 3; i++) {
        gb_response response;
        gb_error error = gb_wait(pending[i], &response);
        if (error) {
            gb_warn("%s", error);
            continue;
        }
        gb_record *record = gb_add_record("path", paths[i], "body", response.body.data);
        gb_gauge(record, "probe_status", "Status.", response.status);
    }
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

static gb_error read_part(void) {
    gb_file_part part;
    gb_error error = gb_read_part(target, 199990, 100, &part);
    if (error) return error;
    gb_record *record = gb_add_record(NULL);
    gb_gauge(record, "probe_bytes", "Length.", part.bytes.size);
    gb_gauge(record, "probe_size_bytes", "Size.", part.size_bytes);
    gb_gauge(record, "probe_inode", "Inode.", part.inode);
    return NULL;
}

static gb_error read_link(void) {
    const char *text;
    gb_error error = gb_read_link(target, &text);
    if (!error) gb_gauge(gb_add_record("text", text), "probe_link", "The link's target.", 1);
    return error;
}

static void report_removed(gb_removed_directory removed) {
    gb_record *record = gb_add_finished_record("path", removed.path);
    gb_gauge(record, "probe_inode", "Inode.", removed.inode);
    gb_gauge(record, "probe_removed_at", "Removal.", removed.removed_at);
    if (!isnan(removed.appeared_at)) {
        gb_gauge(record, "probe_appeared_at", "Appearance.", removed.appeared_at);
    }
    for (size_t i = 0; i < removed.reading_count; i++) {
        gb_reading reading = removed.readings[i];
        record = gb_add_finished_record("path", removed.path, "file", reading.file, "text",
                                        reading.bytes.data);
        gb_gauge(record, "probe_read_at", "Reading.", reading.read_at);
    }
}

static gb_error watch_target(void) {
    gb_watched_directory named[] = {
        {"/old", NULL}, {"/named", GB_PATHS(gb_format("%s/note", target))}, {0}};
    gb_watch watch = {.root = target,
                      .parents = GB_PATHS(""),
                      .directories = named,
                      .signals = GB_PATHS(gb_format("%s{}/state", target)),
                      .files = GB_PATHS(gb_format("%s{}/peak", target))};
    gb_removed removed;
    gb_error error = gb_watch_directories(&watch, &removed);
    if (error) return error;
    for (size_t i = 0; i < removed.count; i++) report_removed(removed.directories[i]);
    return NULL;
}

static gb_error ping(void) {
    static gb_stream *stream;
    gb_bytes line;
    gb_error error = stream ? NULL : gb_connect(target, 0, &stream);
    if (!error) error = gb_write(stream, "ping\n", 5);
    if (!error) error = gb_read_line(stream, &line);
    if (error) {
        gb_close(&stream);
        return error;
    }
    gb_gauge(gb_add_record("text", line.data), "probe_reply", "The reply.", 1);
    return NULL;
}

static gb_error batches(void) {
    gb_keep_next_tick();
    if (gb_directories_changed(GB_PATHS(target))) {
        gb_gauge(gb_add_record(NULL), "probe_changed", "A change.", 1);
    }
    gb_disk_result *disks = gb_get_disk_usages(GB_PATHS(gb_format("%s/absent", target), target));
    for (size_t i = 0; i < 2; i++) {
        if (disks[i].error) {
            gb_warn("%s", disks[i].error);
        } else {
            gb_gauge(gb_add_record(NULL), "probe_size_bytes", "Size.", disks[i].usage.size_bytes);
        }
    }
    const char *x = gb_format("%s/{}/x", target), *y = gb_format("%s/{}/y", target);
    gb_file_result *files;
    gb_error error = gb_read_in_directories(GB_PATHS("a", "b"), GB_PATHS(x, y), &files);
    if (error) return error;
    for (size_t i = 0; i < 4; i++) {
        if (files[i].error) {
            gb_warn("%s", files[i].error);
        } else {
            gb_gauge(gb_add_record("text", files[i].contents.data), "probe_place", "Place.", i);
        }
    }
    return NULL;
}

static gb_error get_peer(void) {
    gb_peer peer;
    gb_error error = gb_get_peer(target, 0, &peer);
    if (error) return error;
    if (!peer.count) return gb_fail("no certificate");
    gb_record *record = gb_add_record(NULL);
    gb_gauge(record, "probe_not_after", "Expiry.", peer.certificates->not_after);
    gb_gauge(record, "probe_trusted", "Trust.", !peer.distrust);
    for (const char **name = peer.certificates->names; *name; name++) {
        gb_gauge(gb_add_record("name", *name), "probe_name", "A name.", 1);
    }
    return NULL;
}

static gb_error get_clock(void) {
    gb_clock_status status;
    gb_error error = gb_get_clock_status(&status);
    if (!error) gb_gauge(gb_add_record(NULL), "probe_tick_seconds", "Tick.", status.tick_seconds);
    return error;
}

static gb_error report_events(void) {
    gb_counter(gb_add_record(NULL), "probe_events_total", "The sum of `n`.", state.events);
    return NULL;
}

static gb_error add(const gb_event *event) {
    if (strcmp(event->kind, "add") != 0) return "out of cheese";
    double n = gb_event_field(event, "n");
    if (isnan(n)) return "give `n`";
    state.events += n;
    return NULL;
}
GB_ON_EVENT(add);

static gb_error collect(void) {
    if (is("fail")) return gb_fail("out of cheese");
    if (is("fail-once")) return fail_once();
    if (is("read")) return read_target();
    if (is("list")) return list();
    if (is("get")) return get();
    if (is("overlap")) return overlap();
    if (is("kinds")) return kinds();
    if (is("odd")) return odd();
    if (is("settings")) return settings();
    if (is("part")) return read_part();
    if (is("link")) return read_link();
    if (is("watch")) return watch_target();
    if (is("batches")) return batches();
    if (is("stream")) return ping();
    if (is("peer")) return get_peer();
    if (is("clock")) return get_clock();
    if (is("events")) return report_events();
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
