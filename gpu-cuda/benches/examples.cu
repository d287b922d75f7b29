/* The example chains' work with NVIDIA's libraries, for scripts/upkeep/bench-examples: -DVISION
 * with NPP, or else the spectrum with cuFFT. Each frame is copied in, computed on and copied out
 * on one of three streams. It saves one result, and prints frames a second.
 *
 * usage: examples FRAMES INPUT OUTPUT
 */
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#define CHECK(call) \
    if (int status = (call)) \
        fprintf(stderr, "%s gave %d\n", #call, status), exit(1)

template <typename T> static T *zeroes(size_t count)
{
    T *memory;
    CHECK(cudaMalloc(&memory, count * sizeof(T)));
    CHECK(cudaMemset(memory, 0, count * sizeof(T)));
    return memory;
}

#ifdef VISION
#include <nppi.h>

/* A positive status is only a warning. */
#define NPP(call) CHECK(std::min<int>(call, 0))

constexpr int WIDTH = 1920, HEIGHT = 1080, IN_BYTES = WIDTH * HEIGHT, OUT_BYTES = 256 + IN_BYTES;

__device__ Npp8u correct(int raw, int dark, int flat)
{
    return min(max(__float2int_rn((raw - dark) * (flat > dark ? 255.0f / (flat - dark) : 1)), 0), 255);
}

/* One pass, where NPP's arithmetic would take several. */
__global__ void flat_field(const uchar4 *in, const uchar4 *darks, const uchar4 *flats, uchar4 *out)
{
    const int at = blockIdx.x * blockDim.x + threadIdx.x;
    const uchar4 a = in[at], b = darks[at], c = flats[at];
    out[at] = make_uchar4(correct(a.x, b.x, c.x), correct(a.y, b.y, c.y), correct(a.z, b.z, c.z), correct(a.w, b.w, c.w));
}

/* A warp for each row. The host is left to divide the sums. */
__global__ void moments(const unsigned *mask, unsigned long long *sums)
{
    const unsigned y = blockIdx.x * blockDim.y + threadIdx.y;
    unsigned x = 0, area = 0;
    for (unsigned at = threadIdx.x; at < WIDTH / 4; at += 32) {
        const unsigned bits = mask[y * (WIDTH / 4) + at] & 0x01010101;
        area += __popc(bits);
        x += 4 * at * __popc(bits) + (bits * 0x00010203 >> 24);
    }
    for (int apart = 16; apart; apart /= 2)
        x += __shfl_down_sync(~0u, x, apart), area += __shfl_down_sync(~0u, area, apart);
    if (threadIdx.x == 0)
        atomicAdd(sums, x), atomicAdd(sums + 1, y * area), atomicAdd(sums + 2, area);
}

struct work {
    uchar4 *dark = zeroes<uchar4>(IN_BYTES / 4), *flat = zeroes<uchar4>(IN_BYTES / 4);
    Npp8u *even = zeroes<Npp8u>(IN_BYTES), *rgb = zeroes<Npp8u>(3 * IN_BYTES), *grey = zeroes<Npp8u>(IN_BYTES);
    NppStreamContext npp = {};

    explicit work(cudaStream_t stream)
    {
        cudaDeviceProp gpu;
        CHECK(cudaGetDeviceProperties(&gpu, 0));
        npp = { stream, 0, gpu.multiProcessorCount, gpu.maxThreadsPerMultiProcessor, gpu.maxThreadsPerBlock,
                gpu.sharedMemPerBlock, gpu.major, gpu.minor, cudaStreamNonBlocking };
    }

    void run(Npp8u *in, Npp8u *out, cudaStream_t stream)
    {
        const NppiSize size = { WIDTH, HEIGHT };
        flat_field<<<IN_BYTES / 1024, 256, 0, stream>>>((uchar4 *)in, dark, flat, (uchar4 *)even);
        NPP(nppiCFAToRGB_8u_C1C3R_Ctx(even, WIDTH, size, { 0, 0, WIDTH, HEIGHT }, rgb, 3 * WIDTH, NPPI_BAYER_RGGB,
                                      NPPI_INTER_UNDEFINED, npp));
        NPP(nppiRGBToGray_8u_C3C1R_Ctx(rgb, 3 * WIDTH, grey, WIDTH, size, npp));
        NPP(nppiFilterGaussBorder_8u_C1R_Ctx(grey, WIDTH, size, { 0, 0 }, even, WIDTH, size, NPP_MASK_SIZE_5_X_5,
                                             NPP_BORDER_REPLICATE, npp));
        NPP(nppiCompareC_8u_C1R_Ctx(even, WIDTH, 128, out + 256, WIDTH, size, NPP_CMP_GREATER_EQ, npp));
        CHECK(cudaMemsetAsync(out, 0, 24, stream));
        moments<<<HEIGHT / 4, dim3(32, 4), 0, stream>>>((unsigned *)(out + 256), (unsigned long long *)out);
    }
};

#else
#include <cufft.h>

constexpr int POINTS = 1024, BINS = POINTS / 2 + 1, BLOCKS = 256, ROWS = 2 * BLOCKS;
constexpr int IN_BYTES = ROWS * POINTS * 2, OUT_BYTES = ROWS * BINS * 4;

__global__ void hann(const short2 *in, float *rows)
{
    const int at = blockIdx.x * POINTS + threadIdx.x;
    const float weight = (1 - cospif(threadIdx.x * (2.0f / POINTS))) / (32768.0f * POINTS);
    rows[at + blockIdx.x * POINTS] = weight * in[at].x;
    rows[at + blockIdx.x * POINTS + POINTS] = weight * in[at].y;
}

__global__ void magnitude(const float2 *bins, float *out)
{
    const int at = blockIdx.x * blockDim.x + threadIdx.x;
    out[at] = sqrtf(bins[at].x * bins[at].x + bins[at].y * bins[at].y) * (at % BINS % (BINS - 1) ? 2 : 1);
}

struct work {
    float *rows = zeroes<float>(ROWS * POINTS);
    float2 *bins = zeroes<float2>(ROWS * BINS);
    cufftHandle plan;

    explicit work(cudaStream_t stream)
    {
        CHECK(cufftPlan1d(&plan, POINTS, CUFFT_R2C, ROWS));
        CHECK(cufftSetStream(plan, stream));
    }

    void run(unsigned char *in, unsigned char *out, cudaStream_t stream)
    {
        hann<<<BLOCKS, POINTS, 0, stream>>>((short2 *)in, rows);
        CHECK(cufftExecR2C(plan, rows, bins));
        magnitude<<<BINS, ROWS, 0, stream>>>(bins, (float *)out);
    }
};
#endif

struct lane {
    cudaStream_t stream;
    unsigned char *from, *in = zeroes<unsigned char>(IN_BYTES), *out = zeroes<unsigned char>(OUT_BYTES), *to;
    work *steps;
};

int main(int count, char **words)
{
    CHECK(count != 4);
    FILE *input = fopen(words[2], "rb"), *output = fopen(words[3], "wb");
    CHECK(!input || !output);
    lane lanes[3];
    for (lane &it : lanes) {
        CHECK(cudaStreamCreateWithFlags(&it.stream, cudaStreamNonBlocking));
        CHECK(cudaMallocHost(&it.from, IN_BYTES));
        CHECK(cudaMallocHost(&it.to, OUT_BYTES));
        CHECK(fread(it.from, IN_BYTES, 1, input) != 1);
        it.steps = new work(it.stream);
    }
    CHECK(cudaDeviceSynchronize());

    auto rate = [&](int frames) {
        const auto began = std::chrono::steady_clock::now();
        for (int frame = 0; frame < frames; frame++) {
            lane &it = lanes[frame % 3];
            CHECK(cudaMemcpyAsync(it.in, it.from, IN_BYTES, cudaMemcpyHostToDevice, it.stream));
            it.steps->run(it.in, it.out, it.stream);
            CHECK(cudaMemcpyAsync(it.to, it.out, OUT_BYTES, cudaMemcpyDeviceToHost, it.stream));
        }
        CHECK(cudaDeviceSynchronize());
        CHECK(cudaGetLastError());
        return frames / std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
    };
    /* The libraries load their code at the first call. */
    rate(30);
    printf("%f\n", rate(atoi(words[1])));
    CHECK(fwrite(lanes[0].to, OUT_BYTES, 1, output) != 1 || fclose(output));
}
