// Byte streams, with a buffer for reading by lines.
#include "internal.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { READ_SIZE = 65536 };

struct gb_stream {
    streams_stream_id_t id;
    uint32_t timeout_ms;
    // What has come and is not yet read lies from start to end. It outlives the call.
    char *buffer;
    size_t start, end;
    bool has_ended;
    // The address, as errors give it.
    char subject[];
};

uint32_t gb_to_milliseconds(double seconds) {
    return seconds > 0 ? (uint32_t)fmin(ceil(seconds * 1e3), UINT32_MAX) : 0;
}

gb_error gb_connect(const char *address, double timeout_seconds, gb_stream **stream) {
    wit_string_t name = gb_to_utf8(address);
    const char *subject = gb_without_secrets(address);
    uint32_t timeout_ms = gb_to_milliseconds(timeout_seconds);
    streams_stream_id_t id;
    host_io_error_t error;
    if (!streams_connect(&name, timeout_ms, &id, &error))
        return gb_take_host_error(subject, &error);
    size_t subject_size = strlen(subject) + 1;
    *stream = gb_checked(calloc(1, sizeof **stream + subject_size));
    (*stream)->id = id;
    (*stream)->timeout_ms = timeout_ms;
    (*stream)->buffer = gb_checked(malloc(1));
    memcpy((*stream)->subject, subject, subject_size);
    return NULL;
}

static size_t unread(const gb_stream *stream) { return stream->end - stream->start; }

// Waits for more bytes, or for the end of the stream.
static gb_error receive(gb_stream *stream) {
    wit_list_u8_t bytes;
    host_io_error_t error;
    if (!streams_read(stream->id, READ_SIZE, stream->timeout_ms, &bytes, &error)) {
        return gb_take_host_error(stream->subject, &error);
    }
    stream->has_ended = !bytes.len;
    if (stream->has_ended) return NULL;
    size_t kept = unread(stream);
    if (stream->start) memmove(stream->buffer, stream->buffer + stream->start, kept);
    stream->buffer = gb_checked(realloc(stream->buffer, kept + bytes.len));
    memcpy(stream->buffer + kept, bytes.ptr, bytes.len);
    stream->start = 0;
    stream->end = kept + bytes.len;
    wit_list_u8_free(&bytes);
    return NULL;
}

// The same, where the end of the stream is an error.
static gb_error receive_rest(gb_stream *stream) {
    gb_error error = receive(stream);
    if (error || !stream->has_ended) return error;
    error = gb_format("%s: closed before the end of the reply", stream->subject);
    errno = ECONNRESET;
    return error;
}

static gb_bytes take(gb_stream *stream, size_t size) {
    gb_bytes bytes = {gb_copy(stream->buffer + stream->start, size, size + 1), size};
    stream->start += size;
    return bytes;
}

gb_error gb_read(gb_stream *stream, size_t most_bytes, gb_bytes *bytes) {
    gb_error error = most_bytes && !unread(stream) ? receive(stream) : NULL;
    if (error) return error;
    *bytes = take(stream, unread(stream) < most_bytes ? unread(stream) : most_bytes);
    return NULL;
}

gb_error gb_read_line(gb_stream *stream, gb_bytes *line) {
    for (size_t searched = 0;;) {
        const char *start = stream->buffer + stream->start;
        const char *feed = memchr(start + searched, '\n', unread(stream) - searched);
        if (feed) {
            gb_bytes whole = take(stream, feed + 1 - start);
            *line = gb_trim_line(whole.data, whole.size);
            return NULL;
        }
        searched = unread(stream);
        gb_error error = receive_rest(stream);
        if (error) return error;
    }
}

gb_error gb_read_exactly(gb_stream *stream, size_t size, gb_bytes *bytes) {
    while (unread(stream) < size) {
        gb_error error = receive_rest(stream);
        if (error) return error;
    }
    *bytes = take(stream, size);
    return NULL;
}

gb_error gb_write(gb_stream *stream, const void *data, size_t size) {
    wit_list_u8_t bytes = {(uint8_t *)data, size};
    host_io_error_t error;
    if (streams_write(stream->id, &bytes, stream->timeout_ms, &error)) return NULL;
    return gb_take_host_error(stream->subject, &error);
}

void gb_finish_writing(gb_stream *stream) { streams_finish_writing(stream->id); }

void gb_close(gb_stream **stream) {
    if (!*stream) return;
    streams_close((*stream)->id);
    free((*stream)->buffer);
    free(*stream);
    *stream = NULL;
}
