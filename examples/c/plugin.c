#include "gaugebox.h"

#include <string.h>

static const char *path = "/var/log/syslog", *match = "ERROR";
static struct {
    size_t offset;
    double matches;
} state;

static gb_error collect(void) {
    gb_record *record = gb_add_record("path", path);
    gb_bytes log;
    gb_error error = gb_read_file(path, &log);
    if (error) {
        gb_warn("%s", error);
    } else {
        if (log.size < state.offset) state.offset = 0; // It was rotated.
        char *line = log.data + state.offset, *end;
        for (; (end = memchr(line, '\n', log.data + log.size - line)); line = end + 1) {
            if (memmem(line, end - line, match, strlen(match))) state.matches++;
        }
        state.offset = line - log.data;
        gb_gauge(record, "logcount_file_size_bytes", "Size of the log.", log.size);
    }
    gb_counter(record, "logcount_matches_total", "Lines that held the text.", state.matches);
    return NULL;
}

const gb_definition gb_plugin = {
    .name = "logcount",
    .version = "0.1.0",
    .description = "Counts the lines of a log that hold some text",
    .config = GB_CONFIG({"path", .string = &path}, {"match", .string = &match}),
    .state = {.data = &state, .size = sizeof state, .version = 1},
    .collect = collect,
};
