/* The loop, as a kernel that stays. All of its threads move each frame and run the user's kernel. */
#include <control.cu>

namespace pl_loop {

/* A barrier for all blocks, which a cooperative launch has made sure are resident together. */
PL_INLINE void meet(loop_state *page, uint &due)
{
    __syncthreads();
    if (PL_ONE_BLOCK)
        return;
    if (threadIdx.x == 0) {
        due += gridDim.x;
        __threadfence();
        atomicAdd(&page->arrivals, 1);
        while (int(*(volatile uint *)&page->arrivals - due) < 0) {}
        __threadfence();
    }
    __syncthreads();
}

PL_INLINE void verify(const settings &given, mailbox &post, const uint4 *input)
{
    constexpr uint words = PL_INPUT_BYTES / 4;
    const uint *file = given.reference_frames ? given.reference + post.sequence % given.reference_frames * words : 0;
    pl_for_pieces<PL_INPUT_BYTES>([&](uint at) {
        uint found[] = { input[at].x, input[at].y, input[at].z, input[at].w };
        for (uint lane = 0, word = 4 * at; lane < 4; lane++, word++)
            if (word < words && found[lane] != (file ? file[word] : uint(post.sequence) * words + word))
                atomicMin(&post.wrong, word);
        /* A file may repeat itself, and an old frame must not pass for a new one. */
        if (file)
            post.input_slot[at] = { wiped, wiped, wiped, wiped };
    });
}

/* As `digest` in ring/src/cursor.rs. */
PL_INLINE uint mixed(uint word, uint index, uint sequence)
{
    uint bits = (word + index * 0x9e3779b9 + sequence * 0x7f4a7c15) * 0x85ebca6b;
    bits = (bits ^ bits >> 15) * 0xc2b2ae35;
    return bits ^ bits >> 13;
}

/* Leaves zeroes, so that what the kernel does not write next time is not this frame's. */
PL_INLINE void send(mailbox &post, uint4 *output, uint4 *input)
{
    uint digest = 0;
    const uint4 *next = looks_ahead ? post.next_input_slot : nullptr;
    pl_for_pieces<(PL_INPUT_BYTES > PL_OUTPUT_BYTES && looks_ahead ? PL_INPUT_BYTES : PL_OUTPUT_BYTES)>([&](uint at) {
        if (next && at < (PL_INPUT_BYTES + 15) / 16)
            input[at] = load(next + at);
        if (at >= (PL_OUTPUT_BYTES + 15) / 16)
            return;
        uint4 piece = post.output_slot[at] = output[at];
        output[at] = {};
        uint made[] = { piece.x, piece.y, piece.z, piece.w };
        for (uint lane = 0, word = 4 * at; lane < 4 && PL_VERIFIES; lane++, word++)
            digest += word < PL_OUTPUT_BYTES / 4 ? mixed(made[lane], word, post.sequence) : 0;
    });
    if (digest)
        atomicAdd(&post.digest, digest);
}

PL_ENTRY __launch_bounds__(PL_GROUP_SIZE) void pl_resident(const __grid_constant__ settings given)
{
    __shared__ mailbox near_post;
    uint4 *input = given.input, *output = given.output;
    mailbox &post = PL_ONE_BLOCK ? near_post : given.page->post;
    bool is_control_thread = blockIdx.x == 0 && threadIdx.x == 0;
    control_thread control = { .given = given, .renewed = nanoseconds(), .end = given.wanted ? ending::none : ending::finished };
    /* A frame is judged while it is on its way, unless it is large and may be passed over. */
    bool judges_first = !PL_ONE_BLOCK && given.policy == overrun::skip;

    for (uint due = 0;;) {
        if (is_control_thread) {
            control.address(post);
            order what = control.wait();
            control.arrived = nanoseconds();
            bool is_fetched = looks_ahead && control.is_fetched;
            post.what = what = (judges_first || is_fetched) && what == order::run ? control.judge(post) : what;
            post.fetches = what == order::run && !is_fetched;
        }
        meet(given.page, due);

        const uint4 *slot = post.input_slot;
        if (post.fetches)
            pl_for_pieces<PL_INPUT_BYTES>([&](uint at) {
                uint4 piece = load(slot + at);
                if (at == 0 && !judges_first)
                    post.what = control.judge(post);
                input[at] = piece;
            });
        meet(given.page, due);

        order what = post.what;
        if (what == order::run) {
            if (PL_VERIFIES) {
                verify(given, post, input);
                meet(given.page, due);
            }
            if (post.wrong == nothing_wrong) {
                if (is_control_thread)
                    control.look_ahead(post);
                pl_run(input, output, given.parameters, given.state, post.sequence, &post.error);
                meet(given.page, due);
                send(post, output, input);
            }
        } else if (what == order::take_parameters) {
            pl_for_pieces<PL_PARAMETER_BYTES>([&](uint at) { given.parameters[at] = load(given.staged + at); });
        } else if (what == order::end) {
            break;
        }
        meet(given.page, due);

        if (is_control_thread && what == order::take_parameters) {
            fence();
            store(given.control + PL_PARAMETERS, 0u);
        } else if (is_control_thread) {
            control.settle(post);
        }
    }
    if (is_control_thread) {
        control.report();
        fence();
        store(given.control + PL_ENDING, uint(control.end));
    }
}

}
