// Makes a C program a gaugebox plugin: define gb_plugin.
//
// Free nothing that comes from here: it lasts until start or collect returns, so copy what you
// keep. Strings given to it are copied, and repaired if they are not UTF-8.
//
// For the rest of the host's interface, such as host_get_disk_usage, call bindings/wit.h directly.
// Give it only valid UTF-8, and free its results with its own _free functions.
#ifndef GAUGEBOX_H
#define GAUGEBOX_H

#include "bindings/wit.h"

#define GB_PRINTF __attribute__((format(printf, 1, 2)))
#define GB_CHECK __attribute__((warn_unused_result))
// Names and values, in turn. NULL alone is none.
#define GB_PAIRS(...) ((const char *const[]){__VA_ARGS__, NULL, NULL})

// NULL for success, or else the text that the operator reads.
typedef const char *gb_error;

// Makes an error as printf would, with this file and line.
#define gb_fail(...) gb_format("%s (%s:%d)", gb_format(__VA_ARGS__), __FILE__, __LINE__)
GB_PRINTF char *gb_format(const char *format, ...);
// Zeroed memory that is freed when start or collect returns.
void *gb_alloc(size_t size);

// A key of the source's config table, and the one variable, holding its default, that it sets.
typedef struct {
    const char *key;
    const char **string;
    double *number;
    bool *boolean;
} gb_setting;
#define GB_CONFIG(...) ((const gb_setting[]){__VA_ARGS__, {0}})

typedef struct {
    const char *name, *version, *description;
    const gb_setting *config;
    // Optional: a variable that outlives restarts. Its bytes are saved, so it must hold no pointer.
    // Raise the version when its layout changes, and it starts afresh.
    struct {
        void *data;
        size_t size;
        uint32_t version;
    } state;
    // Optional: runs once in each instance. An error fails the source.
    gb_error (*start)(void);
    // Reports everything that is current. An error withdraws the source's series and undoes the
    // changes to the state; for a partial result use gb_warn.
    gb_error (*collect)(void);
} gb_definition;
extern const gb_definition gb_plugin;

// Why, and for whom, collect is being called.
extern struct gb_call {
    // The name that the operator gave this source.
    const char *source;
    // False for an extra call. Take samples only on scheduled calls.
    bool scheduled;
    double timeout_seconds;
} gb_call;

// The metrics of one thing, such as a disk: gb_add_record("disk", "sda"), or gb_add_record(NULL).
typedef struct gb_record gb_record;
#define gb_add_record(...) gb_start_record(GB_PAIRS(__VA_ARGS__), false)
// For a thing that is gone. Report it once: the host serves it for the source's retain time.
#define gb_add_finished_record(...) gb_start_record(GB_PAIRS(__VA_ARGS__), true)
gb_record *gb_start_record(const char *const *labels, bool finished);

typedef model_bucket_t gb_bucket;
typedef model_quantile_t gb_quantile;
void gb_counter(gb_record *record, const char *name, const char *help, double value);
void gb_gauge(gb_record *record, const char *name, const char *help, double value);
// The buckets are cumulative, in rising order. The host adds the infinite one.
void gb_histogram(gb_record *record, const char *name, const char *help, double count, double sum,
                  const gb_bucket *buckets, size_t bucket_count);
void gb_summary(gb_record *record, const char *name, const char *help, double count, double sum,
                const gb_quantile *quantiles, size_t quantile_count);
// Says what could not be measured this time, which marks the source degraded.
GB_PRINTF void gb_warn(const char *format, ...);

// A NUL follows the data, and is not counted in the size.
typedef struct {
    char *data;
    size_t size;
} gb_bytes;

typedef struct {
    size_t count;
    struct gb_entry {
        const char *name;
        bool is_dir;
    } * entries;
} gb_directory;

typedef host_file_info_t gb_file_info;

typedef struct {
    int status;
    // Names and values in turn, then NULL.
    const char **headers;
    gb_bytes body;
} gb_response;

// These need grants in allow.read or allow.http. An error reads "PATH: CAUSE", and sets errno to
// ENOENT, EACCES, EFBIG, ETIMEDOUT, EHOSTUNREACH or EIO.
GB_CHECK gb_error gb_read_file(const char *path, gb_bytes *contents);
GB_CHECK gb_error gb_list_dir(const char *path, gb_directory *directory);
GB_CHECK gb_error gb_stat(const char *path, gb_file_info *info);
// The headers are GB_PAIRS("Accept", "text/plain"), or NULL. Any status is a success.
GB_CHECK gb_error gb_get(const char *url, const char *const *headers, gb_response *response);
GB_CHECK gb_error gb_request(const char *method, const char *url, const char *const *headers,
                             const void *body, size_t body_size, gb_response *response);

#endif
