/* Calls the user's steps. callers.rs defines the macros, and uses PL_PASS. */

/* This block's place among those that share some work, and their number. */
struct pl_team {
    uint block = PL_ONE_BLOCK ? 0 : blockIdx.x, blocks = PL_ONE_BLOCK ? 1 : gridDim.x;
};

/* Runs this block's share of the work-groups of the steps from `first` to before `end`. The block has
 * so many `threads`, and `meet` is a barrier for its team.
 */
template <int first, int end, uint threads, class Meet> PL_INLINE void pl_run(const pl_frame &frame, pl_team team, Meet meet)
{
    using step = pl_step<first>;
    if (PL_BEGUN && team.block == 0 && threadIdx.x == 0)
        *(volatile uint *)PL_BEGUN = first;
#pragma unroll 1
    for (uint group = team.block; group < step::groups; group += team.blocks) {
        if constexpr (step::counts_arrivals) {
            __syncthreads();
            if (threadIdx.x == 0)
                pl_arrivals = 0;
            __syncthreads();
        }
        if (step::size == threads || threadIdx.x < step::size)
            if (uint error = step::run(frame, step::groups == 1 ? 0 : group))
                *frame.error = error;
        if (step::groups == 1)
            break;
        /* The next group has the same local memory. */
        if (step::local_bytes)
            __syncthreads();
    }
    if constexpr (first + 1 < end) {
        meet();
        pl_run<first + 1, end, threads>(frame, team, meet);
    }
}

/* Calls `each` with this thread's share of the 16-byte pieces that cover `bytes`. */
template <uint bytes, class Each> PL_INLINE void pl_for_pieces(Each each, pl_team team = {})
{
    constexpr uint pieces = (bytes + 15) / 16;
#pragma unroll 1
    for (uint at = team.block * PL_GROUP_SIZE + threadIdx.x; at < pieces; at += team.blocks * PL_GROUP_SIZE) {
        each(at);
        if (pieces <= PL_GROUP_SIZE)
            break;
    }
}

/* Frames of a stream, in neighbouring slots of a ring. launches.rs has the other side. */
struct pl_batch {
    char *first_slot;
    ulong stride;
    void *parameters, *state;
    uint *errors;
    /* The frames to compute on, and a bit for each that is left out. */
    ulong first, end, skipped;
    struct {
        uint4 *in, *out;
        ulong sequence;
    } frames[PL_MOST_IN_A_BATCH];
};

/* In a launch that moves frames, each row of blocks has one. */
PL_INLINE uint4 *pl_slot(const pl_batch &batch) { return (uint4 *)(batch.first_slot + blockIdx.y * batch.stride); }

PL_ENTRY __launch_bounds__(PL_GROUP_SIZE) void pl_take_inputs(const __grid_constant__ pl_batch batch)
{
    pl_for_pieces<PL_INPUT_BYTES>([&](uint at) { batch.frames[blockIdx.y].in[at] = pl_slot(batch)[at]; });
}

PL_ENTRY __launch_bounds__(PL_GROUP_SIZE) void pl_show_inputs(const __grid_constant__ pl_batch batch)
{
    pl_for_pieces<PL_INPUT_BYTES>([&](uint at) { pl_slot(batch)[at] = batch.frames[blockIdx.y].in[at]; });
}

/* A launch of several steps has one block in each row. */
template <int first, int end, uint threads> PL_INLINE void pl_compute(const pl_batch &batch)
{
#pragma unroll 1
    for (uint at = batch.first + blockIdx.y; at < batch.end; at += gridDim.y) {
        auto &it = batch.frames[at];
        pl_frame frame = { it.in, it.out, batch.parameters, batch.state, it.sequence, batch.errors + at };
        if (!(batch.skipped >> at & 1))
            pl_run<first, end, threads>(frame, {}, [] { __syncthreads(); });
        __syncthreads();
    }
}

#define PL_PASS(FIRST, END, THREADS) \
    PL_ENTRY __launch_bounds__(THREADS) void pl_compute_##FIRST(const __grid_constant__ pl_batch batch) \
    { \
        pl_compute<FIRST, END, THREADS>(batch); \
    }

/* Leaves zeroes, so that what the kernel does not write next time is not this frame's. */
PL_ENTRY __launch_bounds__(PL_GROUP_SIZE) void pl_give_outputs(const __grid_constant__ pl_batch batch)
{
    uint4 *out = batch.frames[blockIdx.y].out;
    pl_for_pieces<PL_OUTPUT_BYTES>([&](uint at) {
        pl_slot(batch)[at] = out[at];
        out[at] = {};
    });
}
