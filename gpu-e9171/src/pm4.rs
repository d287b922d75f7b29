//! PM4 packets for a gfx8 compute ring, as words. The ring reads them little-endian.

use pcie::GpuAddr;

/// A packet of one word that does nothing.
pub const NOP: u32 = 0xffff_1000;
/// The largest power of two that fits a copy's 21-bit count.
pub const MAX_COPY: u32 = 1 << 20;
/// The most words in one command buffer.
pub const MAX_WORDS: u32 = 0xf_ffff;

/// The length of a copy's packet, and of a fill's.
pub const COPY_WORDS: usize = 7;

const NO_OPERATION: u32 = 0x10;
const DISPATCH_DIRECT: u32 = 0x15;
const WRITE_DATA: u32 = 0x37;
const WAIT_REG_MEM: u32 = 0x3c;
const INDIRECT_BUFFER: u32 = 0x3f;
const COPY_DATA: u32 = 0x40;
const EVENT_WRITE: u32 = 0x46;
const RELEASE_MEM: u32 = 0x49;
const DMA_DATA: u32 = 0x50;
const ACQUIRE_MEM: u32 = 0x58;
const SET_SH_REG: u32 = 0x76;
const FOR_COMPUTE: u32 = 1 << 1;

const FIRST_SH_REGISTER: u32 = 0x2c00;
pub const COMPUTE_START_X: u32 = 0x2e04;
pub const COMPUTE_PGM_LO: u32 = 0x2e0c;
pub const COMPUTE_PGM_RSRC1: u32 = 0x2e12;
pub const COMPUTE_RESOURCE_LIMITS: u32 = 0x2e15;
pub const COMPUTE_USER_DATA_0: u32 = 0x2e40;
pub const VM_CONTEXT1_CNTL: u32 = 0x505;
pub const VM_CONTEXT1_PROTECTION_FAULT_STATUS: u32 = 0x537;
pub const HDP_DEBUG0: u32 = 0xbcc;
pub const HDP_MEM_COHERENCY_FLUSH_CNTL: u32 = 0x1520;
const GPU_HDP_FLUSH_REQ: u32 = 0x1537;
const GPU_HDP_FLUSH_DONE: u32 = 0x1538;
/// A job does not know its pipe. amdgpu has no queue on the one that this bit is meant for.
const FLUSH_BIT: u32 = 1 << 9;

const L2_NON_COHERENT: u32 = 1 << 3;
const L2_WRITE_BACK: u32 = 1 << 18;
const VECTOR_CACHE: u32 = 1 << 22;
const L2_INVALIDATE: u32 = 1 << 23;
const SCALAR_CACHE: u32 = 1 << 27;
const INSTRUCTION_CACHE: u32 = 1 << 29;
/// gfx8 cannot invalidate its L2 without writing it back.
const INVALIDATE_L2: u32 = L2_INVALIDATE | L2_WRITE_BACK;
/// Each compute unit has its own, which write through to the L2.
pub const INVALIDATE_L1: u32 = VECTOR_CACHE | SCALAR_CACHE;
pub const INVALIDATE_ALL: u32 = INVALIDATE_L2 | INVALIDATE_L1 | INSTRUCTION_CACHE;
/// amdgpu makes user space's memory non-coherent, which a write-back alone would pass over.
pub const WRITE_BACK: u32 = L2_WRITE_BACK | L2_NON_COHERENT;

const CONFIRMED: u32 = 1 << 20;
const TO_MEMORY_CONFIRMED: u32 = 5 << 8 | CONFIRMED;
/// In units of 16 clocks.
const POLL_INTERVAL: u32 = 10;

/// How a word in memory is compared with a reference.
#[derive(Clone, Copy, Debug)]
pub enum Compare {
    Below = 1,
    Equal = 3,
    NotEqual = 4,
    AtLeast = 5,
}

/// Holds if `word & mask` compares so with `reference`.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub mask: u32,
    pub compare: Compare,
    pub reference: u32,
}

/// A command buffer that a jump leads to.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub address: GpuAddr,
    pub words: u32,
    /// A jump may have to ask again for the privilege that its job has.
    pub is_privileged: bool,
}

impl Target {
    fn control(self) -> u32 {
        self.words | u32::from(self.is_privileged) << 31
    }
}

#[expect(clippy::cast_possible_truncation, reason = "takes each half")]
pub fn halves(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

/// That of a packet of so many `words` in all.
fn header(opcode: u32, words: usize) -> u32 {
    let [count, _] = halves((words as u64).wrapping_sub(2));
    3 << 30 | (count & 0x3fff) << 16 | opcode << 8
}

// A loop's program has tens of thousands.
#[inline(always)]
fn packet(opcode: u32, flags: u32, body: &[&[u32]]) -> Vec<u32> {
    let len = 1 + body.iter().map(|it| it.len()).sum::<usize>();
    let mut words = Vec::with_capacity(len);
    words.push(header(opcode, len) | flags);
    for part in body {
        words.extend_from_slice(part);
    }
    words
}

/// The first of so many `words` that do nothing, whatever the others are.
pub fn skip(words: usize) -> u32 {
    header(NO_OPERATION, words)
}

/// All of them.
pub fn skipped(words: usize) -> Vec<u32> {
    let rest = std::iter::repeat(NOP);
    [skip(words)].into_iter().chain(rest).take(words).collect()
}

/// Sets registers that follow each other; at least one.
pub fn set_registers(first: u32, values: &[u32]) -> Vec<u32> {
    packet(
        SET_SH_REG,
        FOR_COMPUTE,
        &[&[first - FIRST_SH_REGISTER], values],
    )
}

/// Starts the shader that the registers describe, and goes on at once.
pub fn dispatch(groups: u32, last_is_short: bool) -> Vec<u32> {
    let (enable, partial, from_origin) = (1, 2 * u32::from(last_is_short), 4);
    packet(
        DISPATCH_DIRECT,
        FOR_COMPUTE,
        &[&[groups, 1, 1, enable | partial | from_origin]],
    )
}

pub fn wait_for_shaders() -> Vec<u32> {
    let (cs_partial_flush, index) = (7, 4 << 8);
    packet(EVENT_WRITE, 0, &[&[cs_partial_flush | index]])
}

/// Goes on at once. When all shaders so far have ended, their results reach memory, and then `value`.
pub fn release(at: GpuAddr, value: u32) -> Vec<u32> {
    // Those of amdgpu's own fences: the L2's write-back, and the invalidation of both levels.
    let (cache_flush_and_invalidate, caches) = (0x14, 7 << 15);
    end_of_pipe(cache_flush_and_invalidate | caches, at, value)
}

/// The same, but it leaves the caches alone.
pub fn signal(at: GpuAddr, value: u32) -> Vec<u32> {
    let bottom_of_pipe = 0x28;
    end_of_pipe(bottom_of_pipe, at, value)
}

fn end_of_pipe(event: u32, at: GpuAddr, value: u32) -> Vec<u32> {
    let (index, one_word) = (5 << 8, 1 << 29);
    packet(
        RELEASE_MEM,
        0,
        &[&[event | index, one_word], &halves(at.0), &[value, 0]],
    )
}

/// Whether one [`refresh`] serves both.
pub fn share_a_refresh(at: GpuAddr, other: GpuAddr) -> bool {
    at.0 >> 8 == other.0 >> 8
}

/// Invalidates the L2 for the 256 bytes around one address. A shader that is running keeps the rest.
pub fn refresh(at: GpuAddr) -> Vec<u32> {
    packet(
        ACQUIRE_MEM,
        0,
        &[&[INVALIDATE_L2, 1, 0], &halves(at.0 >> 8), &[POLL_INTERVAL]],
    )
}

/// Acts on the caches at every address, and waits until that is done.
pub fn flush(actions: u32) -> Vec<u32> {
    packet(
        ACQUIRE_MEM,
        0,
        &[&[actions, u32::MAX, 0xff, 0, 0, POLL_INTERVAL]],
    )
}

pub fn write(at: GpuAddr, value: u32) -> [u32; 5] {
    let [low, high] = halves(at.0);
    [header(WRITE_DATA, 5), TO_MEMORY_CONFIRMED, low, high, value]
}

/// Copies 1 to [`MAX_COPY`] bytes past the L2, and waits for them. Through the L2 it would read a
/// whole line, and with it a register's neighbours.
pub fn copy(from: GpuAddr, to: GpuAddr, len: u32) -> [u32; COPY_WORDS] {
    dma(0, from.0, to, len)
}

/// Likewise repeats a word, over whole words.
pub fn fill(word: u32, to: GpuAddr, len: u32) -> [u32; COPY_WORDS] {
    let from_packet = 2 << 29;
    dma(from_packet, word.into(), to, len)
}

fn dma(source: u32, from: u64, to: GpuAddr, len: u32) -> [u32; COPY_WORDS] {
    let (first, synchronous) = (header(DMA_DATA, COPY_WORDS), 1 << 31);
    let [from, to] = [from, to.0].map(halves);
    [
        first,
        synchronous | source,
        from[0],
        from[1],
        to[0],
        to[1],
        len,
    ]
}

pub fn timestamp(at: GpuAddr) -> Vec<u32> {
    let (from_clock, two_words) = (9, 1 << 16);
    let control = from_clock | two_words | TO_MEMORY_CONFIRMED;
    packet(COPY_DATA, 0, &[&[control, 0, 0], &halves(at.0)])
}

/// Copies an aligned word, or two, through the L2.
pub fn copy_cached(from: GpuAddr, to: GpuAddr, is_double: bool) -> Vec<u32> {
    let (from_memory, two_words) = (1, u32::from(is_double) << 16);
    let control = from_memory | two_words | TO_MEMORY_CONFIRMED;
    packet(COPY_DATA, 0, &[&[control], &halves(from.0), &halves(to.0)])
}

pub fn copy_register(register: u32, to: GpuAddr) -> Vec<u32> {
    packet(
        COPY_DATA,
        0,
        &[&[TO_MEMORY_CONFIRMED, register, 0], &halves(to.0)],
    )
}

/// Asks, and waits until it is done.
pub fn flush_hdp() -> Vec<u32> {
    let control = Compare::Equal as u32 | 1 << 6;
    let registers = [control, GPU_HDP_FLUSH_REQ, GPU_HDP_FLUSH_DONE];
    packet(
        WAIT_REG_MEM,
        0,
        &[&registers, &[FLUSH_BIT, FLUSH_BIT, POLL_INTERVAL]],
    )
}

pub fn invalidate_hdp() -> Vec<u32> {
    packet(WRITE_DATA, 0, &[&[CONFIRMED, HDP_DEBUG0, 0, 1]])
}

pub fn wait(at: GpuAddr, condition: Condition) -> Vec<u32> {
    let (in_memory, uncached) = (1 << 4, 1 << 10);
    let control = condition.compare as u32 | in_memory | uncached;
    let test = [condition.reference, condition.mask, POLL_INTERVAL];
    packet(WAIT_REG_MEM, 0, &[&[control], &halves(at.0), &test])
}

/// Must end its command buffer.
pub fn jump(to: Target) -> Vec<u32> {
    let (chain, valid) = (1 << 20, 1 << 23);
    packet(
        INDIRECT_BUFFER,
        0,
        &[&halves(to.address.0), &[to.control() | chain | valid]],
    )
}

/// What a branch goes by: whether the aligned eight bytes `at`, cut to `mask`, compare so with `reference`.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    pub at: GpuAddr,
    pub mask: u64,
    pub compare: Compare,
    pub reference: u64,
}

impl Branch {
    /// How many bytes before the end of its packet the part of the reference lies that counts.
    pub fn reference_from_end(self) -> u64 {
        32 - 4 * u64::from(self.mask.trailing_zeros() >= 32)
    }

    pub fn on_word(at: GpuAddr, condition: Condition) -> Self {
        let shift = 8 * (at.0 & 4);
        Self {
            at: GpuAddr(at.0 & !7),
            mask: u64::from(condition.mask) << shift,
            compare: condition.compare,
            reference: u64::from(condition.reference) << shift,
        }
    }

    /// Must end its command buffer.
    pub fn packet(self, then: Target, otherwise: Target) -> Vec<u32> {
        let if_else = 2;
        let body: [&[u32]; _] = [
            &[if_else | (self.compare as u32) << 8],
            &halves(self.at.0),
            &halves(self.mask),
            &halves(self.reference),
            &halves(then.address.0),
            &[then.control()],
            &halves(otherwise.address.0),
            &[otherwise.control()],
        ];
        packet(INDIRECT_BUFFER, 0, &body)
    }
}
