// Reads files, directories and links.
#include "internal.h"

gb_error gb_read_file(const char *path, gb_bytes *contents) {
    wit_string_t name = gb_to_utf8(path);
    host_list_result_list_u8_io_error_t results;
    IN_ARENA(host_read_files(&(wit_list_string_t){&name, 1}, &results));
    if (results.ptr->is_err) return gb_host_error(path, results.ptr->val.err);
    *contents = (gb_bytes){(char *)results.ptr->val.ok.ptr, results.ptr->val.ok.len};
    return NULL;
}

gb_error gb_list_dir(const char *path, gb_directory *directory) {
    wit_string_t name = gb_to_utf8(path);
    host_list_dir_entry_t list;
    host_io_error_t error;
    bool ok;
    IN_ARENA(ok = host_list_dir(&name, &list, &error));
    if (!ok) return gb_host_error(path, error);
    *directory = (gb_directory){list.len, gb_alloc(list.len * sizeof *directory->entries)};
    for (size_t i = 0; i < list.len; i++) {
        directory->entries[i] = (struct gb_entry){(char *)list.ptr[i].name.ptr, list.ptr[i].is_dir};
    }
    return NULL;
}

gb_error gb_stat(const char *path, gb_file_info *info) {
    wit_string_t name = gb_to_utf8(path);
    host_list_result_file_info_io_error_t results;
    IN_ARENA(host_stat_files(&(wit_list_string_t){&name, 1}, &results));
    if (results.ptr->is_err) return gb_host_error(path, results.ptr->val.err);
    *info = results.ptr->val.ok;
    return NULL;
}

gb_error gb_read_part(const char *path, uint64_t offset, uint32_t most_bytes, gb_file_part *part) {
    wit_string_t name = gb_to_utf8(path);
    files_file_part_t raw;
    host_io_error_t error;
    bool ok;
    IN_ARENA(ok = files_read_part(&name, offset, most_bytes, &raw, &error));
    if (!ok) return gb_host_error(path, error);
    gb_bytes bytes = {(char *)raw.bytes.ptr, raw.bytes.len};
    *part = (gb_file_part){bytes, raw.size_bytes, raw.device, raw.inode};
    return NULL;
}

gb_error gb_read_link(const char *path, const char **target) {
    wit_string_t name = gb_to_utf8(path);
    files_list_result_string_io_error_t results;
    IN_ARENA(files_read_links(&(wit_list_string_t){&name, 1}, &results));
    if (results.ptr->is_err) return gb_host_error(path, results.ptr->val.err);
    *target = gb_to_text(results.ptr->val.ok);
    return NULL;
}
