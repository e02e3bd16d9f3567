// Looks things up in the last report.
#include "fake.h"

#include <math.h>
#include <string.h>

static bool equals(wit_string_t string, const char *text) {
    return text && string.len == strlen(text) && memcmp(string.ptr, text, string.len) == 0;
}

static bool has_label(model_list_label_t labels, const char *name, const char *value) {
    for (size_t i = 0; i < labels.len; i++) {
        if (equals(labels.ptr[i].name, name)) return equals(labels.ptr[i].value, value);
    }
    return false;
}

static bool has_labels(model_list_label_t labels, const char *const *wanted) {
    while (*wanted && has_label(labels, wanted[0], wanted[1])) wanted += 2;
    return !*wanted;
}

static double number_of(model_value_t value) {
    if (value.tag == MODEL_VALUE_HISTOGRAM) return value.val.histogram.count;
    if (value.tag == MODEL_VALUE_SUMMARY) return value.val.summary.count;
    return value.tag == MODEL_VALUE_COUNTER ? value.val.counter : value.val.gauge;
}

double gb_fake_find_value(const char *const *name_and_labels) {
    for (size_t i = 0; i < gb_fake_report.records.len; i++) {
        model_metric_record_t record = gb_fake_report.records.ptr[i];
        if (!has_labels(record.labels, name_and_labels + 1)) continue;
        for (size_t j = 0; j < record.metrics.len; j++) {
            model_metric_t metric = record.metrics.ptr[j];
            if (equals(metric.name, *name_and_labels)) return number_of(metric.value);
        }
    }
    return NAN;
}

const char *gb_fake_warning(size_t index) {
    wit_list_string_t warnings = gb_fake_report.warnings;
    return index < warnings.len ? gb_to_text(warnings.ptr[index]) : NULL;
}
