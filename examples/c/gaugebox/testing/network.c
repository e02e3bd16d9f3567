// The fake host's HTTP replies and streams.
#include "fake.h"

#include <stdlib.h>
#include <string.h>

// The server of each stream, by its id, or NULL once it is closed.
static gb_resource **servers;
static uint32_t stream_count;

void gb_fake_reply(const char *url, int status, const char *const *headers, const char *body) {
    gb_resource *reply = gb_resource_named(url);
    reply->kind = FAKE_URL;
    reply->status = status;
    reply->bytes.size = reply->headers.size = 0;
    gb_extend(&reply->bytes, body, strlen(body));
    for (; headers && *headers; headers++)
        gb_extend(&reply->headers, *headers, strlen(*headers) + 1);
}

static host_list_header_t give_headers(gb_bytes packed) {
    host_list_header_t list = {0};
    for (size_t offset = 0; offset < packed.size;) {
        const char *name = packed.data + offset, *value = name + strlen(name) + 1;
        APPEND(list, ((host_header_t){gb_give_text(name), gb_give_text(value)}));
        offset += strlen(name) + strlen(value) + 2;
    }
    return (host_list_header_t){gb_give(list.ptr, list.len * sizeof *list.ptr), list.len};
}

bool host_send_request(host_http_request_t *request, host_http_response_t *ret,
                       host_io_error_t *err) {
    gb_resource *reply = gb_open_resource(request->url, FAKE_URL, err);
    if (!reply) return false;
    gb_extend(&reply->sent, request->body.ptr, request->body.len);
    *ret = (host_http_response_t){reply->status, give_headers(reply->headers),
                                  gb_give_bytes(reply->bytes.data, reply->bytes.size)};
    return true;
}

void gb_fake_queue(const char *address, const void *data, size_t size) {
    gb_resource *server = gb_resource_named(address);
    server->kind = FAKE_SERVER;
    server->has_hung_up = false;
    gb_extend(&server->bytes, data, size);
}

void gb_fake_hang_up(const char *address) { gb_resource_named(address)->has_hung_up = true; }

gb_bytes gb_fake_sent(const char *target) { return gb_resource_named(target)->sent; }

bool streams_connect(wit_string_t *address, uint32_t timeout_ms, streams_stream_id_t *ret,
                     streams_io_error_t *err) {
    (void)timeout_ms;
    gb_resource *server = gb_open_resource(*address, FAKE_SERVER, err);
    if (!server) return false;
    servers = gb_checked(realloc(servers, (stream_count + 1) * sizeof(gb_resource *)));
    servers[stream_count] = server;
    *ret = stream_count++;
    return true;
}

static gb_resource *server_of(streams_stream_id_t id, streams_io_error_t *err) {
    gb_resource *server = id < stream_count ? servers[id] : NULL;
    if (server && !server->is_failing) return server;
    *err = gb_fake_error(server ? server->fault : HOST_IO_ERROR_OTHER);
    return NULL;
}

bool streams_read(streams_stream_id_t id, uint32_t most_bytes, uint32_t timeout_ms,
                  wit_list_u8_t *ret, streams_io_error_t *err) {
    (void)timeout_ms;
    gb_resource *server = server_of(id, err);
    if (!server) return false;
    gb_bytes *queue = &server->bytes;
    if (!queue->size && !server->has_hung_up) {
        *err = gb_fake_error(HOST_IO_ERROR_TIMED_OUT);
        return false;
    }
    *ret = gb_give_bytes(queue->data, queue->size < most_bytes ? queue->size : most_bytes);
    queue->size -= ret->len;
    memmove(queue->data, queue->data + ret->len, queue->size);
    return true;
}

bool streams_write(streams_stream_id_t id, wit_list_u8_t *bytes, uint32_t timeout_ms,
                   streams_io_error_t *err) {
    (void)timeout_ms;
    gb_resource *server = server_of(id, err);
    if (server) gb_extend(&server->sent, bytes->ptr, bytes->len);
    return server != NULL;
}

// The fake servers send what they have unasked, so none waits for this.
void streams_finish_writing(streams_stream_id_t id) { (void)id; }

void streams_close(streams_stream_id_t id) {
    if (id < stream_count) servers[id] = NULL;
}
