// The fake host has no disks, certificates or clock. These are weak, so that a test can give some.
#include "fake.h"

static bool not_found(host_io_error_t *err) {
    *err = gb_fake_error(HOST_IO_ERROR_NOT_FOUND);
    return false;
}

__attribute__((weak)) uint32_t host_page_size(void) { return 4096; }

__attribute__((weak)) bool host_get_disk_usage(wit_string_t *mount_point, host_disk_usage_t *ret,
                                               host_io_error_t *err) {
    (void)mount_point, (void)ret;
    return not_found(err);
}

__attribute__((weak)) bool tls_get_peer(wit_string_t *address, uint32_t timeout_ms, tls_peer_t *ret,
                                        tls_io_error_t *err) {
    (void)address, (void)timeout_ms, (void)ret;
    return not_found(err);
}

__attribute__((weak)) bool kernel_get_clock_status(kernel_clock_status_t *ret,
                                                   kernel_io_error_t *err) {
    (void)ret;
    return not_found(err);
}
