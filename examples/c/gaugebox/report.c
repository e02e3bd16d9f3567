// Builds the report of one call.
#include "internal.h"

#include <string.h>

struct gb_record {
    size_t index;
};
static model_report_t report;

gb_record *gb_start_record(const char *const *labels, bool finished) {
    model_metric_record_t record = {.finished = finished};
    for (; labels && *labels; labels += 2) {
        APPEND(record.labels, ((model_label_t){gb_to_utf8(labels[0]), gb_to_utf8(labels[1])}));
    }
    gb_record handle = {report.records.len};
    APPEND(report.records, record);
    return gb_copy(&handle, sizeof handle, sizeof handle);
}

static bool is_described(wit_string_t name) {
    for (size_t i = 0; i < report.help.len; i++) {
        wit_string_t other = report.help.ptr[i].name;
        if (other.len == name.len && memcmp(other.ptr, name.ptr, name.len) == 0) return true;
    }
    return false;
}

static void add(gb_record *record, const char *name, const char *help, model_value_t value) {
    model_metric_t metric = {gb_to_utf8(name), value};
    APPEND(report.records.ptr[record->index].metrics, metric);
    if (help && *help && !is_described(metric.name)) {
        APPEND(report.help, ((model_metric_help_t){metric.name, gb_to_utf8(help)}));
    }
}

void gb_counter(gb_record *record, const char *name, const char *help, double value) {
    add(record, name, help, (model_value_t){MODEL_VALUE_COUNTER, {.counter = value}});
}

void gb_gauge(gb_record *record, const char *name, const char *help, double value) {
    add(record, name, help, (model_value_t){MODEL_VALUE_GAUGE, {.gauge = value}});
}

void gb_histogram(gb_record *record, const char *name, const char *help, double count, double sum,
                  const gb_bucket *buckets, size_t bucket_count) {
    size_t size = bucket_count * sizeof *buckets;
    model_histogram_t value = {count, sum, {gb_copy(buckets, size, size), bucket_count}};
    add(record, name, help, (model_value_t){MODEL_VALUE_HISTOGRAM, {.histogram = value}});
}

void gb_summary(gb_record *record, const char *name, const char *help, double count, double sum,
                const gb_quantile *quantiles, size_t quantile_count) {
    size_t size = quantile_count * sizeof *quantiles;
    model_summary_t value = {count, sum, {gb_copy(quantiles, size, size), quantile_count}};
    add(record, name, help, (model_value_t){MODEL_VALUE_SUMMARY, {.summary = value}});
}

void gb_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    APPEND(report.warnings, gb_to_utf8(gb_format_list(format, arguments)));
    va_end(arguments);
}

model_report_t gb_take_report(void) {
    model_report_t taken = report;
    report = (model_report_t){0};
    return taken;
}
