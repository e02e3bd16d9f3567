// Makes a C program a gaugebox plugin: define gb_plugin.
//
// Free nothing that comes from here: it lasts until start, collect or a batch of events ends, so
// copy what you keep. Strings given to it are copied, and repaired if they are not UTF-8.
//
// For the rest of the interface `host`, such as host_get_disk_usage, call bindings/wit.h directly.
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
// Zeroed memory that is freed when start, collect or a batch of events ends.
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

// Has the next scheduled call made on time, where that of a refresh source may wait for a reader.
// Call it in each collect while you follow things that can end unseen between two calls.
void gb_keep_next_tick(void);

// The metrics of one thing, such as a disk: gb_add_record("disk", "sda"), or gb_add_record(NULL).
// Records and warnings reach the report only from collect.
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

// A request that is under way. Start several and then wait for each, and together they take only as
// long as the slowest. Like all else that the helper gives, it lasts until the call ends.
typedef struct gb_pending gb_pending;
gb_pending *gb_start_get(const char *url, const char *const *headers);
gb_pending *gb_start_request(const char *method, const char *url, const char *const *headers,
                             const void *body, size_t body_size);
// Gives what gb_request would have, and the same each time.
GB_CHECK gb_error gb_wait(gb_pending *pending, gb_response *response);

typedef struct {
    // Fewer than were asked for only at the end of the file.
    gb_bytes bytes;
    // These describe the very file that the bytes came from.
    double size_bytes;
    uint64_t device, inode;
} gb_file_part;

typedef struct {
    const char *subject, *issuer;
    // The host names and IP addresses that it is for, then NULL.
    const char **names;
    // In seconds since 1970.
    double not_before, not_after;
} gb_certificate;

typedef struct {
    size_t count;
    // The server's own comes first.
    gb_certificate *certificates;
    // Why a stream to it would be refused, or NULL if it is trusted.
    const char *distrust;
} gb_peer;

typedef kernel_clock_status_t gb_clock_status;

// All that follow give errors as gb_read_file does. A timeout of 0 takes the host's default.
GB_CHECK gb_error gb_read_part(const char *path, uint64_t offset, uint32_t most_bytes,
                               gb_file_part *part);
// Only the link need be granted, and not what it leads to.
GB_CHECK gb_error gb_read_link(const char *path, const char **target);
// The address is HOST:PORT. It needs allow.tcp, or a URL of that server in allow.http.
GB_CHECK gb_error gb_get_peer(const char *address, double timeout_seconds, gb_peer *peer);
// Needs allow.kernel = ["clock"].
GB_CHECK gb_error gb_get_clock_status(gb_clock_status *status);

// How far a log has been read. Keep it in the state, beside what was counted. Zeros are the start.
typedef struct {
    uint64_t offset;
    // How the host knows the file again after a rotation.
    char mark[128];
} gb_position;

typedef struct {
    // The size of the file that is at the path now.
    double size_bytes;
    // Above 0 if time ran short. The next call reads on.
    double unread_bytes;
} gb_progress;

// The line has no line ending, may be changed in place, and lasts only until this returns. What
// gb_alloc or gb_format gives here lasts for the whole call, so do not use them for every line.
typedef void gb_line_handler(gb_bytes line, void *context);
// Gives on_line each new whole line of a log, through rotations. Even after an error, the position
// is just past the lines that were given.
GB_CHECK gb_error gb_tail(const char *path, gb_position *position, gb_line_handler *on_line,
                          void *context, gb_progress *progress);

// Paths, and then NULL. NULL alone is none.
#define GB_PATHS(...) ((const char *const[]){__VA_ARGS__, NULL})

// In a batch, each item has its own error, and the errno that goes with it.
typedef struct {
    gb_error error;
    int error_code;
    host_disk_usage_t usage;
} gb_disk_result;

typedef struct {
    gb_error error;
    int error_code;
    gb_bytes contents;
} gb_file_result;

// Gives a result for each of the GB_PATHS. A mount that hangs costs only its own. It needs
// allow.disk-usage or allow.read.
gb_disk_result *gb_get_disk_usages(const char *const *mount_points);
// Whether an entry may have come, gone or been replaced in any of these directories since this
// instance last asked. Ask first, and list them if it is true. It is true if other paths were given
// then, and whenever the host cannot tell. Only a directory's parent tells that it has been
// replaced, so give that too.
bool gb_directories_changed(const char *const *paths);
// Gives a result for each of the files in the first directory, then in the second, and so on. In
// each file's path the first {} stands for a directory. It fails only if the batch is too large.
GB_CHECK gb_error gb_read_in_directories(const char *const *directories, const char *const *files,
                                         gb_file_result **results);

typedef struct {
    const char *path;
    // Whole paths, which are read after the watch's own files.
    const char *const *more_files;
} gb_watched_directory;

// A directory is written as what follows the root: "" or "/a/b". Lists of paths are GB_PATHS.
typedef struct {
    const char *root;
    // A directory that appears in one of these is followed until the next call.
    const char *const *parents;
    // These are followed too. The last has no path, and NULL is none.
    const gb_watched_directory *directories;
    // In these, {} stands for a directory. All are read when the kernel tells of a change to a
    // signal, and now and then while a directory is new.
    const char *const *signals, *const *files;
    // Asks for an extra call soon after a directory appears.
    bool calls_early;
} gb_watch;

typedef struct {
    // As the watch gave it, with any {}.
    const char *file;
    gb_bytes bytes;
    // In seconds since 1970.
    double read_at;
} gb_reading;

typedef struct {
    const char *path;
    // 0 if it was gone before the host could look.
    uint64_t inode;
    // In seconds since 1970. The first is NAN if the host did not see it appear.
    double appeared_at, removed_at;
    size_t reading_count;
    // The last of each of its signals and files that was ever read.
    gb_reading *readings;
} gb_removed_directory;

typedef struct {
    size_t count;
    gb_removed_directory *directories;
} gb_removed;

// Has the host follow directories between calls, and gives those that have been removed, oldest
// first. Call it once in each collect, after looking at which directories there are.
GB_CHECK gb_error gb_watch_directories(const gb_watch *watch, gb_removed *removed);

// A connection, which lasts from call to call until gb_close. Keep it in a static variable, and not
// in the state. After a read gives ETIMEDOUT it is still good; after any other error, close it.
typedef struct gb_stream gb_stream;
// HOST:PORT and tls://HOST:PORT need allow.tcp; /PATH and unix:/PATH need allow.unix. The timeout
// holds for each later wait on the stream too.
GB_CHECK gb_error gb_connect(const char *address, double timeout_seconds, gb_stream **stream);
// Waits for at least one byte, and gives none once the other side has closed.
GB_CHECK gb_error gb_read(gb_stream *stream, size_t most_bytes, gb_bytes *bytes);
// These two fail with ECONNRESET if the other side closes first. The line has no line ending.
GB_CHECK gb_error gb_read_line(gb_stream *stream, gb_bytes *line);
GB_CHECK gb_error gb_read_exactly(gb_stream *stream, size_t size, gb_bytes *bytes);
GB_CHECK gb_error gb_write(gb_stream *stream, const void *data, size_t size);
// Tells the other side that nothing more will be written. The stream can still be read.
void gb_finish_writing(gb_stream *stream);
// Sets the variable to NULL, and does nothing if it is NULL already.
void gb_close(gb_stream **stream);

typedef struct {
    const char *name;
    double value;
} gb_field;
#define GB_FIELDS(...) ((const gb_field[]){__VA_ARGS__, {0}})

// Something that an application posted. Its sender can put anything in it, so check what you use.
typedef struct {
    const char *kind;
    // Names and values in turn, then NULL.
    const char *const *labels;
    // The last has no name.
    const gb_field *fields;
} gb_event;
// NULL if the event has no such label.
const char *gb_event_label(const gb_event *event, const char *name);
// NAN if the event has no such field.
double gb_event_field(const gb_event *event, const char *name);

// Counts an event in the state. An error refuses the whole batch, undoes its changes to the state,
// and goes to the sender.
typedef gb_error gb_event_handler(const gb_event *event);
// To take events, write this once, outside any function: GB_ON_EVENT(count_event);
#define GB_ON_EVENT(handler) GB_EVENT_EXPORTS gb_event_handler *gb_on_event = (handler)

// The host offers events if it finds these exports, so only the macro above may define them.
#ifdef __wasm__
#define GB_EVENT_EXPORTS                                                                           \
    uint8_t *wit_on_events(uint8_t *batch, size_t count);                                          \
    void gb_end_call(void);                                                                        \
    __attribute__((export_name("gaugebox:metrics/events@1.0.0#on-events"))) uint8_t *              \
    gb_export_events(uint8_t *batch, size_t count) {                                               \
        return wit_on_events(batch, count);                                                        \
    }                                                                                              \
    __attribute__((export_name("cabi_post_gaugebox:metrics/events@1.0.0#on-events"))) void         \
    gb_after_events(__attribute__((unused)) uint8_t *result) {                                     \
        gb_end_call();                                                                             \
    }
#else
#define GB_EVENT_EXPORTS
#endif

#endif
