/* The kernels of vision.toml. All that lies between the raw frame and the mask stays in local memory. */

/* A work-item makes 4 x 2 pixels of the mask, and a work-group one tile. */
#define GROUP_WIDTH 16
#ifndef GROUP_HEIGHT
#define GROUP_HEIGHT 12
#endif
#define GROUP (GROUP_WIDTH * GROUP_HEIGHT)

/* The blur needs 2 pixels around the tile, and the debayer 1 more. A column is 4 pixels. */
enum {
    GREY_COLUMNS = GROUP_WIDTH + 1,
    GREY_ROWS = 2 * GROUP_HEIGHT + 4,
    RAW_COLUMNS = GREY_COLUMNS + 1,
    RAW_ROWS = GREY_ROWS + 2,
};

typedef struct {
    /* The first pixel's centre is at 0, 0. Both are 0 if the area is. */
    double x, y;
    ulong area;
} spot;

/* This comes before the debayer, which would spread a hot pixel over its neighbours. */
static float4 flat_field(uchar4 raw, uchar4 dark, uchar4 flat, float white)
{
    float4 black = convert_float4(dark), span = convert_float4(flat) - black;

    return (convert_float4(raw) - black) * (span > 0 ? white / span : 1);
}

/* Bilinear, for the middle 4 of 8 pixels, and mixed to one value each. */
static float4 debayer(float8 above, float8 row, float8 below, bool is_blue_row, float3 colour)
{
    float8 upright = (above + below) * 0.5f;
    float4 across = (row.s1234 + row.s3456) * 0.5f, diagonal = (upright.s1234 + upright.s3456) * 0.5f;
    int4 is_green = is_blue_row ? (int4)(-1, 0, -1, 0) : (int4)(0, -1, 0, -1);
    float4 green = is_green ? row.s2345 : (across + upright.s2345) * 0.5f;
    float4 of_this_row = is_green ? across : row.s2345, of_other_rows = is_green ? upright.s2345 : diagonal;

    colour = is_blue_row ? colour.zyx : colour;
    return colour.x * of_this_row + colour.y * green + colour.z * of_other_rows;
}

static float4 weigh(float3 blur, float4 a, float4 b, float4 c, float4 d, float4 e)
{
    return fma(blur.z, a + e, fma(blur.y, b + d, blur.x * c));
}

static float8 eight(local const float4 *at)
{
    return (float8)(at[0], at[1]);
}

/* Each of `tiles` gets the sum of x, the sum of y and the number of its pixels that are in the mask. */
kernel __attribute__((reqd_work_group_size(GROUP_WIDTH, GROUP_HEIGHT, 1)))
void segment(global const uchar4 *in, global const uchar4 *dark, global const uchar4 *flat, global uchar4 *mask,
             global uint4 *tiles, float white, float3 colour, float3 blur, float level)
{
    local float4 raw[RAW_ROWS][RAW_COLUMNS], grey[GREY_ROWS][GREY_COLUMNS];
    local uint sums[3];
    const int columns = get_global_size(0), rows = 2 * get_global_size(1);
    const int left = get_group_id(0) * GROUP_WIDTH, top = get_group_id(1) * 2 * GROUP_HEIGHT;
    const uint item = get_local_id(1) * GROUP_WIDTH + get_local_id(0);

    if (item < 3)
        sums[item] = 0;
    for (uint i = item; i < RAW_ROWS * RAW_COLUMNS; i += GROUP) {
        int x = left - 1 + i % RAW_COLUMNS, y = top - 3 + i / RAW_COLUMNS;
        /* The frame is mirrored about its outermost pixels, which keeps the colours in step. */
        uint at = min((int)abs(y), 2 * (rows - 1) - y) * columns + clamp(x, 0, columns - 1);
        float4 pixels = flat_field(in[at], dark[at], flat[at], white);

        raw[i / RAW_COLUMNS][i % RAW_COLUMNS] = x < 0 ? pixels.xwzy : x == columns ? pixels.zyxw : pixels;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint i = item; i < GREY_ROWS * GREY_COLUMNS; i += GROUP) {
        uint x = i % GREY_COLUMNS, y = i / GREY_COLUMNS;

        grey[y][x] = debayer(eight(&raw[y][x]), eight(&raw[y + 1][x]), eight(&raw[y + 2][x]), y % 2, colour);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float4 across[6];
    uint3 own = 0;
#pragma unroll
    for (uint i = 0; i < 6; i++) {
        float8 row = eight(&grey[2 * get_local_id(1) + i][get_local_id(0)]);

        across[i] = weigh(blur, row.s0123, row.s1234, row.s2345, row.s3456, row.s4567);
    }
#pragma unroll
    for (uint i = 0; i < 2; i++) {
        uint x = get_global_id(0), y = 2 * get_global_id(1) + i;
        /* All ones where it holds. */
        int4 is_in = weigh(blur, across[i], across[i + 1], across[i + 2], across[i + 3], across[i + 4]) >= level;
        uint area = -(is_in.x + is_in.y + is_in.z + is_in.w);

        mask[y * columns + x] = convert_uchar4(is_in & 255);
        own += (uint3)(4 * x * area - (is_in.y + 2 * is_in.z + 3 * is_in.w), y * area, area);
    }
    if (own.z) {
        atomic_add(&sums[0], own.x);
        atomic_add(&sums[1], own.y);
        atomic_add(&sums[2], own.z);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item == 0)
        tiles[get_group_id(1) * get_num_groups(0) + get_group_id(0)] = (uint4)(sums[0], sums[1], sums[2], 0);
}

/* One work-group. The sums are integers, so their order does not show in the result. */
kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void centroid(global const uint4 *tiles, uint count, global spot *out)
{
    local ulong3 sums[256];
    const uint item = get_local_id(0);
    ulong3 sum = 0;

    for (uint i = item; i < count; i += 256)
        sum += convert_ulong3(tiles[i].xyz);
    for (uint apart = 128; apart; apart /= 2) {
        if (item >= apart && item < 2 * apart)
            sums[item] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < apart)
            sum += sums[item + apart];
    }
    if (item == 0) {
        double area = max(sum.z, 1ul);

        *out = (spot){ sum.x / area, sum.y / area, sum.z };
    }
}
