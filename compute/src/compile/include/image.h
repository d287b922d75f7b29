/* Images and samplers, by section 8 of the OpenCL 1.2 specification.
 *
 * Texture units would need padded rows, which a frame lacks, and they filter with 8-bit weights.
 * So an image is plain memory: its address, with an index into PL_IMAGES in the top bits. A sampler is
 * its flags. Both are known when a step is compiled, so only the code for them remains.
 */

typedef struct {
    int4 size;
    int order, type;
} pl_image_format;

static constant pl_image_format pl_images[] = { PL_IMAGES };

#define PL_IMAGE(T, address, index) __builtin_astype((ulong)(address) << 8 >> 8 | (ulong)(index) << 56, T)
#define PL_FORMAT(image) pl_images[(image) >> 56]

/* clang calls this for each sampler that it makes. */
__attribute__((always_inline)) constant void *__translate_sampler_initializer(int flags) { return (constant void *)(ulong)flags; }

PL_INLINE int pl_channels(ulong image) { return PL_FORMAT(image).order == CLK_R ? 1 : PL_FORMAT(image).order == CLK_RG ? 2 : 4; }

/* Where a channel of a pixel lies, in channels. */
PL_INLINE size_t pl_index(ulong image, int4 at, int channel)
{
    int4 size = PL_FORMAT(image).size;
    int place = PL_FORMAT(image).order == CLK_BGRA && channel % 2 == 0 ? 2 - channel : channel;
    return (uint)(((at.z * size.y + at.y) * size.x + at.x) * pl_channels(image) + place);
}

PL_INLINE bool pl_is_inside(ulong image, int4 at) { return all(as_uint4(at).xyz < as_uint4(PL_FORMAT(image).size).xyz); }

#define PL_EACH_TYPE(INTEGER, NORMALIZED) \
    INTEGER(SIGNED_INT8, char) INTEGER(SIGNED_INT16, short) INTEGER(SIGNED_INT32, int) \
    INTEGER(UNSIGNED_INT8, uchar) INTEGER(UNSIGNED_INT16, ushort) INTEGER(UNSIGNED_INT32, uint) \
    NORMALIZED(SNORM_INT8, char, 127) NORMALIZED(SNORM_INT16, short, 32767) \
    NORMALIZED(UNORM_INT8, uchar, 255) NORMALIZED(UNORM_INT16, ushort, 65535)
#define PL_CHANNEL(T) ((global T *)(image << 8 >> 8) + index)

/* The bits of an integer or of a float, as the type has it. */
PL_INLINE int pl_load(ulong image, size_t index)
{
#define PL_LOAD_INTEGER(TYPE, T) case CLK_##TYPE: return *PL_CHANNEL(T);
#define PL_LOAD_NORMALIZED(TYPE, T, MOST) \
    case CLK_##TYPE: return as_int(fmax(*PL_CHANNEL(T) / (float)MOST, -1.0f));
    switch (PL_FORMAT(image).type) {
    PL_EACH_TYPE(PL_LOAD_INTEGER, PL_LOAD_NORMALIZED)
    case CLK_HALF_FLOAT: return as_int(vload_half(0, PL_CHANNEL(half)));
    default: return *PL_CHANNEL(int);
    }
}

PL_INLINE void pl_store(ulong image, size_t index, long integer, float real)
{
#define PL_STORE_INTEGER(TYPE, T) case CLK_##TYPE: *PL_CHANNEL(T) = convert_##T##_sat(integer); break;
#define PL_STORE_NORMALIZED(TYPE, T, MOST) case CLK_##TYPE: *PL_CHANNEL(T) = convert_##T##_sat_rte(real * MOST); break;
    switch (PL_FORMAT(image).type) {
    PL_EACH_TYPE(PL_STORE_INTEGER, PL_STORE_NORMALIZED)
    case CLK_HALF_FLOAT: vstore_half_rte(real, 0, PL_CHANNEL(half)); break;
    default: *PL_CHANNEL(float) = real;
    }
}

/* `one` is the alpha of an image that has none. With no address mode, the edge repeats. */
PL_INLINE int4 pl_pixel(ulong image, uint sampler, int4 at, int one)
{
    int4 inside = clamp(at, (int4)0, PL_FORMAT(image).size - 1), pixel = (int4)(0, 0, 0, one);
    bool is_border = (sampler & 0xe) == CLK_ADDRESS_CLAMP && !pl_is_inside(image, at);
#pragma unroll
    for (int channel = 0; channel < 4; channel++)
        if (channel < pl_channels(image)) {
            int found = pl_load(image, pl_index(image, inside, channel));
            pixel[channel] = is_border ? 0 : found;
        }
    return pixel;
}

PL_INLINE int4 pl_sample(ulong image, uint sampler, int4 at, int dimensions, int one) { return pl_pixel(image, sampler, at, one); }

PL_INLINE int4 pl_sample(ulong image, uint sampler, float4 at, int dimensions, int one)
{
    int4 size = PL_FORMAT(image).size, low = 0, high = 0;
    bool is_linear = sampler & CLK_FILTER_LINEAR, repeats = (sampler & 0xe) == CLK_ADDRESS_REPEAT;
    float4 share = 0;
#pragma unroll
    for (int d = 0; d < dimensions; d++) {
        float s = at[d];
        if (repeats)
            s -= floor(s);
        else if ((sampler & 0xe) == CLK_ADDRESS_MIRRORED_REPEAT)
            s = fabs(s - 2 * rint(0.5f * s));
        if (sampler & CLK_NORMALIZED_COORDS_TRUE)
            s *= size[d];
        s = fmin(fmax(is_linear ? s - 0.5f : s, -2.0f), (float)size[d]);
        low[d] = floor(s);
        high[d] = low[d] + 1;
        share[d] = s - floor(s);
        if (repeats) {
            low[d] += low[d] < 0 ? size[d] : low[d] >= size[d] ? -size[d] : 0;
            high[d] -= high[d] >= size[d] ? size[d] : 0;
        }
    }
    if (!is_linear)
        return pl_pixel(image, sampler, low, one);

    float4 sum = 0;
#pragma unroll
    for (int corner = 0; corner < 1 << dimensions; corner++) {
        int4 is_high = (corner & (int4)(1, 2, 4, 8)) != 0;
        float4 weights = select(1 - share, share, is_high);
        float4 pixel = as_float4(pl_pixel(image, sampler, select(low, high, is_high), one));
        sum += weights.x * weights.y * weights.z * pixel;
    }
    return as_int4(sum);
}

PL_INLINE void pl_write(ulong image, int4 at, long4 integers, float4 reals)
{
#pragma unroll
    for (int channel = 0; channel < 4; channel++)
        if (channel < pl_channels(image) && pl_is_inside(image, at))
            pl_store(image, pl_index(image, at, channel), integers[channel], reals[channel]);
}

#define PL_WIDEN(T) \
    PL_INLINE T##4 pl_widen(T at) { return (T##4)(at, 0, 0, 0); } \
    PL_INLINE T##4 pl_widen(T##2 at) { return (T##4)(at, 0, 0); } \
    PL_INLINE T##4 pl_widen(T##4 at) { return (T##4)(at.xyz, 0); }
PL_WIDEN(int) PL_WIDEN(float)

#define PL_BITS(it) __builtin_astype(it, ulong)

#define PL_READ(suffix, T, ONE, D, N) \
    PL_BUILT_IN T##4 read_image##suffix(image##D##d_t image, sampler_t sampler, int##N at) \
    { return as_##T##4(pl_sample(PL_BITS(image), PL_BITS(sampler), pl_widen(at), D, ONE)); } \
    PL_BUILT_IN T##4 read_image##suffix(image##D##d_t image, sampler_t sampler, float##N at) \
    { return as_##T##4(pl_sample(PL_BITS(image), PL_BITS(sampler), pl_widen(at), D, ONE)); } \
    PL_BUILT_IN T##4 read_image##suffix(image##D##d_t image, int##N at) \
    { return as_##T##4(pl_pixel(PL_BITS(image), 0, pl_widen(at), ONE)); }
#define PL_READS(D, N) PL_READ(f, float, as_int(1.0f), D, N) PL_READ(i, int, 1, D, N) PL_READ(ui, uint, 1, D, N)
PL_READS(1, ) PL_READS(2, 2) PL_READS(3, 4)

#define PL_WRITE(suffix, T, D, N) \
    PL_BUILT_IN void write_image##suffix(write_only image##D##d_t image, int##N at, T##4 pixel) \
    { pl_write(PL_BITS(image), pl_widen(at), convert_long4(pixel), convert_float4(pixel)); }
#define PL_WRITES(D, N) PL_WRITE(f, float, D, N) PL_WRITE(i, int, D, N) PL_WRITE(ui, uint, D, N)
PL_WRITES(1, ) PL_WRITES(2, 2)

#define PL_QUERY(T, name, IMAGE, field) PL_BUILT_IN T get_image_##name(IMAGE image) { return PL_FORMAT(PL_BITS(image)).field; }
#define PL_QUERIES_1(IMAGE) \
    PL_QUERY(int, width, IMAGE, size.x) PL_QUERY(int, channel_order, IMAGE, order) PL_QUERY(int, channel_data_type, IMAGE, type)
#define PL_QUERIES_2(IMAGE) PL_QUERIES_1(IMAGE) PL_QUERY(int, height, IMAGE, size.y) PL_QUERY(int2, dim, IMAGE, size.xy)
PL_QUERIES_1(image1d_t) PL_QUERIES_1(write_only image1d_t) PL_QUERIES_2(image2d_t) PL_QUERIES_2(write_only image2d_t)
PL_QUERIES_1(image3d_t) PL_QUERY(int, height, image3d_t, size.y) PL_QUERY(int, depth, image3d_t, size.z)
PL_QUERY(int4, dim, image3d_t, size * (int4)(1, 1, 1, 0))
