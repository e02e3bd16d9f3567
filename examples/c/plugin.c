#include "gaugebox.h"

#include <string.h>

static const char *path = "/var/log/syslog", *match = "ERROR";
static struct {
    gb_position position;
    double matches;
} state;

static void count(gb_bytes line, void *context) {
    (void)context;
    if (memmem(line.data, line.size, match, strlen(match))) state.matches++;
}

static gb_error collect(void) {
    gb_record *record = gb_add_record("path", path);
    gb_progress log;
    gb_error error = gb_tail(path, &state.position, count, NULL, &log);
    if (error) {
        gb_warn("%s", error);
    } else {
        gb_gauge(record, "logcount_file_size_bytes", "Size of the log.", log.size_bytes);
    }
    // A 0 would claim that no line matches, which is only known once all have been read.
    bool is_read_to_end = !error && log.unread_bytes == 0;
    if (state.matches > 0 || is_read_to_end) {
        gb_counter(record, "logcount_matches_total", "Lines that held the text.", state.matches);
    }
    return NULL;
}

const gb_definition gb_plugin = {
    .name = "logcount",
    .version = "0.1.0",
    .description = "Counts the lines of a log that hold some text",
    .config = GB_CONFIG({"path", .string = &path}, {"match", .string = &match}),
    .state = {.data = &state, .size = sizeof state, .version = 2},
    .collect = collect,
};
