// Reads files, directories and links.
#include "internal.h"

#include <errno.h>
#include <string.h>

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

gb_disk_result *gb_get_disk_usages(const char *const *mount_points) {
    wit_list_string_t names = gb_to_list(mount_points);
    files_list_result_disk_usage_io_error_t raw;
    IN_ARENA(files_get_disk_usages(&names, &raw));
    gb_disk_result *results = gb_alloc(raw.len * sizeof *results);
    for (size_t i = 0; i < raw.len; i++) {
        if (raw.ptr[i].is_err) {
            results[i].error = gb_host_error(mount_points[i], raw.ptr[i].val.err);
            results[i].error_code = errno;
        } else {
            results[i].usage = raw.ptr[i].val.ok;
        }
    }
    return results;
}

bool gb_directories_changed(const char *const *paths) {
    wit_list_string_t names = gb_to_list(paths);
    return files_directories_changed(&names);
}

char *gb_path_in(wit_string_t directory, wit_string_t file) {
    char *path = gb_to_text(file), *gap = strstr(path, "{}");
    if (!gap) return path;
    return gb_format("%.*s%s%s", (int)(gap - path), path, gb_to_text(directory), gap + 2);
}

gb_error gb_read_in_directories(const char *const *directories, const char *const *files,
                                gb_file_result **results) {
    wit_list_string_t names = gb_to_list(directories), patterns = gb_to_list(files);
    files_joined_files_t joined;
    host_io_error_t error;
    bool ok;
    IN_ARENA(ok = files_read_in_directories(&names, &patterns, &joined, &error));
    if (!ok) return gb_host_error("files in many directories", error);
    *results = gb_alloc(joined.lengths.len * sizeof **results);
    for (size_t i = 0, offset = 0; i < joined.lengths.len; i++) {
        gb_file_result *result = *results + i;
        if (joined.lengths.ptr[i].is_err) {
            char *path = gb_path_in(names.ptr[i / patterns.len], patterns.ptr[i % patterns.len]);
            result->error = gb_host_error(path, joined.lengths.ptr[i].val.err);
            result->error_code = errno;
        } else {
            // It is copied, so that a NUL can follow it.
            size_t size = joined.lengths.ptr[i].val.ok;
            result->contents = (gb_bytes){gb_copy(joined.bytes.ptr + offset, size, size + 1), size};
            offset += size;
        }
    }
    return NULL;
}
