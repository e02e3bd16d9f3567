// What the helper's files share. A plugin needs only gaugebox.h.
#ifndef GAUGEBOX_INTERNAL_H
#define GAUGEBOX_INTERNAL_H

#include "../gaugebox.h"

#include <stdarg.h>

// memory.c

// Aborts if an allocation gave NULL.
void *gb_checked(void *memory);
// Copies into the arena, with zeros up to new_size.
void *gb_copy(const void *data, size_t size, size_t new_size);
// Makes room for one more item in a list in the arena.
void *gb_grow(void *items, size_t length, size_t item_size);
#define APPEND(list, item)                                                                         \
    ((list).ptr = gb_grow((list).ptr, (list).len, sizeof *(list).ptr),                             \
     (list).ptr[(list).len++] = (item))
void gb_empty_arena(void);

// The host allocates its results through this.
void *cabi_realloc(void *old, size_t old_size, size_t align, size_t size);
extern bool gb_host_allocates_in_arena;
// The results of this call to the host need no freeing, and a NUL follows each string or list.
#define IN_ARENA(call)                                                                             \
    (gb_host_allocates_in_arena = true, (call), gb_host_allocates_in_arena = false)

// text.c

char *gb_format_list(const char *format, va_list arguments);
// Copies and repairs text, as the host traps on a string that is not UTF-8.
wit_string_t gb_to_utf8(const char *text);
// The same for each of the GB_PATHS. NULL is none.
wit_list_string_t gb_to_list(const char *const *paths);
char *gb_to_text(wit_string_t string);
// Cuts the LF or CRLF off the size bytes of a whole line, in place.
gb_bytes gb_trim_line(char *line, size_t size);

// errors.c

// Gives "SUBJECT: CAUSE", and sets errno.
gb_error gb_host_error(const char *subject, host_io_error_t error);
// The same, for an error that is not in the arena, which it frees.
gb_error gb_take_host_error(const char *subject, host_io_error_t *error);
// Names a URL or an address in an error, less its user, password and query.
const char *gb_without_secrets(const char *url);

// files.c

// Puts the directory in place of the first {}.
char *gb_path_in(wit_string_t directory, wit_string_t file);

// streams.c

// Rounds up, as 0 takes the host's default.
uint32_t gb_to_milliseconds(double seconds);

// config.c

// The settings are left pointing into the JSON.
gb_error gb_read_config(char *json);

// report.c

// Gives the report so far, and starts an empty one.
model_report_t gb_take_report(void);

// state.c

void gb_load_state(void);
gb_error gb_save_state(void);
const void *gb_copy_state(void);
void gb_restore_state(const void *earlier);

// events.c

// NULL if the plugin takes no events.
extern gb_event_handler *gb_on_event;
// Applies the whole batch, or none of it.
gb_error gb_handle_events(const gb_event *batch, size_t count);

// source.c

// Gives a call's outcome in the form that the bindings want.
bool gb_answer(gb_error error, wit_string_t *error_out);
// Frees the results of a call, so it runs only once the host has read them.
void gb_end_call(void);

#endif
