// A plain WASI program as a plugin: config on standard input, Prometheus text on standard output.
#include <stdio.h>

int main(void) {
    // This is no JSON parser: it takes only the one key, and a path with no escapes.
    char path[4096], end;
    if (scanf("{\"path\":\"%4095[^\"\\]\"%c", path, &end) != 2 || end != '}') {
        fputs("config: `path` must name a file, and be the only key\n", stderr);
        return 1;
    }
    FILE *file = fopen(path, "rb");
    long long lines = 0, size = 0;
    for (int byte; file && (byte = getc(file)) != EOF; size++) lines += byte == '\n';
    if (!file || ferror(file)) {
        perror(path);
        return 1;
    }
    puts("# HELP wc_lines Newlines in the file.\n# TYPE wc_lines gauge");
    printf("wc_lines %lld\n", lines);
    puts("# HELP wc_size_bytes Size of the file.\n# TYPE wc_size_bytes gauge");
    printf("wc_size_bytes %lld\n", size);
    return fclose(file);
}
