// The fake host follows no directories. It gives those that a test says were removed.
#include "fake.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// These outlast the arena, which is emptied before the call that they are for.
static struct removal {
    struct removal *next;
    char *path;
    double appeared_at, removed_at;
    // Files and their texts in turn, each with its NUL.
    gb_bytes readings;
} * removals;

void gb_fake_add_removed_directory(const char *path, double appeared_at, double removed_at,
                                   const char *const *readings) {
    struct removal **place = &removals;
    while (*place) place = &(*place)->next;
    *place = gb_checked(malloc(sizeof **place));
    **place = (struct removal){NULL, gb_checked(strdup(path)), appeared_at, removed_at, {0}};
    for (; readings && *readings; readings++) {
        gb_extend(&(*place)->readings, *readings, strlen(*readings) + 1);
    }
}

static files_removed_directory_t give(const struct removal *removal) {
    static uint64_t last_inode;
    files_list_last_reading_t readings = {0};
    for (size_t offset = 0; offset < removal->readings.size;) {
        const char *file = removal->readings.data + offset, *text = file + strlen(file) + 1;
        wit_list_u8_t bytes = gb_give_bytes(text, strlen(text));
        APPEND(readings, ((files_last_reading_t){gb_give_text(file), bytes, removal->removed_at}));
        offset += strlen(file) + strlen(text) + 2;
    }
    readings.ptr = gb_give(readings.ptr, readings.len * sizeof *readings.ptr);
    wit_option_f64_t appeared_at = {!isnan(removal->appeared_at), removal->appeared_at};
    return (files_removed_directory_t){gb_give_text(removal->path), ++last_inode, appeared_at,
                                       removal->removed_at, readings};
}

bool files_watch_directories(files_watch_t *watch, files_list_removed_directory_t *ret,
                             files_io_error_t *err) {
    if (!gb_open_resource(watch->root, FAKE_ABSENT, err)) return false;
    files_list_removed_directory_t list = {0};
    for (struct removal *next; removals; removals = next) {
        APPEND(list, give(removals));
        next = removals->next;
        free(removals->path);
        free(removals->readings.data);
        free(removals);
    }
    list.ptr = gb_give(list.ptr, list.len * sizeof *list.ptr);
    *ret = list;
    return true;
}
