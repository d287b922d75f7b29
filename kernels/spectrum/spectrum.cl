/* The kernel of spectrum.toml. A work-group takes one block of two channels, as the real and the
 * imaginary part of one signal, through a Stockham FFT of radix 4 in local memory.
 */

enum { POINTS = 1024, GROUP = POINTS / 4, BINS = POINTS / 2 + 1 };
enum { FAULT_SCALE = 1 };

static float2 times(float2 a, float2 b)
{
    return fma(a.xx, b, a.yy * (float2)(-b.y, b.x));
}

static void butterfly(float2 a, float2 b, float2 c, float2 d, local float2 *to, uint stride)
{
    float2 turned = (float2)(b.y - d.y, d.x - b.x);

    to[0] = (a + c) + (b + d);
    to[stride] = (a - c) + turned;
    to[2 * stride] = (a + c) - (b + d);
    to[3 * stride] = (a - c) - turned;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void spectrum(global const short2 *in, global float *out, float4 window, float full_scale,
              global const peerlane_frame *frame)
{
    /* The passes go to and fro between two arrays, so that each needs only one barrier. */
    local float2 points[2][POINTS], twiddles[GROUP];
    const uint item = get_local_id(0), pair = get_global_id(1), pairs = get_global_size(1), block = get_global_id(2);
    /* The window's mean is its first coefficient. */
    const float scale = full_scale / (32768.0f * POINTS * window.x);

    /* One sine and cosine serve the window and all passes, since an item's samples are a quarter turn apart. */
    float sine = sinpi(item * (2.0f / POINTS)), cosine = cospi(item * (2.0f / POINTS));
    float4 once = (float4)(cosine, -sine, -cosine, sine), twice = 2 * once * once - 1, thrice = once * (2 * twice - 1);
    float4 weights = scale * (window.x - window.y * once + window.z * twice - window.w * thrice);

    if (!all(isfinite(weights)))
        peerlane_fault(frame, FAULT_SCALE);
    twiddles[item] = (float2)(cosine, -sine);
    in += (block * POINTS + item) * pairs + pair;
    butterfly(weights.x * convert_float2(in[0]), weights.y * convert_float2(in[GROUP * pairs]),
              weights.z * convert_float2(in[2 * GROUP * pairs]), weights.w * convert_float2(in[3 * GROUP * pairs]),
              &points[0][4 * item], 1);
    barrier(CLK_LOCAL_MEM_FENCE);

    uint side = 0;
#pragma unroll
    for (uint done = 4; done < POINTS; done *= 4, side ^= 1) {
        local const float2 *from = &points[side][item];
        uint k = item % done;
        float2 w = twiddles[k * (GROUP / done)], w2 = times(w, w), w3 = times(w2, w);

        butterfly(from[0], times(from[GROUP], w), times(from[2 * GROUP], w2), times(from[3 * GROUP], w3),
                  &points[side ^ 1][4 * (item - k) + k], done);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    /* A real signal's spectrum is its own mirrored conjugate, which tells the two channels apart. */
    out += (block * pairs + pair) * 2 * BINS;
    for (uint bin = item; bin < BINS; bin += GROUP) {
        float2 z = points[side][bin], mirrored = points[side][(POINTS - bin) % POINTS] * (float2)(1, -1);
        /* The first and the last bin have no negative frequency to add. */
        float share = bin % (BINS - 1) ? 1 : 0.5f;

        out[bin] = share * fast_length(z + mirrored);
        out[BINS + bin] = share * fast_length(z - mirrored);
    }
}
