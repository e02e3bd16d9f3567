// Asks a server for its certificates.
#include "internal.h"

static gb_certificate to_certificate(tls_certificate_t raw) {
    const char **names = gb_alloc((raw.names.len + 1) * sizeof *names);
    for (size_t i = 0; i < raw.names.len; i++) names[i] = gb_to_text(raw.names.ptr[i]);
    return (gb_certificate){gb_to_text(raw.subject), gb_to_text(raw.issuer), names, raw.not_before,
                            raw.not_after};
}

gb_error gb_get_peer(const char *address, double timeout_seconds, gb_peer *peer) {
    wit_string_t name = gb_to_utf8(address);
    tls_peer_t raw;
    host_io_error_t error;
    bool ok;
    IN_ARENA(ok = tls_get_peer(&name, gb_to_milliseconds(timeout_seconds), &raw, &error));
    if (!ok) return gb_host_error(gb_without_secrets(address), error);
    size_t count = raw.certificates.len;
    gb_certificate *certificates = gb_alloc(count * sizeof *certificates);
    for (size_t i = 0; i < count; i++) certificates[i] = to_certificate(raw.certificates.ptr[i]);
    const char *distrust = raw.distrust.is_some ? gb_to_text(raw.distrust.val) : NULL;
    *peer = (gb_peer){count, certificates, distrust};
    return NULL;
}
