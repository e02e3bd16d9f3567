// Follows a log. The host deals with rotation, and says when time is up.
#include "internal.h"

#include <string.h>

static void give_lines(wit_list_u8_t bytes, gb_line_handler *on_line, void *context) {
    char *line = (char *)bytes.ptr, *end = line + bytes.len;
    for (char *feed; line < end && (feed = memchr(line, '\n', end - line)); line = feed + 1) {
        on_line(gb_trim_line(line, feed + 1 - line), context);
    }
}

static files_position_t to_host(gb_position *position) {
    size_t size = strnlen(position->mark, sizeof position->mark);
    return (files_position_t){position->offset, {(uint8_t *)position->mark, size}};
}

static gb_position from_host(files_position_t raw) {
    gb_position position = {.offset = raw.offset};
    size_t most = sizeof position.mark - 1;
    memcpy(position.mark, raw.mark.ptr, raw.mark.len < most ? raw.mark.len : most);
    return position;
}

gb_error gb_tail(const char *path, gb_position *position, gb_line_handler *on_line, void *context,
                 gb_progress *progress) {
    wit_string_t name = gb_to_utf8(path);
    for (bool has_more = true; has_more;) {
        files_position_t start = to_host(position);
        files_lines_t batch;
        host_io_error_t error;
        // Not in the arena, which would come to hold the whole log.
        if (!files_read_lines(&name, &start, &batch, &error)) {
            return gb_take_host_error(path, &error);
        }
        give_lines(batch.bytes, on_line, context);
        *position = from_host(batch.next);
        *progress = (gb_progress){batch.size_bytes, batch.unread_bytes};
        has_more = batch.has_more;
        // The generated files_lines_free would leak the bytes.
        wit_list_u8_free(&batch.bytes);
        files_position_free(&batch.next);
    }
    return NULL;
}
