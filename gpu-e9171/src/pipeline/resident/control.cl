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
enum { WAIT, SKIP, STOP };
enum { RUN, DISCARD, ASK_AGAIN, END };
enum { FINISHED = 1, OVERRUN = 4, BAD_INPUT = 5, DMA_ERROR = 6 };
enum { SAID_TO_WAIT, ON_TRIAL, WAITS, OVERWRITES };
#define NOTHING_WRONG UINT_MAX
#define WIPED 0xa5a5a5a5

typedef struct {
    uint flag, length;
    ulong sequence, rest[6];
} record;

typedef struct {
    global uint *frames;
    global const record *records;
    uint slots, words, stride_words, phases;
} ring;

typedef struct {
    ring in, out;
    /* In the control block. */
    global ulong *stats, *histogram;
    /* Among the arguments of the user's kernel. */
    global ulong *input_argument, *output_argument, *sequence_argument;
    global const uint *reference, *completions;
    ulong wanted, hertz;
    uint arrival, overrun, verifies, reference_frames;
    /* How many frames the source can hold for us. */
    uint backlog, acknowledged;
    /* The entries for a frame; their bits; and what those are for a full packet, and for the last. */
    uint packets, entry_mask, entry_colour, entry_error, full_entry, last_entry;
    /* What the cards' counters start from. */
    uint first_made, first_dropped, first_taken;
    uint sink_records, compares_checksum;
} settings;

/* What the command processor reads or writes. */
typedef struct {
    uint verdict, output_bytes;
    ulong sequence;
    /* Values for registers, and copies of registers. */
    uint fetched, stored, made, dropped, taken, errors, checksum;
    uint ending;
    ulong started, arrived, now, published;
    uint wrong, source_phase, sink_phase, first_errors, first_checksum, fault_status;
} mailbox;

typedef struct {
    mailbox m;
    settings s;
    /* The frame in hand, as the source counts from 0, and a card's number for its frame 0. */
    ulong number, first_sequence;
    ulong frames, sent, corrupt, rejected, mismatches;
    /* Lost frames that left a gap in the numbers; that the source admits to; that the pattern shows. */
    ulong missed, dropped, unnumbered;
    ulong trial_began, least, most, first_wrong_frame, first_wrong_byte;
    uint behaviour, skipped_in_a_row, reference_frame, digest;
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
    advance(b, frames);
}

PL_INLINE uint end(global state *b, uint ending)
{
    b->m.ending = ending;
    return END;
}

/* The completions of a phase's frame. The phases go round their ring twice. */
PL_INLINE global const uint *completions_of(global const settings *s, uint phase)
{
    return s->completions + 2 * (phase % (s->in.phases / 2)) * s->packets;
}

PL_INLINE uint colour_of(global const settings *s, uint phase) { return phase < s->in.phases / 2 ? s->entry_colour : 0; }

/* Lengths are all that marks a frame's end, so after a wrong one nothing can be placed. */
PL_INLINE void check_packets(global state *b)
{
    global const settings *s = &b->s;
    global const uint *entries = completions_of(s, b->m.source_phase);
    for (uint at = get_local_id(0); at < s->packets; at += GROUP) {
        uint entry = entries[2 * at], due = at + 1 < s->packets ? s->full_entry : s->last_entry;
        if ((entry & s->entry_mask) != (due | colour_of(s, b->m.source_phase)))
            atomic_max(&b->m.ending, entry & s->entry_error ? (uint)DMA_ERROR : (uint)BAD_INPUT);
    }
}

/* Only the low half of a sequence number is followed, so a card may count in 32 bits. */
PL_INLINE uint judge_record(global state *b)
{
    global const record *record = b->s.in.records + b->m.source_phase;
    if (b->number == 0)
        b->first_sequence = record->sequence;
    int gap = record->sequence - (b->first_sequence + b->number);
    if (record->length != 4 * b->s.in.words || gap < 0)
        return end(b, BAD_INPUT);
    miss(b, gap);
    return RUN;
}

/* With all its buffers full, a source may be waiting or writing. Only holding back can tell: for
 * two of its frame times so far, and at most a second.
 */
PL_INLINE uint judge_counter(global state *b, int ahead)
{
    uint buffers = b->s.backlog;
    if (ahead <= 0)
        return end(b, BAD_INPUT);
    if (ahead > buffers || !b->s.acknowledged)
        b->behaviour = OVERWRITES;
    if (ahead < buffers || b->behaviour == WAITS)
        return RUN;
    if (b->behaviour == OVERWRITES) {
        /* Whole rounds only, so that each phase keeps its buffer. */
        miss(b, ahead - 1 - (ahead - 1) % b->s.in.phases);
        return DISCARD;
    }
    if (b->behaviour == SAID_TO_WAIT) {
        b->behaviour = ON_TRIAL;
        b->trial_began = b->m.now;
    }
    ulong held = b->m.now - b->trial_began;
    if (held < b->s.hertz && held * (b->number + ahead) < 2 * (b->trial_began - b->m.started))
        return ASK_AGAIN;
    b->behaviour = WAITS;
    return RUN;
}

PL_INLINE bool has_newer(global const state *b, int ahead)
{
    global const settings *s = &b->s;
    uint next = after(b->m.source_phase, s->in.phases);
    if (s->arrival == FLAGS)
        return s->in.records[next].flag != 0;
    if (s->arrival == COMPLETIONS)
        return (completions_of(s, next)[2 * s->packets - 2] & s->entry_colour) == colour_of(s, next);
    return ahead > 1;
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

PL_INLINE uint judge(global state *b)
{
    global const settings *s = &b->s;
    int ahead = b->m.made - s->first_made - b->number;
    uint verdict = b->m.ending ? END : s->arrival == FLAGS ? judge_record(b) : s->arrival == COUNTER ? judge_counter(b, ahead) : RUN;
    if (verdict >= ASK_AGAIN)
        return verdict;

    b->dropped += (uint)(b->m.dropped - s->first_dropped - b->dropped);
    if (verdict == RUN && s->verifies && !s->reference_frames && s->arrival != FLAGS)
        follow_counter(b);
    /* A source that is always ahead still gets one frame of each backlog through. */
    if (s->overrun == SKIP && b->skipped_in_a_row + 1 < s->backlog && has_newer(b, ahead))
        verdict = DISCARD;
    b->skipped_in_a_row = verdict == RUN ? 0 : b->skipped_in_a_row + 1;
    b->missed += verdict == DISCARD;
    return s->overrun == STOP && lost(b) ? end(b, OVERRUN) : verdict;
}

/* Decides what becomes of the frame that has arrived, and points the user's kernel at it. */
TOGETHER void admit(global state *b)
{
    global const settings *s = &b->s;
    if (s->arrival == COMPLETIONS)
        check_packets(b);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) != 0)
        return;

    b->m.verdict = judge(b);
    b->m.wrong = NOTHING_WRONG;
    b->m.output_bytes = 4 * s->out.words;
    b->m.fetched = s->first_made + b->number + 1;
    b->m.stored = s->first_taken + b->sent + 1;
    *s->sequence_argument = b->m.sequence = b->first_sequence + b->number;
    *s->input_argument = (ulong)frame_of(&s->in, b->m.source_phase);
    *s->output_argument = (ulong)frame_of(&s->out, b->m.sink_phase);
}

#define EACH_WORD(at, ring) \
    for (uint at = get_global_id(0), words = (ring).words, step = get_global_size(0); at < words; at += step)

TOGETHER void compare(global state *b)
{
    global const uint *frame = frame_of(&b->s.in, b->m.source_phase);
    global const uint *file = b->s.reference + (ulong)b->reference_frame * b->s.in.words;
    uint first = first_word(b), has_file = b->s.reference_frames, wrong = NOTHING_WRONG;
    EACH_WORD(at, b->s.in)
        wrong = min(wrong, frame[at] == (has_file ? file[at] : first + at) ? NOTHING_WRONG : at);
    if (wrong != NOTHING_WRONG)
        atomic_min(&b->m.wrong, wrong);
}

/* Keeps an old frame from passing for a new one. */
TOGETHER void wipe(global state *b)
{
    global uint *frame = frame_of(&b->s.in, b->m.source_phase);
    EACH_WORD(at, b->s.in)
        frame[at] = WIPED;
}

TOGETHER void digest(global state *b)
{
    global const uint *frame = frame_of(&b->s.out, b->m.sink_phase);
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
    stats[3] = b->m.sequence;
    stats[4] = b->first_wrong_frame;
    stats[5] = b->first_wrong_byte;
    stats[6] = b->least;
    stats[7] = b->most;
}

/* ring/src/latency.rs describes the buckets. */
PL_INLINE void time_frame(global state *b)
{
    ulong ticks = b->m.published - b->m.arrived;
    uint capped = min(ticks, (ulong)UINT_MAX), shift = 27 - clz(capped | 16);
    b->s.histogram[16 * shift + (capped >> shift)]++;
    b->least = b->sent == 0 ? ticks : min(b->least, ticks);
    b->most = max(b->most, ticks);
}

/* Counts the frame whose slot has been given back. */
ALONE void settle(global state *b)
{
    if (b->m.verdict == RUN && b->m.wrong == NOTHING_WRONG) {
        time_frame(b);
        b->sent++;
        b->m.sink_phase = after(b->m.sink_phase, b->s.out.phases);
    } else if (b->m.verdict == RUN && b->corrupt++ == 0) {
        b->first_wrong_frame = b->m.sequence;
        b->first_wrong_byte = 4 * b->m.wrong + 1;
    }
    b->frames += b->m.verdict == RUN;
    advance(b, 1);
    b->m.source_phase = after(b->m.source_phase, b->s.in.phases);
    if (b->frames == b->s.wanted)
        b->m.ending = FINISHED;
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
