/* A round trip as one would write it in plain CUDA. plain.rs has the other side. */

struct job {
    volatile unsigned *sent, *input, *answered, *output;
    unsigned long long number;
};

__device__ void answer(const job &it, unsigned number)
{
    it.output[threadIdx.x] = it.input[threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence_system();
        *it.answered = number;
    }
}

/* As cuda::atomic would, whose header NVRTC does not bring. */
__device__ unsigned acquire(volatile unsigned *at)
{
    unsigned it;
    asm volatile("ld.acquire.sys.global.u32 %0, [%1];" : "=r"(it) : "l"(at) : "memory");
    return it;
}

extern "C" __global__ void launched(job it) { answer(it, it.number); }

/* Answers frames 1 to `number`, and gives up after some seconds without one. */
extern "C" __global__ void resident(job it)
{
    for (unsigned number = 1; number <= it.number; number++) {
        unsigned polls_left = 2000000;
        while (threadIdx.x == 0 && acquire(it.sent) != number && --polls_left) {}
        if (__syncthreads_or(polls_left == 0))
            return;
        answer(it, number);
    }
}
