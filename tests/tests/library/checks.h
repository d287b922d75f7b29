/* What the C library's test programs share. Each ends at the first check that fails. */
#include <peerlane.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FILTER "/usr/share/peerlane/kernels/filter.hsaco"

#define CHECK(condition)                                                                   \
    do {                                                                                   \
        if (!(condition)) {                                                                \
            fprintf(stderr, "%s:%d: %s; last error: %s\n", __FILE__, __LINE__, #condition, \
                    peerlane_error());                                                     \
            exit(1);                                                                       \
        }                                                                                  \
    } while (0)
#define OK(call) CHECK((call) == PEERLANE_OK)
#define REFUSED(call, status, words) CHECK((call) == (status) && strstr(peerlane_error(), words))

static inline uint32_t word_at(const uint8_t *bytes)
{
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}
