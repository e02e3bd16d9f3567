// Sets the plugin's variables from its config, which the host gives as well-formed JSON.
#include "internal.h"

#include <stdlib.h>
#include <string.h>

static uint32_t read_hex(char **json) {
    char digits[5] = {0};
    memcpy(digits, *json, 4);
    *json += 4;
    return strtoul(digits, NULL, 16);
}

static char *write_utf8(char *out, uint32_t code) {
    int trailing = (code > 0x7F) + (code > 0x7FF) + (code > 0xFFFF);
    *out++ = (char)("\x00\xC0\xE0\xF0"[trailing] | code >> 6 * trailing);
    while (trailing--) *out++ = (char)(0x80 | (code >> 6 * trailing & 0x3F));
    return out;
}

// Unescapes in place, and moves past the closing quote. Gives NULL if the string holds a NUL.
static char *read_string(char **json) {
    static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    char *in = *json + 1, *start = in, *out = in;
    while (*in != '"') {
        if (*in != '\\') {
            *out++ = *in++;
            continue;
        }
        in += 2;
        if (in[-1] != 'u') {
            *out++ = meanings[strchr(escapes, in[-1]) - escapes];
            continue;
        }
        uint32_t code = read_hex(&in);
        if (!code) return NULL;
        if ((code & 0xFC00) == 0xD800 && in[0] == '\\' && in[1] == 'u') {
            in += 2;
            code = 0x10000 + ((code & 0x3FF) << 10) + (read_hex(&in) & 0x3FF);
        }
        out = write_utf8(out, code);
    }
    *out = '\0';
    *json = in + 1;
    return start;
}

// No setting is a list or a table, so the first of those is an error and none need be skipped.
gb_error gb_read_config(char *json) {
    while ((json = strchr(json, '"'))) {
        const char *key = read_string(&json);
        if (!key) return "config: a key holds a NUL";
        const gb_setting *setting = gb_plugin.config;
        while (setting && setting->key && strcmp(setting->key, key) != 0) setting++;
        if (!setting || !setting->key) return gb_format("config: unknown key `%s`", key);
        json += strspn(json, ": \t\r\n");
        if (setting->string) {
            if (*json != '"') return gb_format("config: `%s` must be a string", key);
            *setting->string = read_string(&json);
            if (!*setting->string) return gb_format("config: `%s` must not hold a NUL", key);
        } else if (setting->number) {
            if (!strchr("-0123456789", *json))
                return gb_format("config: `%s` must be a number", key);
            *setting->number = strtod(json, &json);
        } else {
            if (!strchr("tf", *json)) return gb_format("config: `%s` must be true or false", key);
            *setting->boolean = *json == 't';
        }
    }
    return NULL;
}
