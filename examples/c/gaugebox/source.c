// Answers the host's calls to start the plugin and to collect.
#include "internal.h"

#include <stdio.h>
#include <string.h>

struct gb_call gb_call;

bool gb_answer(gb_error error, wit_string_t *error_out) {
    fflush(stdout);
    if (error) *error_out = gb_to_utf8(error);
    return !error;
}

bool exports_source_init(wit_string_t *config, exports_source_plugin_info_t *info,
                         wit_string_t *error_out) {
    // Never freed, as the settings point into it.
    static char *json;
    json = gb_checked(strndup((char *)config->ptr, config->len));
    wit_string_free(config);
    // So that what was printed before a trap reaches the log.
    setvbuf(stdout, NULL, _IOLBF, 0);
    gb_error error = gb_read_config(json);
    if (!error) gb_load_state();
    if (!error && gb_plugin.start) error = gb_plugin.start();
    *info =
        (exports_source_plugin_info_t){gb_to_utf8(gb_plugin.name), gb_to_utf8(gb_plugin.version),
                                       gb_to_utf8(gb_plugin.description)};
    return gb_answer(error, error_out);
}

bool exports_source_get_metrics(exports_source_call_info_t *call, model_report_t *report,
                                wit_string_t *error_out) {
    gb_call = (struct gb_call){gb_to_text(call->source), call->scheduled, call->timeout_ms / 1e3};
    wit_string_free(&call->source);
    const void *state_before = gb_copy_state();
    gb_error error = gb_plugin.collect();
    if (!error) error = gb_save_state();
    // The error may point into the state, so it is copied first.
    bool ok = gb_answer(error, error_out);
    if (!ok) gb_restore_state(state_before);
    *report = gb_take_report();
    return ok;
}

void gb_end_call(void) {
    // Both point into the arena, and start or an event's handler may have added to the report.
    gb_take_report();
    gb_call = (struct gb_call){.source = ""};
    gb_empty_arena();
}

#ifdef __wasm__
// The host calls these once it has read a result. The bindings' own would free each part of it.
#define AFTER(name) __attribute__((export_name("cabi_post_gaugebox:metrics/source@1.0.0#" name)))
// NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the names are the bindings' own.
AFTER("init") void __wasm_export_exports_source_init_post_return(uint8_t *result) {
    (void)result;
    gb_end_call();
}
AFTER("get-metrics") void __wasm_export_exports_source_get_metrics_post_return(uint8_t *result) {
    (void)result;
    gb_end_call();
}
// NOLINTEND(*-reserved-identifier,cert-dcl*)
#endif

void gb_keep_next_tick(void) { schedule_keep_next_tick(); }
