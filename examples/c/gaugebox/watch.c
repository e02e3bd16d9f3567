// Has the host follow directories between calls.
#include "internal.h"

#include <math.h>

static files_watch_t to_watch(const gb_watch *watch) {
    files_watch_t raw = {.root = gb_to_utf8(watch->root),
                         .parents = gb_to_list(watch->parents),
                         .signals = gb_to_list(watch->signals),
                         .files = gb_to_list(watch->files),
                         .calls_early = watch->calls_early};
    for (const gb_watched_directory *named = watch->directories; named && named->path; named++) {
        files_watched_directory_t directory = {gb_to_utf8(named->path),
                                               gb_to_list(named->more_files)};
        APPEND(raw.directories, directory);
    }
    return raw;
}

static gb_removed_directory to_removed(files_removed_directory_t raw) {
    gb_reading *readings = gb_alloc(raw.readings.len * sizeof *readings);
    for (size_t i = 0; i < raw.readings.len; i++) {
        files_last_reading_t reading = raw.readings.ptr[i];
        gb_bytes bytes = {(char *)reading.bytes.ptr, reading.bytes.len};
        readings[i] = (gb_reading){gb_to_text(reading.file), bytes, reading.read_at};
    }
    return (gb_removed_directory){.path = gb_to_text(raw.path),
                                  .inode = raw.inode,
                                  .appeared_at =
                                      raw.appeared_at.is_some ? raw.appeared_at.val : NAN,
                                  .removed_at = raw.removed_at,
                                  .reading_count = raw.readings.len,
                                  .readings = readings};
}

gb_error gb_watch_directories(const gb_watch *watch, gb_removed *removed) {
    files_watch_t raw = to_watch(watch);
    files_list_removed_directory_t list;
    host_io_error_t error;
    bool ok;
    IN_ARENA(ok = files_watch_directories(&raw, &list, &error));
    if (!ok) return gb_host_error(gb_to_text(raw.root), error);
    *removed = (gb_removed){list.len, gb_alloc(list.len * sizeof *removed->directories)};
    for (size_t i = 0; i < list.len; i++) removed->directories[i] = to_removed(list.ptr[i]);
    return NULL;
}
