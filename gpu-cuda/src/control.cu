/* The one thread of the resident kernel that keeps the GPU's side of both rings, and the control
 * block. resident.rs has the other side of `settings`, and callers.rs defines the block's offsets.
 */
namespace pl_loop {

enum class overrun : ulong { wait, skip, stop };
enum class ending : uint { none, finished, aborted, kernel_fault, overrun, bad_input };
enum class order : uint { run, pass_over, take_parameters, end };
constexpr uint nothing_wrong = ~0u, wiped = 0xa5a5a5a5, waiting_for_sink = 2;
constexpr ulong heartbeat_ns = 100000;
/* Whether one frame can leave and a third arrive while the second is computed on. Smaller frames gain
 * less by that than its polls and barriers take.
 */
constexpr bool overlaps = PL_INPUT_BYTES >= 256 << 10;

struct record {
    uint flag, length;
    ulong sequence;
    uint digest, rest[11];
};

/* Where an output goes. */
struct destination {
    uint4 *slot;
    ulong sequence;
};

/* What the control thread tells the other threads. */
struct step {
    destination output;
    uint4 *input_slot;
    order what;
    /* The last frame's output if it has yet to leave, and the next frame if it is to arrive meanwhile. */
    destination last_output;
    const uint4 *next_input_slot;
};

/* That, and what they tell it. */
struct mailbox {
    step now;
    uint wrong, error, digest;
    /* Whether the frame has yet to be fetched. Unlike the step, it does not change meanwhile. */
    bool fetches;
};

/* In VRAM, and zero at the start. */
struct loop_state {
    ulong histogram[512];
    mailbox post;
    uint arrivals, movers_arrivals, others_arrivals;
};

struct settings {
    char *control;
    record *input_records, *output_records;
    char *input_frames, *output_frames;
    ulong slots, stride;
    uint4 *staged, *parameters, *state, *input, *output, *spare_input, *spare_output;
    loop_state *page;
    const uint *reference;
    ulong reference_frames, wanted, lease_ns;
    overrun policy;
};

/* A flag, as wide as the host writes it, or the two would not synchronize. Later accesses come after
 * all that the host did before it set the flag, and after a barrier so do those of other threads.
 */
PL_INLINE uint acquire(const void *at)
{
    uint it;
    asm volatile("ld.acquire.sys.global.u32 %0, [%1];" : "=r"(it) : "l"(at) : "memory");
    return it;
}

/* The same with no order, so that several can be under way at once. */
PL_INLINE uint peek(const void *at)
{
    uint it;
    asm volatile("ld.relaxed.sys.global.u32 %0, [%1];" : "=r"(it) : "l"(at) : "memory");
    return it;
}

/* A piece of host memory whose flag has been acquired. */
PL_INLINE uint4 load(const void *at)
{
    ulong2 it;
    asm volatile("{ .reg .b128 both; ld.relaxed.sys.global.b128 both, [%2]; mov.b128 {%0, %1}, both; }"
                 : "=l"(it.x), "=l"(it.y) : "l"(at) : "memory");
    return { uint(it.x), uint(it.x >> 32), uint(it.y), uint(it.y >> 32) };
}

template <class Word> PL_INLINE void store(void *at, Word value) { *(volatile Word *)at = value; }

/* Later stores come after all that this thread has written, or seen others write. It also
 * acquires what the thread has peeked at.
 */
PL_INLINE void fence() { asm volatile("fence.acq_rel.sys;" : : : "memory"); }

PL_INLINE ulong nanoseconds()
{
    ulong now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

struct control_thread {
    const settings &given;
    ulong frames, lost, corrupt, sent, sequence, first_wrong_frame, first_wrong_byte, least, most;
    ulong skipped, arrived, beat, renewed;
    uint input_slot, output_slot, skipped_in_a_row, lease, waiting;
    /* The records of those slots, and of the ones after them. */
    record *input, *output, *next_input, *next_output;
    uint4 head;
    /* The next output's flag, as last seen. */
    uint is_taken;
    /* That of the input after this one. */
    uint has_newer;
    /* An output that leaves during the next frame's step, with its record and when its input came. */
    destination unsent;
    record *unsent_record;
    ulong unsent_arrived;
    bool has_begun, has_seen_one, is_fetched;
    ending end;

    uint after(uint slot) const { return slot + 1 == given.slots ? 0 : slot + 1; }

    order finish(ending why)
    {
        end = why;
        return order::end;
    }

    void report()
    {
        ulong stats[] = { frames, lost, corrupt, sequence, first_wrong_frame, first_wrong_byte, least, most };
        for (uint at = 0; at < 8; at += 2)
            *(ulong2 *)(given.control + PL_STATS + 8 * at) = { stats[at], stats[at + 1] };
    }

    bool has_frame() const { return acquire(input); }

    /* Waits until there is a frame and room for its output, or the host wants something. A poll is
     * as slow as its slowest load, so the host's words are read only with a heartbeat.
     */
    order wait()
    {
        while (end == ending::none) {
            while (!is_taken && nanoseconds() - beat < heartbeat_ns)
                if (has_frame())
                    return ask();

            /* The first parameters are offered before GO. */
            has_begun = has_begun || acquire(given.control + PL_GO);
            uint abort = peek(given.control + PL_ABORT), is_offered = peek(given.control + PL_PARAMETERS);
            uint new_lease = peek(given.control + PL_LEASE);
            /* A slot that is free stays so. */
            is_taken = !has_begun || (is_taken && acquire(output));
            bool is_full = has_frame();
            store(given.control + PL_HEARTBEAT, beat = nanoseconds());
            if (abort)
                return finish(abort & PL_END_NOW ? ending::aborted : ending::finished);
            if (is_offered && acquire(given.control + PL_PARAMETERS))
                return order::take_parameters;
            if (is_full && !is_taken)
                return ask();
            store(given.control + PL_WAITING, waiting = is_full && is_taken ? waiting_for_sink : 0);
            if (new_lease != lease)
                lease = new_lease, renewed = beat;
            if (beat - renewed > given.lease_ns)
                end = ending::aborted;
        }
        return order::end;
    }

    /* Starts the loads that tell about a frame that is there, so that they are back no later than it is. */
    order ask()
    {
        head = load(input);
        /* The fence in `settle` comes before that slot is written. */
        is_taken = peek(next_output);
        has_newer = given.policy == overrun::skip || overlaps ? peek(next_input) : 0;
        return order::run;
    }

    void label_output(ulong number) const { output->length = PL_OUTPUT_BYTES, output->sequence = number; }

    /* Whether `judge` would only count it. The flag is used, or whatever got its register would wait for it. */
    bool is_as_foreseen() const
    {
        return !(!has_seen_one | has_newer | !head.x | (head.y ^ PL_INPUT_BYTES) | (head.z ^ uint(sequence + 1)));
    }

    /* Only the low half of a sequence number is followed, so a card may count in 32 bits. */
    order judge(step &now)
    {
        int gap = has_seen_one ? head.z - uint(sequence + 1) : 0;
        now.output.sequence = sequence = has_seen_one ? sequence + 1 + gap : ulong(head.w) << 32 | head.z;
        has_seen_one = true;
        if (head.y != PL_INPUT_BYTES || gap < 0)
            return finish(ending::bad_input);
        lost += gap;
        if (given.policy == overrun::stop && lost)
            return finish(ending::overrun);
        /* A source that is always ahead still gets one frame of each ringful through. */
        if (given.policy == overrun::skip && has_newer && ++skipped_in_a_row < given.slots)
            return order::pass_over;
        skipped_in_a_row = 0;
        label_output(sequence);
        /* The next step sends this output, so it must not have to wait. With two slots, an output that
         * is unsent would look like room.
         */
        if (overlaps && has_newer && !is_taken && given.slots > 2 && gridDim.x > 1 && acquire(next_input))
            now.next_input_slot = (uint4 *)(given.input_frames + after(input_slot) * given.stride);
        return order::run;
    }

    /* ring/src/latency.rs describes the buckets. */
    void time(ulong ticks)
    {
        uint capped = min(ticks, ulong(~0u)), shift = 27 - __clz(capped | 16), bucket = 16 * shift + (capped >> shift);
        store(given.control + PL_HISTOGRAM + 8 * bucket, ++given.page->histogram[bucket]);
        least = sent++ ? min(least, ticks) : ticks;
        most = max(most, ticks);
    }

    /* Posts the next frame's step, while time is not short. */
    void foresee(mailbox &post)
    {
        input = given.input_records + input_slot, next_input = given.input_records + after(input_slot);
        output = given.output_records + output_slot, next_output = given.output_records + after(output_slot);
        destination to = { (uint4 *)(given.output_frames + output_slot * given.stride), sequence + 1 };
        post = { { to, (uint4 *)(given.input_frames + input_slot * given.stride), order::run, unsent }, nothing_wrong };
    }

    /* Hands over the last frame's output, which has now been sent. */
    void publish_unsent(mailbox &post)
    {
        unsent_record->digest = post.digest;
        post.digest = 0;
        fence();
        store(&unsent_record->flag, 1u);
        time(nanoseconds() - unsent_arrived);
        unsent = {};
    }

    void settle(const mailbox &post, order what, uint error)
    {
        bool is_right = !PL_VERIFIES || post.wrong == nothing_wrong;
        if (PL_VERIFIES)
            output->digest = post.digest;
        fence();
        bool is_sound = what == order::run & is_right & !error;
        is_fetched = overlaps && post.now.next_input_slot;
        if (is_sound && !is_fetched)
            store(&output->flag, 1u);
        renewed = nanoseconds();
        if (error) {
            store(given.control + PL_ERROR, error);
            end = ending::kernel_fault;
            return;
        }

        store(&input->flag, 0u);
        input_slot = after(input_slot);
        if (is_sound) {
            output_slot = after(output_slot);
            if (is_fetched)
                unsent = post.now.output, unsent_record = output, unsent_arrived = arrived;
            else
                time(renewed - arrived);
        } else if (what == order::pass_over) {
            lost++;
            store(given.control + PL_SKIPPED, ++skipped);
        } else if (corrupt++ == 0) {
            first_wrong_frame = sequence, first_wrong_byte = 4ul * post.wrong + 1;
        }
        /* `judge` looked at another slot than this, or at this one before it was filled. */
        if (!is_sound || given.slots == 1)
            is_taken = is_sound;
        if (what == order::run && ++frames == given.wanted)
            end = ending::finished;
        store(given.control + PL_HEARTBEAT, renewed);
        if (waiting)
            store(given.control + PL_WAITING, waiting = 0);
        report();
    }
};

}
