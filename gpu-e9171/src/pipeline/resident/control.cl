/* The loop's arithmetic. The command processor holds only constants, so these shaders count,
 * judge and time each frame, and leave words for it to jump on or to copy into registers.
 *
 * shaders.rs has the other side of `settings`, and with ring/src/handshake.rs that of `mailbox`.
 * After a change, run scripts/upkeep/build-shaders.
 */

#define GROUP 64
#define ALONE kernel __attribute__((reqd_work_group_size(1, 1, 1)))
#define TOGETHER kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))

enum { FLAGS, COMPLETIONS, COUNTER };
enum { NO_GAP, UNWRITTEN, UNREAD };
enum { WAIT, SKIP, STOP };
enum { RUN, DISCARD, ASK_AGAIN, END };
enum { NO_DETOUR, HOLD_BACK, FETCH_AHEAD };
enum { FINISHED = 1, OVERRUN = 4, BAD_INPUT = 5, DMA_ERROR = 6, LATE = 9, NONE_THROUGH = 13, UNWRITTEN_FRAME = 15, SHORT_FRAME = 16 };
#define NEVER (1ul << 60)
#define MOST_WAITING 512
#define NOTHING_WRONG UINT_MAX

/* The other side leaves no gaps between fields. */
#pragma clang diagnostic push
#pragma clang diagnostic error "-Wpadded"

typedef struct {
    uint flag, length;
    ulong sequence, rest[6];
} record;

/* The entries on one lap of the completions: a frame's last before it arrives; a full packet's; the last. */
typedef struct {
    uint absent, full, last;
} lap;

typedef struct {
    global uint *frames;
    global const record *records;
    uint slots, words, stride_words, phases;
} ring;

typedef struct {
    ring in, out;
    /* In the control block. */
    global ulong *stats, *histogram, *skipped;
    /* Those of the user's kernel. */
    global uint *input;
    global const uint *output;
    global ulong *sequence_argument;
    global const uint *reference, *completions, *descriptors_by_buffer;
    global uint *descriptors;
    ulong wanted, hertz;
    /* In ticks, or NEVER. */
    ulong silence, source_limit, room_limit, deadline, kernel_limit, safe_frame_limit;
    uint arrival, overrun, verifies, reference_frames;
    /* How many frames the source can hold for us. */
    uint backlog, acknowledged;
    /* The entries for a frame, the words from one to the next, and their bits. */
    uint packets, entry_words, entry_mask, entry_arrival, entry_error;
    lap laps[2];
    /* What the cards' counters start from. */
    uint first_made, first_dropped, first_taken;
    uint sink_records, compares_checksum;
    /* How a request that was lost shows in a frame, and as what word. */
    uint gap, gap_word;
    /* The word that is left at either end of a frame that the source did not write, and in how many frames. */
    uint mark, marked_frames;
    /* Of one frame's descriptors, and of those to rewrite; and whether `admit` is to do the work of `take` too. */
    uint descriptor_stride, descriptor_words, admit_takes;
    /* Whether work on the next frame can begin before this one is published. */
    uint can_fetch_ahead;
} settings;

/* What the command processor reads or writes. */
typedef struct {
    uint verdict, output_bytes;
    ulong sequence;
    /* Values for registers, and copies of registers. */
    uint fetched, stored, made, dropped, taken, errors, checksum;
    uint ending;
    /* When the last two looks for the frame began, in either order; and the times of its way. */
    ulong looks[2], now, published;
    uint wrong, source_phase, sink_phase, first_errors, first_checksum, copied;
    /* When a wait last looked. The command processor cannot add, so it is told when each is over. */
    ulong looked, allowance, due, room_due, input_due, frame_due, safe_due;
    /* Whether the user's kernel has ended; and the microseconds that the source ran before us. */
    uint computed, head_start;
    /* Whether the frame must be fetched again, and whether it has been. */
    uint is_doubted, is_second;
    /* The source's count without the next frame; whether `choose` has work; the first slot to give back. */
    uint made_before, chooses, release_phase;
    /* What comes between `take` and the user's kernel. A verdict or a wrong word holds a frame back. */
    uint detour;
    /* Whether a count of all ones is no failed read; whether `take` and `wipe` are to see to the next frame. */
    uint is_confirmed, is_ahead;
    /* Whether the next frame's transfer has been started. */
    uint is_fetching, unused;
} mailbox;

#pragma clang diagnostic pop

/* What shows that a frame is simply the next one, so that judging it can wait until it is published. */
typedef struct {
    global const uint *words, *slot;
    uint mask[2], value[2], dropped, is_possible;
} expectation;

typedef struct {
    mailbox m;
    settings s;
    expectation expected;
    /* The frame in hand, as the source counts from 0, and a card's number for its frame 0. */
    ulong number, first_sequence, seen;
    ulong frames, sent, corrupt, rejected, mismatches;
    /* Lost frames that left a gap in the numbers; that the source admits to; that the pattern shows. */
    ulong missed, dropped, unnumbered;
    ulong skipped, first_unsent, last_unsent, least, most, first_wrong_frame, first_wrong_byte;
    /* A look at the source's counter, the most that it takes to write a frame, and the wait for that. */
    ulong anchor_count, anchor_time, write_time, held_since;
    uint overwrites, is_overtaken, lags, reference_frame, digest;
    /* The slots before the one in hand that were passed over; how far its buffer is ahead of its phase. */
    uint unreleased, buffer_shift;
    /* Whether the frame in hand was taken in the last round; the first wrong word of one that is taken in this. */
    uint is_taken, next_wrong;
    /* How many of the source's slots are behind us, and have been seen ready. */
    ulong passed, noted, last_look, unready_at[MOST_WAITING], seen_at[MOST_WAITING];
} state;

PL_INLINE ulong lost(global const state *b) { return b->missed + max(b->dropped, b->unnumbered); }

PL_INLINE global uint *frame_of(global const ring *ring, uint phase)
{
    return ring->frames + (ulong)(phase % ring->slots) * ring->stride_words;
}

PL_INLINE uint after(uint phase, uint phases) { return phase + 1 == phases ? 0 : phase + 1; }

PL_INLINE void advance(global state *b, uint frames)
{
    uint count = max(b->s.reference_frames, 1u);
    b->number += frames;
    b->reference_frame = (b->reference_frame + frames % count) % count;
}

PL_INLINE void miss(global state *b, uint frames)
{
    b->missed += frames;
    if (frames)
        advance(b, frames);
}

PL_INLINE void pass_over(global state *b, uint frames)
{
    miss(b, frames);
    b->skipped += b->s.overrun == SKIP ? frames : 0;
}

PL_INLINE uint end(global state *b, uint ending)
{
    b->m.ending = ending;
    return END;
}

/* The completions of a phase's frame. The phases go round their ring twice. */
PL_INLINE global const uint *completions_of(global const settings *s, uint phase)
{
    return s->completions + s->entry_words * (phase % (s->in.phases / 2)) * s->packets;
}

PL_INLINE global const lap *lap_of(global const settings *s, uint phase) { return &s->laps[phase >= s->in.phases / 2]; }

/* Lengths are all that marks a frame's end, so after a wrong one nothing can be placed. */
PL_INLINE void check_packets(global state *b, uint phase)
{
    global const settings *s = &b->s;
    global const uint *entries = completions_of(s, phase);
    for (uint at = get_local_id(0); at < s->packets; at += GROUP) {
        uint entry = entries[s->entry_words * at], due = at + 1 < s->packets ? lap_of(s, phase)->full : lap_of(s, phase)->last;
        if ((entry & s->entry_mask) != due)
            atomic_max(&b->m.ending, entry & s->entry_error ? (uint)DMA_ERROR : (uint)BAD_INPUT);
    }
}

/* Only the low half of a sequence number is followed, so a card may count in 32 bits. */
PL_INLINE uint judge_record(global state *b, uint phase)
{
    global const record *record = b->s.in.records + phase;
    if (b->number == 0)
        b->first_sequence = record->sequence;
    int gap = record->sequence - (b->first_sequence + b->number);
    if (record->length != 4 * b->s.in.words || gap < 0)
        return end(b, BAD_INPUT);
    miss(b, gap);
    return RUN;
}

/* Counts the slots that were passed over, and judges the one in hand. */
PL_INLINE uint judge_slots(global state *b)
{
    for (uint phase = b->m.release_phase;; phase = after(phase, b->s.in.phases)) {
        if (b->s.arrival == FLAGS && judge_record(b, phase) == END)
            return END;
        if (phase == b->m.source_phase)
            return RUN;
        pass_over(b, 1);
    }
}

/* Between two looks that are n + 1 frames apart, the source has written n whole ones. */
PL_INLINE void time_source(global state *b, ulong made)
{
    uint apart = made - b->anchor_count;
    if (apart > 1)
        b->write_time = min(b->write_time, (b->m.now - b->anchor_time) >> (31 - clz(apart - 1)));
    if (apart != 1) {
        b->anchor_count = made;
        b->anchor_time = b->m.now;
    }
}

/* peerlane/src/source/overrun.rs gives the reasons. */
PL_INLINE uint judge_counter(global state *b, int ahead)
{
    uint buffers = b->s.backlog;
    if (ahead <= 0)
        return end(b, BAD_INPUT);
    time_source(b, b->number + ahead);
    b->overwrites |= ahead > buffers || !b->s.acknowledged;
    b->lags &= ahead > 1 && !b->overwrites;
    if (ahead < buffers)
        return RUN;
    if (b->overwrites) {
        b->m.chooses = b->is_overtaken = true;
        return DISCARD;
    }
    if (buffers == 1)
        return RUN;
    b->lags = true;
    if (b->held_since == 0)
        b->held_since = b->m.now;
    return b->m.now - b->held_since < min(2 * b->write_time, b->s.source_limit) ? ASK_AGAIN : RUN;
}

/* Whether the frame so many `after` the one in hand is ready too. */
PL_INLINE bool is_ready(global const state *b, uint after)
{
    global const settings *s = &b->s;
    uint phase = b->m.source_phase + after;
    phase -= phase < s->in.phases ? 0 : s->in.phases;
    if (s->arrival == COUNTER)
        return after < MOST_WAITING && (int)(b->m.made - s->first_made - b->number) > (int)after;
    if (after + b->unreleased >= s->backlog)
        return false;
    if (s->arrival == FLAGS)
        return s->in.records[phase].flag != 0;
    return (completions_of(s, phase)[s->entry_words * (s->packets - 1)] & s->entry_arrival) != lap_of(s, phase)->absent;
}

/* A frame that is seen for the first time came no sooner than the last look that did not find it. */
PL_INLINE ulong last_absent(global const state *b) { return max(b->last_look, min(b->m.looks[0], b->m.looks[1])); }

/* The frame in hand need not show as ready any more if it `is_known` to have been. */
PL_INLINE void note_arrivals(global state *b, bool is_known)
{
    ulong earliest = last_absent(b), arrived = max(b->m.looks[0], b->m.looks[1]);
    for (b->noted = max(b->noted, b->passed); is_known || is_ready(b, b->noted - b->passed); b->noted++) {
        b->unready_at[b->noted % MOST_WAITING] = earliest;
        b->seen_at[b->noted % MOST_WAITING] = b->noted == b->passed ? arrived : b->m.now;
        is_known = false;
    }
    /* What a peer writes to VRAM shows only after a flush, and the last of those followed `arrived`. */
    b->last_look = b->s.arrival == COUNTER ? b->m.now : arrived;
}

PL_INLINE ulong unready_at(global const state *b) { return b->unready_at[b->passed % MOST_WAITING]; }

/* Goes on to the newest frame in a counting source's buffers, if that is wanted or the oldest is gone. */
PL_INLINE void choose_buffer(global state *b)
{
    global const settings *s = &b->s;
    int ahead = b->m.made - s->first_made - b->number;
    if (ahead <= 0)
        return;
    time_source(b, b->number + ahead);
    if (s->overrun != SKIP && !b->is_overtaken && ahead < s->backlog)
        return;
    uint gone = ahead - 1;
    pass_over(b, gone);
    b->passed += gone;
    b->m.made_before += gone;
    b->overwrites |= ahead > s->backlog;
    b->is_overtaken = false;
    if (s->descriptors)
        b->buffer_shift = (b->buffer_shift + gone) % s->backlog;
    else
        b->m.source_phase = (b->m.source_phase + gone) % s->in.phases;
}

/* To the newest slot. What the others hold can be believed only after the next flush. */
PL_INLINE void choose_slot(global state *b)
{
    b->unreleased = max(b->noted - b->passed, 1ul) - 1;
    b->passed += b->unreleased;
    b->m.source_phase = (b->m.source_phase + b->unreleased) % b->s.in.phases;
}

/* Passes over any number of frames in one step, so that an overload costs the loop no time. */
TOGETHER void choose(global state *b)
{
    global const settings *s = &b->s;
    if (get_local_id(0) == 0 && !b->m.is_second) {
        note_arrivals(b, false);
        b->expected.is_possible &= b->noted == b->passed;
        s->arrival == COUNTER ? choose_buffer(b) : choose_slot(b);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    uint words = s->descriptor_words, phase = b->m.source_phase, buffer = (phase + b->buffer_shift) % s->backlog;
    for (uint at = get_local_id(0); at < words; at += GROUP)
        s->descriptors[phase * s->descriptor_stride + at] = s->descriptors_by_buffer[buffer * s->descriptor_stride + at];
}

PL_INLINE uint first_word(global const state *b) { return (b->number + b->unnumbered) * b->s.in.words; }

/* A frame that a source without records drops leaves no gap in our numbers, but one in the counter. */
PL_INLINE void follow_counter(global state *b)
{
    global const uint *frame = frame_of(&b->s.in, b->m.source_phase);
    uint words = b->s.in.words, ahead = frame[0] - first_word(b);
    if (words > 1 && (int)ahead > 0 && ahead % words == 0 && frame[words - 1] == frame[0] + words - 1)
        b->unnumbered += ahead / words;
}

PL_INLINE ulong frame_due(global const state *b, ulong unready_at)
{
    return min(b->m.now + b->s.kernel_limit, unready_at + b->s.deadline);
}

PL_INLINE uint judge(global state *b)
{
    global const settings *s = &b->s;
    if (!b->m.is_confirmed && (b->m.made == UINT_MAX || b->m.dropped == UINT_MAX))
        return ASK_AGAIN;
    int ahead = b->m.made - s->first_made - b->number;
    uint verdict = b->m.ending ? END : s->arrival == COUNTER ? judge_counter(b, ahead) : judge_slots(b);
    note_arrivals(b, false);
    b->m.frame_due = frame_due(b, unready_at(b));
    b->m.safe_due = max(b->m.frame_due, b->m.now) + s->safe_frame_limit;
    bool is_late = b->m.now >= b->m.frame_due;
    if (verdict == END)
        return END;
    if (verdict == ASK_AGAIN)
        return is_late ? end(b, LATE) : ASK_AGAIN;

    if (verdict == RUN && b->number < s->marked_frames) {
        global const uint *frame = b->is_taken ? s->input : frame_of(&s->in, b->m.source_phase);
        if (frame[0] == s->mark || frame[s->in.words - 1] == s->mark)
            return end(b, frame[0] == s->mark ? UNWRITTEN_FRAME : SHORT_FRAME);
    }
    b->dropped += (uint)(b->m.dropped - s->first_dropped - b->dropped);
    if (verdict == RUN && s->verifies && !s->reference_frames && s->arrival != FLAGS)
        follow_counter(b);
    b->missed += verdict == DISCARD;
    b->skipped += verdict == DISCARD && s->overrun == SKIP;
    if (s->overrun == STOP && lost(b))
        return end(b, OVERRUN);
    return verdict == RUN && is_late ? end(b, LATE) : verdict;
}

#define EACH_WORD(at, ring) \
    for (uint at = get_global_id(0), words = (ring).words, step = get_global_size(0); at < words; at += step)

/* A request is for two words at least, except at a frame's end. */
PL_INLINE bool starts_gap(global const settings *s, global const uint *slot, uint at)
{
    return s->gap != NO_GAP && (at + 1 < s->in.words ? slot[at + 1] == s->gap_word : at % 16 == 0);
}

/* Gives the user's kernel its input, and judges that. Only a frame that `is_plain` goes by no state.
 *
 * All ones may be data, so such a frame is fetched again. A known word was read between the two, so
 * no one failure has spoilt both; and a failure only sets bits.
 */
PL_INLINE uint take_words(global state *b, global const uint *slot, bool is_plain)
{
    global const settings *s = &b->s;
    global const uint *file = s->reference + (ulong)b->reference_frame * s->in.words;
    global uint *input = s->input;
    uint first = first_word(b), has_file = s->reference_frames, verifies = !is_plain && s->verifies;
    uint is_second = !is_plain && b->m.is_second, gap_word = s->gap_word, wrong = NOTHING_WRONG;
    EACH_WORD(at, s->in) {
        uint word = is_second ? slot[at] & input[at] : slot[at];
        input[at] = word;
        if (verifies && word != (has_file ? file[at] : first + at))
            wrong = min(wrong, at);
        if (word == gap_word && !is_second && starts_gap(s, slot, at)) {
            b->m.is_doubted = s->gap == UNREAD;
            wrong = min(wrong, at);
        }
    }
    return wrong;
}

PL_INLINE void hold_back_if(global state *b, uint wrong)
{
    if (wrong != NOTHING_WRONG) {
        atomic_min(&b->m.wrong, wrong);
        b->m.detour = HOLD_BACK;
    }
}

TOGETHER void take(global state *b)
{
    global const uint *slot = frame_of(&b->s.in, b->m.source_phase + b->m.is_ahead);
    if (b->m.is_ahead) {
        uint wrong = take_words(b, slot, true);
        if (wrong != NOTHING_WRONG)
            atomic_min(&b->next_wrong, wrong);
    } else if (b->m.verdict == RUN && !b->is_taken) {
        hold_back_if(b, take_words(b, slot, false));
    }
}

/* Not if `choose` may yet rewrite the next frame's descriptors. */
PL_INLINE bool fetches_ahead(global const state *b)
{
    return b->s.can_fetch_ahead && !b->m.chooses && b->frames + 1 < b->s.wanted && is_ready(b, 1);
}

/* No operator here branches, so that all the words are loaded at once. */
PL_INLINE bool is_expected(global const state *b)
{
    global const expectation *it = &b->expected;
    uint differs = ((it->words[0] ^ it->value[0]) & it->mask[0]) | ((it->words[1] ^ it->value[1]) & it->mask[1]);
    return !(differs | (b->m.dropped ^ it->dropped)) & (it->is_possible != 0);
}

/* Decides what becomes of the frame that has arrived, and tells the user's kernel its number. */
TOGETHER void admit(global state *b)
{
    global const settings *s = &b->s;
    ulong due = frame_due(b, last_absent(b)), safe_due = due + s->safe_frame_limit, sequence = b->m.sequence;
    if (is_expected(b) & (b->m.now < due)) {
        hold_back_if(b, take_words(b, b->expected.slot, true));
        b->m.frame_due = due;
        b->m.safe_due = safe_due;
        b->seen = sequence;
        return;
    }

    uint phase = b->m.release_phase;
    for (uint count = 0; s->arrival == COMPLETIONS && count <= b->unreleased; count++, phase = after(phase, s->in.phases))
        check_packets(b, phase);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        b->m.verdict = judge(b);
        b->m.wrong = b->is_taken ? b->m.wrong : NOTHING_WRONG;
        bool is_held = b->m.verdict != RUN || b->m.wrong != NOTHING_WRONG;
        b->m.detour = is_held ? HOLD_BACK : fetches_ahead(b) ? FETCH_AHEAD : NO_DETOUR;
        b->next_wrong = NOTHING_WRONG;
        b->m.is_doubted = b->m.is_confirmed = b->expected.is_possible = false;
        b->m.fetched = s->first_made + b->number + !b->lags;
        *s->sequence_argument = b->m.sequence = b->seen = b->first_sequence + b->number;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (s->admit_takes && b->m.verdict == RUN)
        hold_back_if(b, take_words(b, frame_of(&s->in, b->m.source_phase), false));
}

/* Keeps an old frame from passing for a new one. */
TOGETHER void wipe(global state *b)
{
    uint count = b->is_taken && !b->m.is_ahead ? 0 : b->unreleased + 1;
    for (uint word = b->s.gap_word, phase = b->m.release_phase + b->m.is_ahead; count--; phase++) {
        global uint *frame = frame_of(&b->s.in, phase);
        EACH_WORD(at, b->s.in)
            frame[at] = word;
    }
}

/* What the GPU has written to a card has been read back into the output's slot. */
TOGETHER void compare(global state *b)
{
    global const uint *sent = b->s.output, *found = b->s.out.frames;
    uint difference = 0;
    EACH_WORD(at, b->s.out)
        difference |= sent[at] ^ found[at];
    if (difference)
        b->m.ending = DMA_ERROR;
}

TOGETHER void digest(global state *b)
{
    global const uint *frame = b->s.output;
    uint sum = 0;
    EACH_WORD(at, b->s.out)
        sum += frame[at];
    if (sum != 0)
        atomic_add(&b->digest, sum);
}

PL_INLINE void report(global state *b)
{
    global ulong *stats = b->s.stats;
    b->rejected += (uint)(b->m.errors - b->m.first_errors - b->rejected);
    stats[0] = b->frames;
    stats[1] = lost(b);
    stats[2] = b->corrupt + max(b->rejected, b->mismatches);
    stats[3] = b->seen;
    stats[4] = b->first_wrong_frame;
    stats[5] = b->first_wrong_byte;
    stats[6] = b->least;
    stats[7] = b->most;
    if (b->skipped)
        *b->s.skipped = b->skipped;
}

/* The frame is taken to have come halfway between two looks. ring/src/latency.rs describes the buckets. */
PL_INLINE void time_frame(global state *b)
{
    ulong ticks = b->m.published - (unready_at(b) + b->seen_at[b->passed % MOST_WAITING]) / 2;
    uint capped = min(ticks, (ulong)UINT_MAX), shift = 27 - clz(capped | 16);
    b->s.histogram[16 * shift + (capped >> shift)]++;
    b->least = b->sent == 0 ? ticks : min(b->least, ticks);
    b->most = max(b->most, ticks);
}

/* Leaves what `admit` would if the next frame came alone, with nothing lost before it. */
PL_INLINE void expect_usual(global state *b)
{
    global const settings *s = &b->s;
    uint phase = b->m.source_phase, made = b->m.made_before + 1;
    expectation it = { &b->m.made, frame_of(&s->in, phase), { UINT_MAX }, { made }, s->first_dropped + b->dropped };
    if (s->arrival == COUNTER) {
        it.is_possible = s->backlog > 1 && made != UINT_MAX && b->number >= s->marked_frames;
    } else if (s->arrival == FLAGS) {
        it.words = &s->in.records[phase].length;
        it.value[0] = 4 * s->in.words;
        it.value[1] = b->m.sequence;
        it.mask[1] = UINT_MAX;
        it.is_possible = b->number != 0;
    } else {
        it.words = completions_of(s, phase);
        it.value[0] = lap_of(s, phase)->last;
        it.mask[0] = s->entry_mask;
        it.is_possible = s->packets == 1;
    }
    it.is_possible &= s->admit_takes && !s->verifies && b->noted <= b->passed && it.dropped != UINT_MAX;
    b->expected = it;
    b->m.verdict = RUN;
    b->m.detour = b->m.computed = b->m.is_doubted = false;
    b->m.fetched = made;
    *s->sequence_argument = b->m.sequence;
}

/* Does the rest of the work of `admit` for such a frame. */
PL_INLINE void note_usual(global state *b)
{
    if (!b->expected.is_possible)
        return;
    if (b->s.arrival == COUNTER)
        judge_counter(b, 1);
    note_arrivals(b, true);
}

/* The frame is to be fetched again, and stays as old as it is. */
ALONE void doubt(global state *b)
{
    note_usual(b);
    b->expected.is_possible = false;
    b->m.is_second = true;
}

/* Between two frames, the words for the next one are those of the safe frame too. */
PL_INLINE void expect_frame(global state *b, ulong now)
{
    b->m.room_due = now + b->s.room_limit;
    b->m.input_due = now + b->s.silence;
    b->m.output_bytes = 4 * b->s.out.words;
    b->m.stored = b->s.first_taken + b->sent + 1;
    b->m.sequence = b->first_sequence + b->number;
    b->m.made_before = b->s.first_made + b->number;
    b->m.release_phase = b->m.source_phase;
    b->is_taken = b->m.is_ahead;
    b->m.wrong = b->m.is_ahead ? b->next_wrong : NOTHING_WRONG;
    b->m.is_ahead = false;
    expect_usual(b);
}

/* Takes far longer than the command processor does for a packet. */
ALONE void linger(global state *b)
{
    for (uint round = 0; round < 1000; round++)
        __asm__ volatile("s_nop 15");
}

ALONE void begin(global state *b)
{
    ulong head_start = b->m.head_start * (ulong)((uint)b->s.hertz / 1000000 + 1);
    b->m.looks[1] = b->anchor_time = b->m.looks[1] - min(head_start, b->m.looks[1]);
    b->write_time = NEVER;
    b->m.chooses = b->s.overrun == SKIP;
    expect_frame(b, b->m.looked);
}

ALONE void start_timer(global state *b) { b->m.due = b->m.looked + b->m.allowance; }

ALONE void give_up(global state *b)
{
    b->m.safe_due = b->m.looked + b->s.safe_frame_limit;
    report(b);
}

/* Whether no frame has got through for too long. A pause in the input starts the time afresh. */
PL_INLINE bool loses_all(global state *b)
{
    if (b->last_unsent == 0 || b->m.now - b->last_unsent > b->s.source_limit)
        b->first_unsent = b->m.now;
    b->last_unsent = b->m.now;
    return b->last_unsent - b->first_unsent > b->s.source_limit;
}

/* Counts the frame whose slot has been given back. */
ALONE void settle(global state *b)
{
    bool is_sent = b->m.verdict == RUN && b->m.wrong == NOTHING_WRONG;
    note_usual(b);
    if (is_sent) {
        time_frame(b);
        b->sent++;
        b->last_unsent = 0;
        b->m.sink_phase = after(b->m.sink_phase, b->s.out.phases);
    } else if (b->m.verdict == RUN && b->corrupt++ == 0) {
        b->first_wrong_frame = b->seen;
        b->first_wrong_byte = 4 * b->m.wrong + 1;
    }
    b->frames += b->m.verdict == RUN;
    advance(b, 1);
    b->passed++;
    b->held_since = b->unreleased = b->m.is_second = 0;
    b->m.source_phase = after(b->m.source_phase, b->s.in.phases);
    expect_frame(b, max(b->m.now, b->m.published));
    if (is_sent && b->s.deadline < b->s.kernel_limit && b->m.published > b->m.frame_due)
        b->m.ending = LATE;
    else if (b->frames == b->s.wanted)
        b->m.ending = FINISHED;
    else if (!is_sent && loses_all(b))
        b->m.ending = NONE_THROUGH;
    report(b);
}

/* Whether the sink has taken all that it was given. */
ALONE void drained(global state *b)
{
    global const ring *out = &b->s.out;
    uint last = (b->m.sink_phase + out->phases - 1) % max(b->s.sink_records, 1u);
    bool is_busy = out->records ? out->records[last].flag != 0 : b->m.taken != (uint)(b->s.first_taken + b->sent);
    b->m.verdict = is_busy ? ASK_AGAIN : RUN;
}

/* Once it has. */
ALONE void audit(global state *b)
{
    uint found = b->m.checksum - b->m.first_checksum;
    if (b->s.compares_checksum && found != b->digest) {
        b->mismatches++;
        b->digest = found;
    }
    report(b);
}
