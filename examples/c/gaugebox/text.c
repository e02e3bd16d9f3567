// Formats text, and makes it fit to give to the host.
#include "internal.h"

#include <stdio.h>
#include <string.h>

char *gb_format_list(const char *format, va_list arguments) {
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
    char *text = gb_format_list(format, arguments);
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

wit_string_t gb_to_utf8(const char *text) {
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

wit_list_string_t gb_to_list(const char *const *paths) {
    wit_list_string_t list = {0};
    for (; paths && *paths; paths++) APPEND(list, gb_to_utf8(*paths));
    return list;
}

char *gb_to_text(wit_string_t string) { return gb_copy(string.ptr, string.len, string.len + 1); }

gb_bytes gb_trim_line(char *line, size_t size) {
    size -= size > 1 && line[size - 2] == '\r' ? 2 : 1;
    line[size] = '\0';
    return (gb_bytes){line, size};
}
