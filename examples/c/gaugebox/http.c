// Sends HTTP requests.
#include "internal.h"

struct gb_pending {
    const char *subject;
    tasks_finished_task_t task;
};

static host_http_request_t to_request(const char *method, const char *url,
                                      const char *const *headers, const void *body,
                                      size_t body_size) {
    host_http_request_t request = {gb_to_utf8(method), gb_to_utf8(url),
                                   .body = {(void *)body, body_size}};
    for (; headers && *headers; headers += 2) {
        APPEND(request.headers, ((host_header_t){gb_to_utf8(headers[0]), gb_to_utf8(headers[1])}));
    }
    return request;
}

static gb_response to_response(host_http_response_t raw) {
    const char **pairs = gb_alloc((2 * raw.headers.len + 1) * sizeof *pairs);
    for (size_t i = 0; i < raw.headers.len; i++) {
        pairs[2 * i] = (char *)raw.headers.ptr[i].name.ptr;
        pairs[2 * i + 1] = (char *)raw.headers.ptr[i].value.ptr;
    }
    return (gb_response){raw.status, pairs, {(char *)raw.body.ptr, raw.body.len}};
}

gb_error gb_get(const char *url, const char *const *headers, gb_response *response) {
    return gb_request("GET", url, headers, "", 0, response);
}

gb_error gb_request(const char *method, const char *url, const char *const *headers,
                    const void *body, size_t body_size, gb_response *response) {
    host_http_request_t request = to_request(method, url, headers, body, body_size);
    host_http_response_t raw;
    host_io_error_t error;
    bool ok;
    IN_ARENA(ok = host_send_request(&request, &raw, &error));
    if (!ok) return gb_host_error(gb_without_secrets(url), error);
    *response = to_response(raw);
    return NULL;
}

gb_pending *gb_start_get(const char *url, const char *const *headers) {
    return gb_start_request("GET", url, headers, "", 0);
}

gb_pending *gb_start_request(const char *method, const char *url, const char *const *headers,
                             const void *body, size_t body_size) {
    host_http_request_t request = to_request(method, url, headers, body, body_size);
    gb_pending *pending = gb_alloc(sizeof *pending);
    pending->subject = gb_without_secrets(url);
    tasks_finished_task_t *task = &pending->task;
    bool ok;
    IN_ARENA(ok = tasks_start_request(&request, &task->id, &task->outcome.val.err));
    task->outcome.is_err = !ok;
    return pending;
}

gb_error gb_wait(gb_pending *pending, gb_response *response) {
    tasks_finished_task_t *task = &pending->task, finished;
    tasks_list_task_id_t ids = {&task->id, 1};
    bool is_new = false;
    if (!task->outcome.is_err) IN_ARENA(is_new = tasks_wait_for_task(&ids, &finished));
    if (is_new) *task = finished;
    if (task->outcome.is_err) return gb_host_error(pending->subject, task->outcome.val.err);
    *response = to_response(task->outcome.val.ok.val.response);
    return NULL;
}
