/* A 3 x 3 convolution of an image with four 8-bit channels, such as RGBA.
 * By default it is a Gaussian blur of an image that is 1920 pixels wide.
 */
#include <peerlane_kernel.h>

typedef struct {
    /* In pixels. The last row may be short. */
    uint width;
    /* Row by row, each from -32768 to 32767. */
    int weights[9];
    /* The sum is divided by two to this power, at most 31, and rounded. */
    uint shift;
} filter_parameters;

PEERLANE_LAUNCH(.input_bytes_per_item = 4);
PEERLANE_PARAMETERS(filter_parameters, .width = 1920, .weights = { 1, 2, 1, 2, 4, 2, 1, 2, 1 }, .shift = 4);

enum { FAULT_NO_WIDTH = 1, FAULT_OUT_OF_RANGE = 2 };

kernel void filter(global const uint *in, global uint *out, global const filter_parameters *parameters,
                   global void *state, global const peerlane_frame *frame)
{
    uint pixels = frame->input_bytes / 4, at = get_global_id(0), width = parameters->width;

    if (at == 0) {
        bool fits = parameters->shift < 32;
        for (int tap = 0; tap < 9; tap++)
            fits &= parameters->weights[tap] == (short)parameters->weights[tap];
        if (!fits)
            peerlane_fault(frame, FAULT_OUT_OF_RANGE);
    }
    /* Bytes that make no whole pixel pass through. */
    if (at == pixels) {
        for (uint byte = 4 * pixels; byte < frame->input_bytes; byte++)
            ((global uchar *)out)[byte] = ((global const uchar *)in)[byte];
        return;
    }
    if (width == 0) {
        peerlane_fault(frame, FAULT_NO_WIDTH);
        return;
    }

    /* Beyond an edge, the edge repeats. */
    uint x = at % width;
    uint rows[3] = { at >= width ? at - width : at, at, pixels - at > width ? at + width : at };
    int sums[4] = { 0 };
    for (int row = 0; row < 3; row++) {
        uint middle = rows[row];
        uint taps[3] = { middle - (x > 0), middle, middle + (x + 1 < width && middle + 1 < pixels) };
        for (int column = 0; column < 3; column++) {
            uint pixel = in[taps[column]];
            for (int channel = 0; channel < 4; channel++)
                sums[channel] += mul24(parameters->weights[3 * row + column], (int)(pixel >> 8 * channel & 255));
        }
    }

    uint shift = parameters->shift, result = 0;
    for (int channel = 0; channel < 4; channel++)
        result |= (uint)clamp((sums[channel] + (int)(1u << shift >> 1)) >> shift, 0, 255) << 8 * channel;
    out[at] = result;
}
