// Loads, saves and restores the state, which is stored as its version and then its bytes.
#include "internal.h"

#include <stdio.h>
#include <string.h>

static const size_t version_size = sizeof gb_plugin.state.version;

void gb_load_state(void) {
    if (!gb_plugin.state.size) return;
    wit_list_u8_t saved;
    bool found;
    IN_ARENA(found = host_load_state(&saved));
    if (!found) return;
    if (saved.len == version_size + gb_plugin.state.size &&
        memcmp(saved.ptr, &gb_plugin.state.version, version_size) == 0) {
        memcpy(gb_plugin.state.data, saved.ptr + version_size, gb_plugin.state.size);
    } else {
        fputs("starting afresh, as the saved state has another version or size\n", stderr);
    }
}

gb_error gb_save_state(void) {
    if (!gb_plugin.state.size) return NULL;
    size_t size = version_size + gb_plugin.state.size;
    wit_list_u8_t saved = {gb_copy(&gb_plugin.state.version, version_size, size), size};
    memcpy(saved.ptr + version_size, gb_plugin.state.data, gb_plugin.state.size);
    host_io_error_t error;
    bool ok;
    IN_ARENA(ok = host_save_state(&saved, &error));
    return ok ? NULL : gb_host_error("saved state", error);
}

const void *gb_copy_state(void) {
    return gb_copy(gb_plugin.state.data, gb_plugin.state.size, gb_plugin.state.size);
}

void gb_restore_state(const void *earlier) {
    if (gb_plugin.state.size) memcpy(gb_plugin.state.data, earlier, gb_plugin.state.size);
}
