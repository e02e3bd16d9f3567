// The fake host's tasks. Each does its work once it is waited for.
#include "fake.h"

#include <stdlib.h>

static struct task {
    enum { GIVEN, REQUEST, CONNECT, GET_PEER } kind;
    // In the arena, as a task ends with its call.
    wit_string_t target;
    wit_list_u8_t body;
} * tasks;
static uint32_t task_count;

static bool start(struct task task, tasks_task_id_t *ret) {
    task.target.ptr = (uint8_t *)gb_to_text(task.target);
    task.body.ptr = gb_copy(task.body.ptr, task.body.len, task.body.len);
    tasks = gb_checked(realloc(tasks, (task_count + 1) * sizeof *tasks));
    tasks[task_count] = task;
    *ret = task_count++;
    return true;
}

bool tasks_start_request(tasks_http_request_t *request, tasks_task_id_t *ret,
                         tasks_io_error_t *err) {
    (void)err;
    return start((struct task){REQUEST, request->url, request->body}, ret);
}

bool tasks_start_connect(wit_string_t *address, uint32_t timeout_ms, tasks_task_id_t *ret,
                         tasks_io_error_t *err) {
    (void)timeout_ms, (void)err;
    return start((struct task){CONNECT, .target = *address}, ret);
}

bool tasks_start_get_peer(wit_string_t *address, uint32_t timeout_ms, tasks_task_id_t *ret,
                          tasks_io_error_t *err) {
    (void)timeout_ms, (void)err;
    return start((struct task){GET_PEER, .target = *address}, ret);
}

static bool run(struct task task, tasks_answer_t *answer, tasks_io_error_t *err) {
    if (task.kind == CONNECT) {
        answer->tag = TASKS_ANSWER_CONNECTED;
        return gb_open_resource(task.target, FAKE_SERVER, err) != NULL;
    }
    if (task.kind == GET_PEER) {
        answer->tag = TASKS_ANSWER_PEER;
        return tls_get_peer(&task.target, 0, &answer->val.peer, err);
    }
    answer->tag = TASKS_ANSWER_RESPONSE;
    host_http_request_t request = {.url = task.target, .body = task.body};
    return host_send_request(&request, &answer->val.response, err);
}

bool tasks_wait_for_task(tasks_list_task_id_t *ids, tasks_finished_task_t *ret) {
    for (size_t i = 0; i < ids->len; i++) {
        tasks_task_id_t id = ids->ptr[i];
        if (id >= task_count || tasks[id].kind == GIVEN) continue;
        *ret = (tasks_finished_task_t){.id = id};
        ret->outcome.is_err = !run(tasks[id], &ret->outcome.val.ok, &ret->outcome.val.err);
        tasks[id].kind = GIVEN;
        return true;
    }
    return false;
}
