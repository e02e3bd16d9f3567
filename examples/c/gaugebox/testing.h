// A fake host, with which `make test` runs the plugin natively. Nothing needs a grant here.
//
// An error or a report from here lasts until the next gb_fake_start, _collect or _post.
#ifndef GAUGEBOX_TESTING_H
#define GAUGEBOX_TESTING_H

#include "../gaugebox.h"

// Runs a function void test(void) in a process of its own, so that the plugin's variables and the
// fake host start afresh. Use assert in it. Gives the number of failures, 0 or 1.
#define GB_RUN_TEST(test) gb_run_test(#test, test)
int gb_run_test(const char *name, void (*test)(void));

// Starts the plugin with a config in JSON; the defaults in plugin.toml play no part. A second start
// is a restart, which resets the settings and loads the saved state, but leaves other variables.
GB_CHECK gb_error gb_fake_start(const char *config);
GB_CHECK gb_error gb_fake_collect(void);
// Posts one batch: gb_fake_post({"upload", GB_PAIRS("to", "s3"), GB_FIELDS({"bytes", 3})}, …).
#define gb_fake_post(...)                                                                          \
    gb_fake_post_batch((gb_event[]){__VA_ARGS__},                                                  \
                       sizeof((gb_event[]){__VA_ARGS__}) / sizeof(gb_event))
GB_CHECK gb_error gb_fake_post_batch(const gb_event *batch, size_t count);

// Looks in the last report: gb_fake_value("disk_bytes", "disk", "sda"). The first record with those
// labels and that metric gives its value, or the count of a histogram or a summary. None gives NAN.
#define gb_fake_value(...) gb_fake_find_value(GB_PAIRS(__VA_ARGS__))
double gb_fake_find_value(const char *const *name_and_labels);
// NULL past the last warning.
const char *gb_fake_warning(size_t index);
extern model_report_t gb_fake_report;
// Whether the last collection called gb_keep_next_tick.
extern bool gb_fake_kept_next_tick;

// Writing keeps a file that exists, as `>` does. A directory exists while it has something in it.
void gb_fake_write(const char *path, const char *text);
void gb_fake_append(const char *path, const char *text);
void gb_fake_append_bytes(const char *path, const void *data, size_t size);
void gb_fake_rename(const char *path, const char *new_path);
void gb_fake_remove(const char *path);
// For gb_read_link. Nothing follows it.
void gb_fake_link(const char *path, const char *target);
// Has the next gb_watch_directories give it. The readings are GB_PAIRS of a file, with any {}, and
// its text, or NULL.
void gb_fake_add_removed_directory(const char *path, double appeared_at, double removed_at,
                                   const char *const *readings);

// Answers every request for the URL. The headers are GB_PAIRS, or NULL.
void gb_fake_reply(const char *url, int status, const char *const *headers, const char *body);
// Lets the plugin connect, and queues bytes for it to read. A read of an empty queue times out, or
// gives the end of the stream after gb_fake_hang_up.
void gb_fake_queue(const char *address, const void *data, size_t size);
void gb_fake_hang_up(const char *address);
// All that the plugin has written to an address, or sent to a URL in the bodies of requests.
gb_bytes gb_fake_sent(const char *target);

// Makes each use of a path, a URL or an address fail, such as with HOST_IO_ERROR_TIMED_OUT.
void gb_fake_fail(const char *target, uint8_t kind);
void gb_fake_recover(const char *target);

// host_get_disk_usage, tls_get_peer and kernel_get_clock_status give "not found". For another
// answer, define the function in the test, as bindings/wit.h declares it. gb_get_disk_usages
// gives what host_get_disk_usage does.

#endif
