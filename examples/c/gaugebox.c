#include "gaugebox.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Memory

static struct block {
    struct block *next;
    max_align_t data[];
} * arena;
static bool host_allocates_in_arena;

static void *checked(void *memory) {
    if (memory) return memory;
    fputs("out of memory: raise the source's `memory`\n", stderr);
    abort();
}

void *gb_alloc(size_t size) {
    struct block *block = checked(size < SIZE_MAX / 2 ? calloc(1, sizeof *block + size) : NULL);
    block->next = arena;
    arena = block;
    return block->data;
}

static void *copy(const void *data, size_t size, size_t new_size) {
    return size ? memcpy(gb_alloc(new_size), data, size) : gb_alloc(new_size);
}

// Makes room for one more item. A list doubles whenever its length is a power of two.
static void *grow(void *items, size_t length, size_t item_size) {
    if (length & (length - 1)) return items;
    return copy(items, length * item_size, (length ? 2 * length : 1) * item_size);
}
#define APPEND(list, item)                                                                         \
    ((list).ptr = grow((list).ptr, (list).len, sizeof *(list).ptr),                                \
     (list).ptr[(list).len++] = (item))

// Replaces the bindings' allocator. Only our own host calls may use the arena, as the WASI adapter
// keeps what it allocates. The extra byte ends each string with a NUL.
__attribute__((export_name("cabi_realloc"))) void *cabi_realloc(void *old, size_t old_size,
                                                                size_t align, size_t size) {
    if (host_allocates_in_arena) return copy(old, old_size < size ? old_size : size, size + 1);
    return size ? checked(realloc(old, size)) : (void *)align; // NOLINT(performance-no-int-to-ptr)
}
#define IN_ARENA(call) (host_allocates_in_arena = true, (call), host_allocates_in_arena = false)

static void empty_arena(void) {
    for (struct block *next; arena; arena = next) {
        next = arena->next;
        free(arena);
    }
}

// The host calls these once it has read a result. The bindings' own would free each part of it.
#define AFTER(name) __attribute__((export_name("cabi_post_gaugebox:metrics/source@1.0.0#" name)))
// NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the names are the bindings' own.
AFTER("init") void __wasm_export_exports_source_init_post_return(uint8_t *result) {
    (void)result;
    empty_arena();
}
AFTER("get-metrics") void __wasm_export_exports_source_get_metrics_post_return(uint8_t *result) {
    (void)result;
    empty_arena();
}
// NOLINTEND(*-reserved-identifier,cert-dcl*)

// Text

static char *format_list(const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t size = vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = gb_alloc(size + 1);
    vsnprintf(text, size, format, arguments);
    return text;
}

char *gb_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

// The length of the UTF-8 character at text, or 0 if it is malformed, overlong or a surrogate.
static size_t character_length(const uint8_t *text) {
    uint8_t lead = text[0];
    if (lead < 0x80) return 1;
    if (lead < 0xC2 || lead > 0xF4) return 0;
    if (text[1] < (lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80)) return 0;
    if (text[1] > (lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF)) return 0;
    size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    for (size_t i = 2; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80) return 0;
    }
    return length;
}

// Copies and repairs text, as the host traps on a string that is not UTF-8.
static wit_string_t valid(const char *text) {
    if (!text) text = "";
    wit_string_t result = {gb_alloc(3 * strlen(text)), 0};
    while (*text) {
        size_t length = character_length((const uint8_t *)text);
        memcpy(result.ptr + result.len, length ? text : "\uFFFD", length ? length : 3);
        result.len += length ? length : 3;
        text += length ? length : 1;
    }
    return result;
}

// Config, which the host gives as well-formed JSON

static uint32_t read_hex(char **json) {
    char digits[5] = {0};
    memcpy(digits, *json, 4);
    *json += 4;
    return strtoul(digits, NULL, 16);
}

static char *write_utf8(char *out, uint32_t code) {
    int trailing = (code > 0x7F) + (code > 0x7FF) + (code > 0xFFFF);
    *out++ = (char)("\x00\xC0\xE0\xF0"[trailing] | code >> 6 * trailing);
    while (trailing--) *out++ = (char)(0x80 | (code >> 6 * trailing & 0x3F));
    return out;
}

// Unescapes in place, and moves past the closing quote. Gives NULL if the string holds a NUL.
static char *read_string(char **json) {
    static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    char *in = *json + 1, *start = in, *out = in;
    while (*in != '"') {
        if (*in != '\\') {
            *out++ = *in++;
            continue;
        }
        in += 2;
        if (in[-1] != 'u') {
            *out++ = meanings[strchr(escapes, in[-1]) - escapes];
            continue;
        }
        uint32_t code = read_hex(&in);
        if (!code) return NULL;
        if ((code & 0xFC00) == 0xD800 && in[0] == '\\' && in[1] == 'u') {
            in += 2;
            code = 0x10000 + ((code & 0x3FF) << 10) + (read_hex(&in) & 0x3FF);
        }
        out = write_utf8(out, code);
    }
    *out = '\0';
    *json = in + 1;
    return start;
}

// No setting is a list or a table, so the first of those is an error and none need be skipped.
static gb_error read_config(char *json) {
    while ((json = strchr(json, '"'))) {
        const char *key = read_string(&json);
        if (!key) return "config: a key holds a NUL";
        const gb_setting *setting = gb_plugin.config;
        while (setting && setting->key && strcmp(setting->key, key) != 0) setting++;
        if (!setting || !setting->key) return gb_format("config: unknown key `%s`", key);
        json += strspn(json, ": \t\r\n");
        if (setting->string) {
            if (*json != '"') return gb_format("config: `%s` must be a string", key);
            *setting->string = read_string(&json);
            if (!*setting->string) return gb_format("config: `%s` must not hold a NUL", key);
        } else if (setting->number) {
            if (!strchr("-0123456789", *json))
                return gb_format("config: `%s` must be a number", key);
            *setting->number = strtod(json, &json);
        } else {
            if (!strchr("tf", *json)) return gb_format("config: `%s` must be true or false", key);
            *setting->boolean = *json == 't';
        }
    }
    return NULL;
}

// The report

struct gb_record {
    size_t index;
};
static model_report_t report;

gb_record *gb_start_record(const char *const *labels, bool finished) {
    model_metric_record_t record = {.finished = finished};
    for (; labels && *labels; labels += 2) {
        APPEND(record.labels, ((model_label_t){valid(labels[0]), valid(labels[1])}));
    }
    gb_record handle = {report.records.len};
    APPEND(report.records, record);
    return copy(&handle, sizeof handle, sizeof handle);
}

static bool is_described(wit_string_t name) {
    for (size_t i = 0; i < report.help.len; i++) {
        wit_string_t other = report.help.ptr[i].name;
        if (other.len == name.len && memcmp(other.ptr, name.ptr, name.len) == 0) return true;
    }
    return false;
}

static void add(gb_record *record, const char *name, const char *help, model_value_t value) {
    model_metric_t metric = {valid(name), value};
    APPEND(report.records.ptr[record->index].metrics, metric);
    if (help && *help && !is_described(metric.name)) {
        APPEND(report.help, ((model_metric_help_t){metric.name, valid(help)}));
    }
}

void gb_counter(gb_record *record, const char *name, const char *help, double value) {
    add(record, name, help, (model_value_t){MODEL_VALUE_COUNTER, {.counter = value}});
}

void gb_gauge(gb_record *record, const char *name, const char *help, double value) {
    add(record, name, help, (model_value_t){MODEL_VALUE_GAUGE, {.gauge = value}});
}

void gb_histogram(gb_record *record, const char *name, const char *help, double count, double sum,
                  const gb_bucket *buckets, size_t bucket_count) {
    size_t size = bucket_count * sizeof *buckets;
    model_histogram_t value = {count, sum, {copy(buckets, size, size), bucket_count}};
    add(record, name, help, (model_value_t){MODEL_VALUE_HISTOGRAM, {.histogram = value}});
}

void gb_summary(gb_record *record, const char *name, const char *help, double count, double sum,
                const gb_quantile *quantiles, size_t quantile_count) {
    size_t size = quantile_count * sizeof *quantiles;
    model_summary_t value = {count, sum, {copy(quantiles, size, size), quantile_count}};
    add(record, name, help, (model_value_t){MODEL_VALUE_SUMMARY, {.summary = value}});
}

void gb_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    APPEND(report.warnings, valid(format_list(format, arguments)));
    va_end(arguments);
}

// The host

static gb_error host_error(const char *subject, host_io_error_t error) {
    static const struct {
        int code;
        const char *cause;
    } kinds[] = {
        [HOST_IO_ERROR_NOT_FOUND] = {ENOENT, "not found"},
        [HOST_IO_ERROR_DENIED] = {EACCES, NULL},
        [HOST_IO_ERROR_TOO_LARGE] = {EFBIG, "over a size limit, which `gaugebox status` names"},
        [HOST_IO_ERROR_TIMED_OUT] = {ETIMEDOUT, "no answer in time"},
        [HOST_IO_ERROR_UNREACHABLE] = {EHOSTUNREACH, NULL},
        [HOST_IO_ERROR_OTHER] = {EIO, NULL},
    };
    const char *cause = kinds[error.tag].cause;
    gb_error text = gb_format("%s: %s", subject, cause ? cause : (char *)error.val.other.ptr);
    errno = kinds[error.tag].code;
    return text;
}

gb_error gb_read_file(const char *path, gb_bytes *contents) {
    wit_string_t name = valid(path);
    host_list_result_list_u8_io_error_t results;
    IN_ARENA(host_read_files(&(wit_list_string_t){&name, 1}, &results));
    if (results.ptr->is_err) return host_error(path, results.ptr->val.err);
    *contents = (gb_bytes){(char *)results.ptr->val.ok.ptr, results.ptr->val.ok.len};
    return NULL;
}

gb_error gb_list_dir(const char *path, gb_directory *directory) {
    wit_string_t name = valid(path);
    host_list_dir_entry_t list;
    host_io_error_t error;
    bool ok;
    IN_ARENA(ok = host_list_dir(&name, &list, &error));
    if (!ok) return host_error(path, error);
    *directory = (gb_directory){list.len, gb_alloc(list.len * sizeof *directory->entries)};
    for (size_t i = 0; i < list.len; i++) {
        directory->entries[i] = (struct gb_entry){(char *)list.ptr[i].name.ptr, list.ptr[i].is_dir};
    }
    return NULL;
}

gb_error gb_stat(const char *path, gb_file_info *info) {
    wit_string_t name = valid(path);
    host_list_result_file_info_io_error_t results;
    IN_ARENA(host_stat_files(&(wit_list_string_t){&name, 1}, &results));
    if (results.ptr->is_err) return host_error(path, results.ptr->val.err);
    *info = results.ptr->val.ok;
    return NULL;
}

gb_error gb_get(const char *url, const char *const *headers, gb_response *response) {
    return gb_request("GET", url, headers, "", 0, response);
}

gb_error gb_request(const char *method, const char *url, const char *const *headers,
                    const void *body, size_t body_size, gb_response *response) {
    host_http_request_t request = {valid(method), valid(url), .body = {(void *)body, body_size}};
    for (; headers && *headers; headers += 2) {
        APPEND(request.headers, ((host_header_t){valid(headers[0]), valid(headers[1])}));
    }
    host_http_response_t raw;
    host_io_error_t error;
    bool ok;
    IN_ARENA(ok = host_send_request(&request, &raw, &error));
    if (!ok) return host_error(url, error);
    const char **pairs = gb_alloc((2 * raw.headers.len + 1) * sizeof *pairs);
    for (size_t i = 0; i < raw.headers.len; i++) {
        pairs[2 * i] = (char *)raw.headers.ptr[i].name.ptr;
        pairs[2 * i + 1] = (char *)raw.headers.ptr[i].value.ptr;
    }
    *response = (gb_response){raw.status, pairs, {(char *)raw.body.ptr, raw.body.len}};
    return NULL;
}

// State, which is stored as its version and then its bytes

static const size_t version_size = sizeof gb_plugin.state.version;

static void load_state(void) {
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

static gb_error save_state(void) {
    size_t size = version_size + gb_plugin.state.size;
    wit_list_u8_t saved = {copy(&gb_plugin.state.version, version_size, size), size};
    memcpy(saved.ptr + version_size, gb_plugin.state.data, gb_plugin.state.size);
    host_io_error_t error;
    bool ok;
    IN_ARENA(ok = host_save_state(&saved, &error));
    return ok ? NULL : host_error("saved state", error);
}

// The exports

struct gb_call gb_call;

static bool finish(gb_error error, wit_string_t *error_out) {
    fflush(stdout);
    if (error) *error_out = valid(error);
    return !error;
}

bool exports_source_init(wit_string_t *config, exports_source_plugin_info_t *info,
                         wit_string_t *error_out) {
    // Never freed, as the settings point into it.
    static char *json;
    json = checked(strndup((char *)config->ptr, config->len));
    wit_string_free(config);
    // So that what was printed before a trap reaches the log.
    setvbuf(stdout, NULL, _IOLBF, 0);
    gb_error error = read_config(json);
    if (!error && gb_plugin.state.size) load_state();
    if (!error && gb_plugin.start) error = gb_plugin.start();
    *info = (exports_source_plugin_info_t){valid(gb_plugin.name), valid(gb_plugin.version),
                                           valid(gb_plugin.description)};
    return finish(error, error_out);
}

bool exports_source_get_metrics(exports_source_call_info_t *call, model_report_t *report_out,
                                wit_string_t *error_out) {
    const char *source = copy(call->source.ptr, call->source.len, call->source.len + 1);
    gb_call = (struct gb_call){source, call->scheduled, call->timeout_ms / 1e3};
    wit_string_free(&call->source);
    report = (model_report_t){0};
    size_t state_size = gb_plugin.state.size;
    const void *state_before = copy(gb_plugin.state.data, state_size, state_size);
    gb_error error = gb_plugin.collect();
    if (!error && state_size) error = save_state();
    // The error may point into the state, so it is copied first.
    bool ok = finish(error, error_out);
    if (!ok && state_size) memcpy(gb_plugin.state.data, state_before, state_size);
    *report_out = report;
    return ok;
}
