// The fake host's files, directories and links.
#include "fake.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void gb_fake_append_bytes(const char *path, const void *data, size_t size) {
    static uint64_t last_inode;
    gb_resource *file = gb_resource_named(path);
    if (file->kind != FAKE_FILE) {
        file->kind = FAKE_FILE;
        file->inode = ++last_inode;
        file->bytes.size = 0;
    }
    gb_extend(&file->bytes, data, size);
}

void gb_fake_append(const char *path, const char *text) {
    gb_fake_append_bytes(path, text, strlen(text));
}

void gb_fake_write(const char *path, const char *text) {
    gb_resource_named(path)->bytes.size = 0;
    gb_fake_append(path, text);
}

void gb_fake_link(const char *path, const char *target) {
    gb_fake_write(path, target);
    gb_resource_named(path)->kind = FAKE_LINK;
}

void gb_fake_remove(const char *path) { gb_resource_named(path)->kind = FAKE_ABSENT; }

void gb_fake_rename(const char *path, const char *new_path) {
    gb_resource *from = gb_resource_named(path), *to = gb_resource_named(new_path);
    to->kind = from->kind;
    to->inode = from->inode;
    to->bytes.size = 0;
    gb_extend(&to->bytes, from->bytes.data, from->bytes.size);
    gb_fake_remove(path);
}

static bool is_listed(host_list_dir_entry_t list, const char *name) {
    for (size_t i = 0; i < list.len; i++) {
        if (strcmp(gb_to_text(list.ptr[i].name), name) == 0) return true;
    }
    return false;
}

// The list and its names are in the arena.
static host_list_dir_entry_t entries_of(wit_string_t path) {
    bool has_slash = path.len && path.ptr[path.len - 1] == '/';
    const char *prefix = gb_format("%s%s", gb_to_text(path), has_slash ? "" : "/");
    host_list_dir_entry_t list = {0};
    for (gb_resource *file = gb_resources; file; file = file->next) {
        if (file->kind != FAKE_FILE && file->kind != FAKE_LINK) continue;
        if (strncmp(file->name, prefix, strlen(prefix)) != 0) continue;
        char *name = gb_format("%s", file->name + strlen(prefix)), *slash = strchr(name, '/');
        if (slash) *slash = '\0';
        if (is_listed(list, name)) continue;
        APPEND(list, ((host_dir_entry_t){gb_to_utf8(name), slash != NULL, file->inode}));
    }
    return list;
}

bool host_list_dir(wit_string_t *path, host_list_dir_entry_t *ret, host_io_error_t *err) {
    // A directory is only a name that others start with.
    if (!gb_open_resource(*path, FAKE_ABSENT, err)) return false;
    host_list_dir_entry_t list = entries_of(*path);
    if (!list.len) {
        *err = gb_fake_error(HOST_IO_ERROR_NOT_FOUND);
        return false;
    }
    for (size_t i = 0; i < list.len; i++) {
        list.ptr[i].name = gb_give_text(gb_to_text(list.ptr[i].name));
    }
    *ret = (host_list_dir_entry_t){gb_give(list.ptr, list.len * sizeof *list.ptr), list.len};
    return true;
}

// Allocates a list of results, one for each path.
#define RESULTS(ret, paths)                                                                        \
    ((ret)->len = (paths)->len,                                                                    \
     (ret)->ptr = cabi_realloc(NULL, 0, 1, (paths)->len * sizeof *(ret)->ptr))

void host_read_files(wit_list_string_t *paths, host_list_result_list_u8_io_error_t *ret) {
    RESULTS(ret, paths);
    for (size_t i = 0; i < paths->len; i++) {
        gb_resource *file = gb_open_resource(paths->ptr[i], FAKE_FILE, &ret->ptr[i].val.err);
        ret->ptr[i].is_err = !file;
        if (file) ret->ptr[i].val.ok = gb_give_bytes(file->bytes.data, file->bytes.size);
    }
}

void host_stat_files(wit_list_string_t *paths, host_list_result_file_info_io_error_t *ret) {
    RESULTS(ret, paths);
    for (size_t i = 0; i < paths->len; i++) {
        bool is_dir = entries_of(paths->ptr[i]).len > 0;
        enum gb_resource_kind kind = is_dir ? FAKE_ABSENT : FAKE_FILE;
        gb_resource *file = gb_open_resource(paths->ptr[i], kind, &ret->ptr[i].val.err);
        ret->ptr[i].is_err = !file;
        if (file) ret->ptr[i].val.ok = (host_file_info_t){is_dir, file->bytes.size, .links = 1};
    }
}

void files_read_links(wit_list_string_t *paths, files_list_result_string_io_error_t *ret) {
    RESULTS(ret, paths);
    for (size_t i = 0; i < paths->len; i++) {
        gb_resource *link = gb_open_resource(paths->ptr[i], FAKE_LINK, &ret->ptr[i].val.err);
        ret->ptr[i].is_err = !link;
        if (link) ret->ptr[i].val.ok = gb_give_text(link->bytes.data);
    }
}

void files_get_disk_usages(wit_list_string_t *mount_points,
                           files_list_result_disk_usage_io_error_t *ret) {
    RESULTS(ret, mount_points);
    for (size_t i = 0; i < mount_points->len; i++) {
        ret->ptr[i].is_err =
            !host_get_disk_usage(&mount_points->ptr[i], &ret->ptr[i].val.ok, &ret->ptr[i].val.err);
    }
}

gb_bytes gb_last_listings;

bool files_directories_changed(wit_list_string_t *paths) {
    gb_bytes now = {0};
    gb_extend(&now, "", 0);
    bool can_tell = gb_last_listings.data != NULL;
    for (size_t i = 0; i < paths->len; i++) {
        const char *path = gb_to_text(paths->ptr[i]);
        host_list_dir_entry_t list = entries_of(paths->ptr[i]);
        if (!list.len || gb_resource_named(path)->is_failing) can_tell = false;
        gb_extend(&now, path, strlen(path) + 1);
        for (size_t j = 0; j < list.len; j++) {
            // A fake directory has the inode of its first file, which may go while it stays.
            uint64_t inode = list.ptr[j].is_dir ? 0 : list.ptr[j].inode;
            const char *entry = gb_format("%" PRIu64 " %s", inode, gb_to_text(list.ptr[j].name));
            gb_extend(&now, entry, strlen(entry) + 1);
        }
    }
    bool is_same = can_tell && now.size == gb_last_listings.size &&
                   memcmp(now.data, gb_last_listings.data, now.size) == 0;
    free(gb_last_listings.data);
    gb_last_listings = now;
    return !is_same;
}

bool files_read_in_directories(wit_list_string_t *directories, wit_list_string_t *files,
                               files_joined_files_t *ret, files_io_error_t *err) {
    (void)err;
    wit_list_string_t paths = {0};
    for (size_t i = 0; i < directories->len; i++) {
        for (size_t j = 0; j < files->len; j++) {
            APPEND(paths, gb_to_utf8(gb_path_in(directories->ptr[i], files->ptr[j])));
        }
    }
    RESULTS(&ret->lengths, &paths);
    gb_bytes joined = {0};
    for (size_t i = 0; i < paths.len; i++) {
        gb_resource *file = gb_open_resource(paths.ptr[i], FAKE_FILE, &ret->lengths.ptr[i].val.err);
        ret->lengths.ptr[i].is_err = !file;
        if (!file) continue;
        ret->lengths.ptr[i].val.ok = file->bytes.size;
        gb_extend(&joined, file->bytes.data, file->bytes.size);
    }
    ret->bytes = gb_give_bytes(joined.data, joined.size);
    free(joined.data);
    return true;
}

bool files_read_part(wit_string_t *path, uint64_t offset, uint32_t most_bytes,
                     files_file_part_t *ret, files_io_error_t *err) {
    gb_resource *file = gb_open_resource(*path, FAKE_FILE, err);
    if (!file) return false;
    size_t start = offset < file->bytes.size ? offset : file->bytes.size;
    size_t left = file->bytes.size - start, size = left < most_bytes ? left : most_bytes;
    *ret = (files_file_part_t){gb_give_bytes(file->bytes.data + start, size), file->bytes.size,
                               .device = 1, .inode = file->inode};
    return true;
}

// A new file, or a shorter one, is read from its start. Unlike the real host, this does not finish
// the old file first.
bool files_read_lines(wit_string_t *path, files_position_t *start, files_lines_t *ret,
                      files_io_error_t *err) {
    gb_resource *file = gb_open_resource(*path, FAKE_FILE, err);
    if (!file) return false;
    const char *mark = gb_format("%" PRIu64, file->inode);
    bool is_same = strcmp(gb_to_text(start->mark), mark) == 0 && start->offset <= file->bytes.size;
    size_t offset = is_same ? start->offset : 0, end = file->bytes.size;
    while (end > offset && file->bytes.data[end - 1] != '\n') end--;
    *ret = (files_lines_t){.bytes = gb_give_bytes(file->bytes.data + offset, end - offset),
                           .next = {end, gb_give_text(mark)},
                           .size_bytes = file->bytes.size};
    return true;
}
