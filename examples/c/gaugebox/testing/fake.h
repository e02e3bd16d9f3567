// What the files of the fake host share.
#ifndef GAUGEBOX_FAKE_H
#define GAUGEBOX_FAKE_H

#include "../internal.h"
#include "../testing.h"

// Whatever a path, a URL or an address names.
typedef struct gb_resource {
    struct gb_resource *next;
    const char *name;
    enum gb_resource_kind { FAKE_ABSENT, FAKE_FILE, FAKE_LINK, FAKE_URL, FAKE_SERVER } kind;
    // A file's contents, a link's target, a reply's body, or a stream's queue.
    gb_bytes bytes;
    gb_bytes sent;
    uint64_t inode;
    int status;
    // A reply's names and values in turn, each with its NUL.
    gb_bytes headers;
    bool has_hung_up, is_failing;
    uint8_t fault;
} gb_resource;
extern gb_resource *gb_resources;
// What files_directories_changed last saw. It has no data if this instance has not asked.
extern gb_bytes gb_last_listings;

// Adds an absent one if the name is new.
gb_resource *gb_resource_named(const char *name);
// Gives NULL and sets the error if it is failing, or is not of that kind.
gb_resource *gb_open_resource(wit_string_t name, enum gb_resource_kind kind,
                              host_io_error_t *error);
host_io_error_t gb_fake_error(uint8_t kind);
void gb_extend(gb_bytes *bytes, const void *data, size_t size);

// These allocate a result as the real host does, so that the plugin can free it.
void *gb_give(const void *data, size_t size);
wit_list_u8_t gb_give_bytes(const void *data, size_t size);
wit_string_t gb_give_text(const char *text);

#endif
