// Sends HTTP requests.
#include "internal.h"

gb_error gb_get(const char *url, const char *const *headers, gb_response *response) {
    return gb_request("GET", url, headers, "", 0, response);
}

gb_error gb_request(const char *method, const char *url, const char *const *headers,
                    const void *body, size_t body_size, gb_response *response) {
    host_http_request_t request = {gb_to_utf8(method), gb_to_utf8(url),
                                   .body = {(void *)body, body_size}};
    for (; headers && *headers; headers += 2) {
        APPEND(request.headers, ((host_header_t){gb_to_utf8(headers[0]), gb_to_utf8(headers[1])}));
    }
    host_http_response_t raw;
    host_io_error_t error;
    bool ok;
    IN_ARENA(ok = host_send_request(&request, &raw, &error));
    if (!ok) return gb_host_error(gb_without_secrets(url), error);
    const char **pairs = gb_alloc((2 * raw.headers.len + 1) * sizeof *pairs);
    for (size_t i = 0; i < raw.headers.len; i++) {
        pairs[2 * i] = (char *)raw.headers.ptr[i].name.ptr;
        pairs[2 * i + 1] = (char *)raw.headers.ptr[i].value.ptr;
    }
    *response = (gb_response){raw.status, pairs, {(char *)raw.body.ptr, raw.body.len}};
    return NULL;
}
