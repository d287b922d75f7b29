/* What plain CUDA does with frames of a size, for scripts/upkeep/bench-cuda. It prints GB/s.
 *
 * usage: baselines upload|duplex|moves|read|check|write|streams|batches|paced BYTES FRAMES FILE
 */
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

static void check(bool is_good)
{
    if (!is_good) {
        fprintf(stderr, "baselines: %s\n", cudaGetErrorString(cudaGetLastError()));
        exit(1);
    }
}

/* The default blur of kernels/filter.cl, on two channels at a time. Each row of blocks has a frame. */
__global__ void blur(const unsigned *in, unsigned *out, int pixels)
{
    const int width = 1920, at = blockIdx.x * blockDim.x + threadIdx.x, x = at % width;
    if (at >= pixels)
        return;
    in += size_t(blockIdx.y) * pixels, out += size_t(blockIdx.y) * pixels;
    int rows[] = { at >= width ? at - width : at, at, pixels - at > width ? at + width : at };
    unsigned even = 0x80008, odd = 0x80008;
    for (int row = 0; row < 3; row++) {
        int middle = rows[row];
        int taps[] = { middle - (x > 0), middle, middle + (x + 1 < width && middle + 1 < pixels) };
        for (int column = 0; column < 3; column++) {
            unsigned pixel = in[taps[column]], shift = (row == 1) + (column == 1);
            even += (pixel & 0xff00ff) << shift;
            odd += (pixel >> 8 & 0xff00ff) << shift;
        }
    }
    out[at] = (even >> 4 & 0xff00ff) | (odd >> 4 & 0xff00ff) << 8;
}

/* Both ways at once, by loads and stores, as a resident kernel must. */
__global__ void move(const uint4 *from, uint4 *input, const uint4 *output, uint4 *to, size_t pieces)
{
    for (size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < pieces; at += gridDim.x * blockDim.x) {
        input[at] = from[at];
        to[at] = output[at];
    }
}

struct buffers {
    unsigned *from, *input, *output, *to;
    cudaStream_t stream;

    explicit buffers(size_t bytes)
    {
        check(!cudaMallocHost(&from, bytes) && !cudaMallocHost(&to, bytes));
        check(!cudaMalloc(&input, bytes) && !cudaMalloc(&output, bytes));
        check(!cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    }
};

int main(int count, char **words)
{
    check(count == 5);
    const std::string what = words[1];
    const size_t bytes = atoll(words[2]), all = bytes * atoll(words[3]);
    const size_t large = 64 << 20, piece = 1 << 20;
    const bool blurs = what == "streams" || what == "batches" || what == "paced";
    const unsigned batch = what == "batches" ? std::clamp<size_t>(large / 4 / bytes, 1, 32) : 1;
    const size_t each = blurs ? batch * bytes : large;
    buffers sets[] = { buffers(each), buffers(each), buffers(each) };
    const auto began = std::chrono::steady_clock::now();
    size_t done = 0;

    if (blurs) {
        /* Each frame, or each batch, is copied in, blurred and copied out on one of three streams. */
        for (size_t turn = 0; done < all; turn++, done += each) {
            buffers &it = sets[turn % 3];
            cudaMemcpyAsync(it.input, it.from, each, cudaMemcpyHostToDevice, it.stream);
            blur<<<dim3((bytes + 1023) / 1024, batch), 256, 0, it.stream>>>(it.input, it.output, bytes / 4);
            cudaMemcpyAsync(it.to, it.output, each, cudaMemcpyDeviceToHost, it.stream);
            if (what == "paced") {
                cudaStreamSynchronize(it.stream);
                std::this_thread::sleep_until(began + (turn + 1) * std::chrono::microseconds(1000000 / 30));
            }
        }
    } else if (what == "moves") {
        for (buffers &it = sets[0]; done < all; done += large)
            move<<<64, 256>>>((uint4 *)it.from, (uint4 *)it.input, (uint4 *)it.output, (uint4 *)it.to, large / 16);
    } else if (what == "write") {
        for (const int file = open(words[4], O_WRONLY | O_CREAT, 0600); done < all; done += large)
            check(write(file, sets[0].to, large) == large);
    } else if (what != "read" && what != "check") {
        /* The link alone, one way or both at once. */
        for (; done < all; done += large) {
            cudaMemcpyAsync(sets[0].input, sets[0].from, large, cudaMemcpyHostToDevice, sets[0].stream);
            if (what == "duplex")
                cudaMemcpyAsync(sets[1].to, sets[1].output, large, cudaMemcpyDeviceToHost, sets[1].stream);
        }
    } else {
        /* Each core reads pieces of the file into pinned memory of its own, and sends them on. Or it
         * writes a counter there, fetches that back and checks it.
         */
        const int file = open(words[4], O_RDONLY), cores = std::min(std::thread::hardware_concurrency(), 16u);
        const size_t size = lseek(file, 0, SEEK_END) / piece * piece, depth = large / piece / 16;
        std::vector<std::thread> threads;
        for (int core = 0; core < cores; core++)
            threads.emplace_back([&, core] {
                std::vector<cudaEvent_t> sent(depth);
                const bool checks = what == "check";
                for (auto &event : sent)
                    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
                for (size_t at = core * piece, turn = 0; at < all; at += cores * piece, turn = (turn + 1) % depth) {
                    size_t word = (core * depth + turn) * piece / 4;
                    cudaEventSynchronize(sent[turn]);
                    unsigned *from = sets[0].from + word, *to = sets[0].to + word, wrong = 0;
                    if (checks) {
                        const unsigned first = at / 4, last = first - depth * cores * piece / 4;
                        for (unsigned n = 0; n < piece / 4; n++)
                            from[n] = first + n, wrong |= to[n] ^ (last + n);
                        check(!wrong || at < depth * cores * piece);
                    } else {
                        check(pread(file, from, piece, at % size) == piece);
                    }
                    cudaMemcpyAsync(sets[0].input + word, from, piece, cudaMemcpyHostToDevice, cudaStreamPerThread);
                    if (checks)
                        cudaMemcpyAsync(to, sets[0].input + word, piece, cudaMemcpyDeviceToHost, cudaStreamPerThread);
                    cudaEventRecord(sent[turn], cudaStreamPerThread);
                }
            });
        for (auto &thread : threads)
            thread.join();
        done = all;
    }
    check(!cudaDeviceSynchronize() && !cudaPeekAtLastError());
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - began;
    printf("%f\n", done / seconds.count() / 1e9);
}
