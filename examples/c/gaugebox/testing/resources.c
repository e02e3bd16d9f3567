// The fake host's table of paths, URLs and addresses, and their faults.
#include "fake.h"

#include <stdlib.h>
#include <string.h>

gb_resource *gb_resources;

gb_resource *gb_resource_named(const char *name) {
    gb_resource **place = &gb_resources;
    while (*place && strcmp((*place)->name, name) != 0) place = &(*place)->next;
    if (!*place) {
        *place = gb_checked(calloc(1, sizeof **place));
        (*place)->name = gb_checked(strdup(name));
        gb_extend(&(*place)->bytes, "", 0);
        gb_extend(&(*place)->sent, "", 0);
    }
    return *place;
}

gb_resource *gb_open_resource(wit_string_t name, enum gb_resource_kind kind,
                              host_io_error_t *error) {
    gb_resource *resource = gb_resource_named(gb_to_text(name));
    if (!resource->is_failing && resource->kind == kind) return resource;
    bool is_remote = kind == FAKE_URL || kind == FAKE_SERVER;
    uint8_t absence = is_remote ? HOST_IO_ERROR_UNREACHABLE : HOST_IO_ERROR_NOT_FOUND;
    *error = gb_fake_error(resource->is_failing ? resource->fault : absence);
    return NULL;
}

host_io_error_t gb_fake_error(uint8_t kind) {
    host_io_error_t error = {.tag = kind};
    if (kind == HOST_IO_ERROR_DENIED) error.val.denied = gb_give_text("not granted");
    if (kind == HOST_IO_ERROR_UNREACHABLE) error.val.unreachable = gb_give_text("unreachable");
    if (kind == HOST_IO_ERROR_OTHER) error.val.other = gb_give_text("failed");
    return error;
}

void gb_fake_fail(const char *target, uint8_t kind) {
    gb_resource *resource = gb_resource_named(target);
    resource->is_failing = true;
    resource->fault = kind;
}

void gb_fake_recover(const char *target) { gb_resource_named(target)->is_failing = false; }

void gb_extend(gb_bytes *bytes, const void *data, size_t size) {
    bytes->data = gb_checked(realloc(bytes->data, bytes->size + size + 1));
    if (size) memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
    bytes->data[bytes->size] = '\0';
}

void *gb_give(const void *data, size_t size) {
    void *memory = cabi_realloc(NULL, 0, 1, size);
    return size ? memcpy(memory, data, size) : memory;
}

wit_list_u8_t gb_give_bytes(const void *data, size_t size) {
    return (wit_list_u8_t){gb_give(data, size), size};
}

wit_string_t gb_give_text(const char *text) {
    return (wit_string_t){gb_give(text, strlen(text)), strlen(text)};
}
