/* The loop, as a kernel that stays. All of its threads move each frame and run the user's kernel. */
#include <control.cu>

namespace pl_loop {

/* So many threads fill the link both ways. With more, the writes hold the reads up. */
constexpr uint moving_threads = 16384;

/* A barrier for a team of blocks, which a cooperative launch has made sure are resident together. */
struct barrier {
    uint &arrivals;
    uint blocks, due;

    void meet()
    {
        __syncthreads();
        if (PL_ONE_BLOCK)
            return;
        if (threadIdx.x == 0) {
            due += blocks;
            __threadfence();
            atomicAdd(&arrivals, 1);
            while (int(*(volatile uint *)&arrivals - due) < 0) {}
            __threadfence();
        }
        __syncthreads();
    }
};

PL_INLINE void verify(const settings &given, mailbox &post, const step &now, const uint4 *input)
{
    constexpr uint words = PL_INPUT_BYTES / 4;
    const uint *file = given.reference_frames ? given.reference + now.output.sequence % given.reference_frames * words : 0;
    pl_for_pieces<PL_INPUT_BYTES>([&](uint at) {
        uint found[] = { input[at].x, input[at].y, input[at].z, input[at].w };
        for (uint lane = 0, word = 4 * at; lane < 4; lane++, word++)
            if (word < words && found[lane] != (file ? file[word] : uint(now.output.sequence) * words + word))
                atomicMin(&post.wrong, word);
        /* A file may repeat itself, and an old frame must not pass for a new one. */
        if (file)
            now.input_slot[at] = { wiped, wiped, wiped, wiped };
    });
}

/* As `digest` in ring/src/cursor.rs. */
PL_INLINE uint mixed(uint word, uint index, uint sequence)
{
    uint bits = (word + index * 0x9e3779b9 + sequence * 0x7f4a7c15) * 0x85ebca6b;
    bits = (bits ^ bits >> 15) * 0xc2b2ae35;
    return bits ^ bits >> 13;
}

/* Sends an output, and if it `may_fetch` fetches an input at the same time. Either slot may then be null.
 * Leaves zeroes, so that what the kernel does not write next time is not this frame's.
 */
template <bool may_fetch>
PL_INLINE void move(mailbox &post, uint4 *output, destination to, uint4 *input = 0, const uint4 *from = 0, pl_team team = {})
{
    uint digest = 0;
    pl_for_pieces<(may_fetch && PL_INPUT_BYTES > PL_OUTPUT_BYTES ? PL_INPUT_BYTES : PL_OUTPUT_BYTES)>([&](uint at) {
        if (from && at < (PL_INPUT_BYTES + 15) / 16)
            input[at] = load(from + at);
        if (may_fetch && (!to.slot || at >= (PL_OUTPUT_BYTES + 15) / 16))
            return;
        uint4 piece = to.slot[at] = output[at];
        output[at] = {};
        uint made[] = { piece.x, piece.y, piece.z, piece.w };
        for (uint lane = 0, word = 4 * at; lane < 4 && PL_VERIFIES; lane++, word++)
            digest += word < PL_OUTPUT_BYTES / 4 ? mixed(made[lane], word, to.sequence) : 0;
    }, team);
    if (digest)
        atomicAdd(&post.digest, digest);
}

/* The short way of a single block, where each branch shows in the round trip. It leaves the first order
 * that is not as foreseen to the caller, with any frame already fetched.
 */
PL_INLINE order take_foreseen_frames(const settings &given, mailbox &post, control_thread &control)
{
    for (bool is_control_thread = threadIdx.x == 0;;) {
        if (is_control_thread)
            control.foresee(post);
        __syncthreads();
        step now = post.now;
        order what = is_control_thread ? control.wait() : order::run;
        if (__syncthreads_or(what != order::run))
            return what;

        pl_for_pieces<PL_INPUT_BYTES>([&](uint at) {
            uint4 piece = load(now.input_slot + at);
            if (at == 0) {
                control.arrived = nanoseconds();
                control.label_output(now.output.sequence);
            }
            given.input[at] = piece;
        });
        if (__syncthreads_or(PL_VERIFIES | is_control_thread & !control.is_as_foreseen()))
            return order::run;

        pl_frame frame = { given.input, given.output, given.parameters, given.state, now.output.sequence, &post.error };
        pl_run<0, PL_STEPS, PL_GROUP_SIZE>(frame, {}, [] { __syncthreads(); });
        __syncthreads();
        uint error = post.error;
        move<false>(post, given.output, now.output);
        __syncthreads();
        if (is_control_thread) {
            control.sequence++, control.skipped_in_a_row = 0;
            control.settle(post, order::run, error);
        }
    }
}

PL_INLINE void exchange(uint4 *&one, uint4 *&other)
{
    uint4 *first = one;
    one = other, other = first;
}

PL_ENTRY __launch_bounds__(PL_GROUP_SIZE) void pl_resident(const __grid_constant__ settings given)
{
    __shared__ mailbox near_post;
    uint4 *input = given.input, *output = given.output, *spare_input = given.spare_input, *spare_output = given.spare_output;
    mailbox &post = PL_ONE_BLOCK ? near_post : given.page->post;
    barrier all = { given.page->arrivals, gridDim.x };
    /* The first blocks, which in a step that overlaps leave the computing to the rest. */
    barrier movers = { given.page->movers_arrivals, min(moving_threads / PL_GROUP_SIZE, gridDim.x / 2) };
    barrier others = { given.page->others_arrivals, gridDim.x - movers.blocks };
    bool is_control_thread = blockIdx.x == 0 && threadIdx.x == 0;
    control_thread control = { .given = given, .renewed = nanoseconds(), .end = given.wanted ? ending::none : ending::finished };
    /* A frame is judged while it is on its way, unless it may be passed over. */
    bool judges_first = given.policy == overrun::skip;

    for (;;) {
        order what = PL_ONE_BLOCK ? take_foreseen_frames(given, post, control) : order::run;
        if (is_control_thread) {
            if (!PL_ONE_BLOCK) {
                control.foresee(post);
                what = control.wait();
                control.arrived = nanoseconds();
            }
            bool is_fetched = PL_ONE_BLOCK || control.is_fetched;
            post.now.what = what = (judges_first || is_fetched) && what == order::run ? control.judge(post.now) : what;
            post.fetches = what == order::run && !is_fetched;
        }
        all.meet();

        if (!PL_ONE_BLOCK && post.fetches) {
            const uint4 *slot = post.now.input_slot;
            pl_for_pieces<PL_INPUT_BYTES>([&](uint at) {
                uint4 piece = load(slot + at);
                if (at == 0 && !judges_first)
                    post.now.what = control.judge(post.now);
                input[at] = piece;
            });
            all.meet();
        }
        const step now = post.now;
        if (PL_VERIFIES && now.what == order::run) {
            verify(given, post, now, input);
            all.meet();
        }

        bool computes = now.what == order::run && (!PL_VERIFIES || post.wrong == nothing_wrong);
        bool looks_ahead = overlaps && now.next_input_slot;
        uint moving = looks_ahead || (overlaps && now.last_output.slot) ? movers.blocks : 0;
        if (pl_team team; team.block < moving) {
            move<true>(post, spare_output, now.last_output, spare_input, now.next_input_slot, { team.block, moving });
            movers.meet();
            if (is_control_thread && now.last_output.slot)
                control.publish_unsent(post);
        } else if (computes) {
            pl_frame frame = { input, output, given.parameters, given.state, now.output.sequence, &post.error };
            auto meet = [&] { moving ? others.meet() : all.meet(); };
            pl_run<0, PL_STEPS, PL_GROUP_SIZE>(frame, { team.block - moving, team.blocks - moving }, meet);
        }

        if (looks_ahead) {
            exchange(input, spare_input);
            exchange(output, spare_output);
        } else if (computes) {
            all.meet();
            move<false>(post, output, now.output);
        } else if (now.what == order::take_parameters) {
            pl_for_pieces<PL_PARAMETER_BYTES>([&](uint at) { given.parameters[at] = load(given.staged + at); });
        } else if (now.what == order::end) {
            break;
        }
        all.meet();

        if (is_control_thread && now.what == order::take_parameters) {
            fence();
            store(given.control + PL_PARAMETERS, 0u);
        } else if (is_control_thread) {
            control.settle(post, now.what, post.error);
        }
    }
    if (is_control_thread) {
        control.report();
        fence();
        store(given.control + PL_ENDING, uint(control.end));
    }
}

}
