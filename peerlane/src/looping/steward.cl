/* The loop's arithmetic. The command processor holds only constants, so these kernels count,
 * judge and time each frame, and leave words for it to jump on or to copy into registers.
 *
 * books.rs has the other side of `settings` and `mail`. After a change, run
 * scripts/embed-kernel on this file, into steward_code.rs.
 */

#define GROUP 64
#define ALONE kernel __attribute__((reqd_work_group_size(1, 1, 1)))
#define TOGETHER kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))

enum { CARD, PACKETS, MEMORY };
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
    uint slots, words, stride_words, turns;
} ring;

typedef struct {
    ring in, out;
    /* In the control block. */
    global ulong *tally, *histogram;
    /* Among the arguments of the user's kernel. */
    global ulong *input_argument, *output_argument, *sequence_argument;
    global const uint *reference, *completions;
    ulong wanted, hertz;
    uint source, overrun, verifies, reference_frames;
    /* How many frames the source can hold for us. */
    uint backlog, acknowledged;
    uint packets, packet_bytes;
    /* What the design's counters start from. */
    uint first_made, first_dropped, first_taken;
    uint compares_checksum;
} settings;

/* What the command processor reads or writes. */
typedef struct {
    ulong started, arrived, now, published;
    uint verdict, output_bytes;
    ulong sequence;
    uint ending, wrong, source_turn, sink_turn;
    /* Copies of registers, and values for them. */
    uint made, dropped, fetched, stored, taken, errors, checksum, first_errors, first_checksum, fault_status;
} mail;

typedef struct {
    mail m;
    settings s;
    /* The frame in hand, as the source counts from 0, and a card's number for its frame 0. */
    ulong number, first_sequence;
    ulong frames, sent, corrupt, rejected, mismatches;
    /* Lost frames that left a gap in the numbers; that the source admits to; that the pattern shows. */
    ulong missed, dropped, unnumbered;
    ulong trial_began, least, most, first_wrong_frame, first_wrong_byte;
    uint manner, skipped_in_a_row, reference_frame, digest;
} books;

PL_INLINE ulong lost(global const books *b) { return b->missed + max(b->dropped, b->unnumbered); }

PL_INLINE global uint *frame_of(global const ring *ring, uint turn)
{
    return ring->frames + (ulong)(turn % ring->slots) * ring->stride_words;
}

PL_INLINE uint after(uint turn, uint turns) { return turn + 1 == turns ? 0 : turn + 1; }

PL_INLINE void advance(global books *b, uint frames)
{
    uint count = max(b->s.reference_frames, 1u);
    b->number += frames;
    b->reference_frame = (b->reference_frame + frames % count) % count;
}

PL_INLINE void miss(global books *b, uint frames)
{
    b->missed += frames;
    advance(b, frames);
}

PL_INLINE uint end(global books *b, uint ending)
{
    b->m.ending = ending;
    return END;
}

/* The completions of a turn's frame. The turns go round their ring twice. */
PL_INLINE global const uint *completions_of(global const settings *s, uint turn)
{
    return s->completions + 2 * (turn % (s->in.turns / 2)) * s->packets;
}

PL_INLINE uint colour_of(global const settings *s, uint turn) { return turn < s->in.turns / 2 ? 2 : 0; }

/* Lengths are all that marks a frame's end, so after a wrong one nothing can be placed. */
PL_INLINE void check_packets(global books *b)
{
    global const settings *s = &b->s;
    global const uint *entries = completions_of(s, b->m.source_turn);
    for (uint at = get_local_id(0); at < s->packets; at += GROUP) {
        uint entry = entries[2 * at], bytes = min(4 * s->in.words - at * s->packet_bytes, s->packet_bytes);
        if ((entry & 0xfffff) != (bytes << 4 | 8 | colour_of(s, b->m.source_turn)))
            atomic_max(&b->m.ending, entry & 4 ? (uint)DMA_ERROR : (uint)BAD_INPUT);
    }
}

/* Only the low half of a sequence number is followed, so a card may count in 32 bits. */
PL_INLINE uint judge_card(global books *b)
{
    global const record *record = b->s.in.records + b->m.source_turn;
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
PL_INLINE uint judge_memory(global books *b, int ahead)
{
    uint buffers = b->s.backlog;
    if (ahead <= 0)
        return end(b, BAD_INPUT);
    if (ahead > buffers || !b->s.acknowledged)
        b->manner = OVERWRITES;
    if (ahead < buffers || b->manner == WAITS)
        return RUN;
    if (b->manner == OVERWRITES) {
        /* Whole rounds only, so that each turn keeps its buffer. */
        miss(b, ahead - 1 - (ahead - 1) % b->s.in.turns);
        return DISCARD;
    }
    if (b->manner == SAID_TO_WAIT) {
        b->manner = ON_TRIAL;
        b->trial_began = b->m.now;
    }
    ulong held = b->m.now - b->trial_began;
    if (held < b->s.hertz && held * (b->number + ahead) < 2 * (b->trial_began - b->m.started))
        return ASK_AGAIN;
    b->manner = WAITS;
    return RUN;
}

PL_INLINE bool has_newer(global const books *b, int ahead)
{
    global const settings *s = &b->s;
    uint next = after(b->m.source_turn, s->in.turns);
    if (s->source == CARD)
        return s->in.records[next].flag != 0;
    if (s->source == PACKETS)
        return (completions_of(s, next)[2 * s->packets - 2] & 2) == colour_of(s, next);
    return ahead > 1;
}

PL_INLINE uint first_word(global const books *b) { return (b->number + b->unnumbered) * b->s.in.words; }

/* A frame that the QDMA's source drops leaves no gap in our numbers, but one in the counter. */
PL_INLINE void follow_counter(global books *b)
{
    global const uint *frame = frame_of(&b->s.in, b->m.source_turn);
    uint words = b->s.in.words, ahead = frame[0] - first_word(b);
    if (words > 1 && (int)ahead > 0 && ahead % words == 0 && frame[words - 1] == frame[0] + words - 1)
        b->unnumbered += ahead / words;
}

PL_INLINE uint judge(global books *b)
{
    global const settings *s = &b->s;
    int ahead = b->m.made - s->first_made - b->number;
    uint verdict = b->m.ending ? END : s->source == CARD ? judge_card(b) : s->source == MEMORY ? judge_memory(b, ahead) : RUN;
    if (verdict >= ASK_AGAIN)
        return verdict;

    b->dropped += (uint)(b->m.dropped - s->first_dropped - b->dropped);
    if (verdict == RUN && s->verifies && !s->reference_frames && s->source != CARD)
        follow_counter(b);
    /* A source that is always ahead still gets one frame of each backlog through. */
    if (s->overrun == SKIP && b->skipped_in_a_row + 1 < s->backlog && has_newer(b, ahead))
        verdict = DISCARD;
    b->skipped_in_a_row = verdict == RUN ? 0 : b->skipped_in_a_row + 1;
    b->missed += verdict == DISCARD;
    return s->overrun == STOP && lost(b) ? end(b, OVERRUN) : verdict;
}

/* Decides what becomes of the frame that has arrived, and points the user's kernel at it. */
TOGETHER void admit(global books *b)
{
    global const settings *s = &b->s;
    if (s->source == PACKETS)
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
    *s->input_argument = (ulong)frame_of(&s->in, b->m.source_turn);
    *s->output_argument = (ulong)frame_of(&s->out, b->m.sink_turn);
}

#define EACH_WORD(at, ring) \
    for (uint at = get_global_id(0), words = (ring).words, step = get_global_size(0); at < words; at += step)

TOGETHER void compare(global books *b)
{
    global const uint *frame = frame_of(&b->s.in, b->m.source_turn);
    global const uint *file = b->s.reference + (ulong)b->reference_frame * b->s.in.words;
    uint first = first_word(b), has_file = b->s.reference_frames, wrong = NOTHING_WRONG;
    EACH_WORD(at, b->s.in)
        wrong = min(wrong, frame[at] == (has_file ? file[at] : first + at) ? NOTHING_WRONG : at);
    if (wrong != NOTHING_WRONG)
        atomic_min(&b->m.wrong, wrong);
}

/* Keeps an old frame from passing for a new one. */
TOGETHER void wipe(global books *b)
{
    global uint *frame = frame_of(&b->s.in, b->m.source_turn);
    EACH_WORD(at, b->s.in)
        frame[at] = WIPED;
}

TOGETHER void digest(global books *b)
{
    global const uint *frame = frame_of(&b->s.out, b->m.sink_turn);
    uint sum = 0;
    EACH_WORD(at, b->s.out)
        sum += frame[at];
    if (sum != 0)
        atomic_add(&b->digest, sum);
}

PL_INLINE void report(global books *b)
{
    global ulong *tally = b->s.tally;
    b->rejected += (uint)(b->m.errors - b->m.first_errors - b->rejected);
    tally[0] = b->frames;
    tally[1] = lost(b);
    tally[2] = b->corrupt + max(b->rejected, b->mismatches);
    tally[3] = b->m.sequence;
    tally[4] = b->first_wrong_frame;
    tally[5] = b->first_wrong_byte;
    tally[6] = b->least;
    tally[7] = b->most;
}

/* ring/src/latency.rs describes the buckets. */
PL_INLINE void time_frame(global books *b)
{
    ulong ticks = b->m.published - b->m.arrived;
    uint capped = min(ticks, (ulong)UINT_MAX), shift = 27 - clz(capped | 16);
    b->s.histogram[16 * shift + (capped >> shift)]++;
    b->least = b->sent == 0 ? ticks : min(b->least, ticks);
    b->most = max(b->most, ticks);
}

/* Counts the frame whose slot has been given back. */
ALONE void settle(global books *b)
{
    if (b->m.verdict == RUN && b->m.wrong == NOTHING_WRONG) {
        time_frame(b);
        b->sent++;
        b->m.sink_turn = after(b->m.sink_turn, b->s.out.turns);
    } else if (b->m.verdict == RUN && b->corrupt++ == 0) {
        b->first_wrong_frame = b->m.sequence;
        b->first_wrong_byte = 4 * b->m.wrong + 1;
    }
    b->frames += b->m.verdict == RUN;
    advance(b, 1);
    b->m.source_turn = after(b->m.source_turn, b->s.in.turns);
    if (b->frames == b->s.wanted)
        b->m.ending = FINISHED;
    report(b);
}

/* Whether the sink has taken all that it was given. */
ALONE void drained(global books *b)
{
    global const ring *out = &b->s.out;
    uint last = (b->m.sink_turn + out->turns - 1) % out->turns;
    bool is_busy = out->records ? out->records[last].flag != 0 : b->m.taken != (uint)(b->s.first_taken + b->sent);
    b->m.verdict = is_busy ? ASK_AGAIN : RUN;
}

/* Once it has. */
ALONE void audit(global books *b)
{
    uint found = b->m.checksum - b->m.first_checksum;
    if (b->s.compares_checksum && found != b->digest) {
        b->mismatches++;
        b->digest = found;
    }
    report(b);
}
