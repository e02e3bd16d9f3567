// Turns the host's errors into text and an errno.
#include "internal.h"

#include <errno.h>
#include <string.h>

static const struct {
    int code;
    // NULL where the host gives the cause.
    const char *cause;
} kinds[] = {
    [HOST_IO_ERROR_NOT_FOUND] = {ENOENT, "not found"},
    [HOST_IO_ERROR_DENIED] = {EACCES, NULL},
    [HOST_IO_ERROR_TOO_LARGE] = {EFBIG, "over a size limit, which `gaugebox status` names"},
    [HOST_IO_ERROR_TIMED_OUT] = {ETIMEDOUT, "no answer in time"},
    [HOST_IO_ERROR_UNREACHABLE] = {EHOSTUNREACH, NULL},
    [HOST_IO_ERROR_OTHER] = {EIO, NULL},
};

gb_error gb_host_error(const char *subject, host_io_error_t error) {
    const char *cause = kinds[error.tag].cause;
    gb_error text = gb_format("%s: %s", subject, cause ? cause : gb_to_text(error.val.other));
    errno = kinds[error.tag].code;
    return text;
}

gb_error gb_take_host_error(const char *subject, host_io_error_t *error) {
    gb_error text = gb_host_error(subject, *error);
    host_io_error_free(error);
    return text;
}

const char *gb_without_secrets(const char *url) {
    if (!url) return "";
    size_t scheme_size = strcspn(url, ":/?#@");
    scheme_size = strncmp(url + scheme_size, "://", 3) == 0 ? scheme_size + 3 : 0;
    const char *server = url + scheme_size, *at = strrchr(server, '@');
    // An @ further on may end a password that holds a / or a ?, so no part is safe to show.
    if (at && at > server + strcspn(server, "/?#")) return "a request";
    if (at) server = at + 1;
    return gb_format("%.*s%.*s", (int)scheme_size, url, (int)strcspn(server, "?#"), server);
}
