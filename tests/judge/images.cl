/* Images of all four orders. D is their dimensions, and T, READ and WRITE go with their type. */
#define GLUE(a, b) a##b
#define JOIN(a, b) GLUE(a, b)
#define IMAGE JOIN(JOIN(image, D), d_t)
#define PIXEL JOIN(T, 4)
#if D == 1
#define CUT(it) (it).x
#elif D == 2
#define CUT(it) (it).xy
#else
#define CUT(it) (it)
#endif

/* PoCL's stand-in for an image of two channels has an alpha of its own. */
#define TWO(it) (PIXEL)((it).xyz, 0)

kernel void reads(IMAGE r, IMAGE rg, IMAGE rgba, IMAGE bgra, sampler_t sampler, global const float4 *places,
        global PIXEL *out)
{
    size_t i = get_global_id(0);
    out[4 * i] = READ(r, sampler, CUT(places[i]));
    out[4 * i + 1] = TWO(READ(rg, sampler, CUT(places[i])));
    out[4 * i + 2] = READ(rgba, sampler, CUT(places[i]));
    out[4 * i + 3] = READ(bgra, sampler, CUT(places[i]));
}

/* With whole coordinates, with no sampler, and the sizes. */
kernel void fetches(IMAGE r, IMAGE rgba, sampler_t sampler, global const float4 *places, global PIXEL *out)
{
    size_t i = get_global_id(0);
    int4 at = convert_int4(places[i]);
    out[3 * i] = READ(rgba, sampler, CUT(at));
    out[3 * i + 1] = READ(r, CUT(clamp(at, 0, 2)));
    out[3 * i + 2] = get_image_width(r);
#if D > 1
    out[3 * i + 2].yz = (JOIN(T, 2))(get_image_height(r), get_image_dim(r).y);
#endif
#if D > 2
    out[3 * i + 2].w = get_image_depth(r);
#endif
}

#if D < 3
kernel void writes(write_only IMAGE r, write_only IMAGE rg, write_only IMAGE rgba, write_only IMAGE bgra,
        global const PIXEL *pixels)
{
    int width = get_image_width(r), i = get_global_id(0);
    int2 at = (int2)(i % width, i / width);
    WRITE(r, CUT(at), pixels[i]);
    WRITE(rg, CUT(at), pixels[i]);
    WRITE(rgba, CUT(at), pixels[i]);
    WRITE(bgra, CUT(at), pixels[i]);
}
#endif
