// Gives a batch of events to the plugin's handler.
#include "internal.h"

#include <math.h>
#include <string.h>

// GB_ON_EVENT replaces this.
__attribute__((weak)) gb_event_handler *gb_on_event;

const char *gb_event_label(const gb_event *event, const char *name) {
    for (const char *const *label = event->labels; label && *label; label += 2) {
        if (strcmp(*label, name) == 0) return label[1];
    }
    return NULL;
}

double gb_event_field(const gb_event *event, const char *name) {
    for (const gb_field *field = event->fields; field && field->name; field++) {
        if (strcmp(field->name, name) == 0) return field->value;
    }
    return NAN;
}

static gb_event to_event(exports_events_event_t raw) {
    const char **labels = gb_alloc((2 * raw.labels.len + 1) * sizeof *labels);
    for (size_t i = 0; i < raw.labels.len; i++) {
        labels[2 * i] = gb_to_text(raw.labels.ptr[i].name);
        labels[2 * i + 1] = gb_to_text(raw.labels.ptr[i].value);
    }
    gb_field *fields = gb_alloc((raw.fields.len + 1) * sizeof *fields);
    for (size_t i = 0; i < raw.fields.len; i++) {
        fields[i] = (gb_field){gb_to_text(raw.fields.ptr[i].name), raw.fields.ptr[i].value};
    }
    return (gb_event){gb_to_text(raw.kind), labels, fields};
}

gb_error gb_handle_events(const gb_event *batch, size_t count) {
    const void *state_before = gb_copy_state();
    for (size_t i = 0; i < count; i++) {
        gb_error error = gb_on_event(&batch[i]);
        if (!error) continue;
        // The error may point into the state, so it is copied first.
        error = gb_format("event %zu of %zu: %s", i + 1, count, error);
        gb_restore_state(state_before);
        return error;
    }
    return NULL;
}

bool exports_events_on_events(exports_events_list_event_t *raw, wit_string_t *error_out) {
    size_t count = raw->len;
    gb_event *batch = gb_alloc(count * sizeof *batch);
    for (size_t i = 0; i < count; i++) batch[i] = to_event(raw->ptr[i]);
    exports_events_list_event_free(raw);
    return gb_answer(gb_handle_events(batch, count), error_out);
}
