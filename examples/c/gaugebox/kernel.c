// Asks the kernel about its clock.
#include "internal.h"

gb_error gb_get_clock_status(gb_clock_status *status) {
    host_io_error_t error;
    if (kernel_get_clock_status(status, &error)) return NULL;
    return gb_take_host_error("the clock", &error);
}
