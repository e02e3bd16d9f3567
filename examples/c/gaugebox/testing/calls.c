// Calls the plugin as the host would, and keeps its saved state and its last report.
#include "fake.h"

#include <stdlib.h>
#include <string.h>

model_report_t gb_fake_report;
bool gb_fake_kept_next_tick;
static gb_bytes saved_state;

bool host_load_state(wit_list_u8_t *ret) {
    if (saved_state.data) *ret = gb_give_bytes(saved_state.data, saved_state.size);
    return saved_state.data != NULL;
}

bool host_save_state(wit_list_u8_t *state, host_io_error_t *err) {
    (void)err;
    saved_state.size = 0;
    gb_extend(&saved_state, state->ptr, state->len);
    return true;
}

void schedule_keep_next_tick(void) { gb_fake_kept_next_tick = true; }

static gb_bytes variable_of(const gb_setting *setting) {
    if (setting->string) return (gb_bytes){(char *)setting->string, sizeof *setting->string};
    if (setting->number) return (gb_bytes){(char *)setting->number, sizeof *setting->number};
    return (gb_bytes){(char *)setting->boolean, sizeof *setting->boolean};
}

// Notes the variable's bytes at the first start, and puts them back at each later one.
static void reset(gb_bytes variable, size_t *offset) {
    static gb_bytes initial;
    if (!variable.size) return;
    if (*offset == initial.size) gb_extend(&initial, variable.data, variable.size);
    memcpy(variable.data, initial.data + *offset, variable.size);
    *offset += variable.size;
}

static void reset_state_and_settings(void) {
    size_t offset = 0;
    reset((gb_bytes){gb_plugin.state.data, gb_plugin.state.size}, &offset);
    for (const gb_setting *setting = gb_plugin.config; setting && setting->key; setting++) {
        reset(variable_of(setting), &offset);
    }
}

// The real host ends a call at once. Here that waits until the test has seen the results.
static void end_last_call(void) {
    gb_fake_report = (model_report_t){0};
    gb_end_call();
}

gb_error gb_fake_start(const char *config) {
    end_last_call();
    reset_state_and_settings();
    free(gb_last_listings.data);
    gb_last_listings = (gb_bytes){0};
    wit_string_t json = gb_give_text(config), error;
    exports_source_plugin_info_t info;
    return exports_source_init(&json, &info, &error) ? NULL : gb_to_text(error);
}

gb_error gb_fake_collect(void) {
    end_last_call();
    gb_fake_kept_next_tick = false;
    exports_source_call_info_t call = {gb_give_text("test"), .scheduled = true,
                                       .timeout_ms = 10000};
    model_report_t report;
    wit_string_t error;
    if (!exports_source_get_metrics(&call, &report, &error)) return gb_to_text(error);
    gb_fake_report = report;
    return NULL;
}

gb_error gb_fake_post_batch(const gb_event *batch, size_t count) {
    end_last_call();
    return gb_on_event ? gb_handle_events(batch, count) : "the plugin takes no events";
}
