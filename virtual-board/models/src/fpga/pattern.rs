//! The test pattern: a little-endian 32-bit counter that runs on from frame to frame.

/// The counter's value at the start of a frame.
fn first_word(number: u64, len: usize) -> u32 {
    number.wrapping_mul(len.div_ceil(4) as u64) as u32
}

pub fn frame(number: u64, len: usize) -> Vec<u8> {
    let (mut data, first) = (vec![0; len.next_multiple_of(4)], first_word(number, len));
    for (word, index) in data.as_chunks_mut().0.iter_mut().zip(0..) {
        *word = first.wrapping_add(index).to_le_bytes();
    }
    data.truncate(len);
    data
}

/// The number of the frame that `data` is, from `earliest` on.
fn identify(data: &[u8], earliest: u64) -> Option<u64> {
    const LONGEST_GAP: u64 = 1 << 20;
    let first = u32::from_le_bytes(*data.first_chunk()?);
    let number = (earliest..earliest + LONGEST_GAP)
        .find(|&number| first_word(number, data.len()) == first)?;
    (data == frame(number, data.len())).then_some(number)
}

/// Whether `data` is a whole frame from `earliest` on, which then becomes the one after it.
pub fn follows(data: &[u8], earliest: &mut u64) -> bool {
    let number = identify(data, *earliest);
    number.inspect(|number| *earliest = number + 1).is_some()
}

/// Of its little-endian words, the last one filled up with zeroes.
pub fn sum(data: &[u8]) -> u32 {
    let (words, tail) = data.as_chunks();
    let last = tail
        .iter()
        .rfold(0, |word, &byte| word << 8 | u32::from(byte));
    let words = words.iter().map(|&word| u32::from_le_bytes(word));
    words.fold(last, u32::wrapping_add)
}

/// Flips one bit: in the byte at `at`, or else in the middle.
pub fn damage(data: &mut [u8], at: Option<u64>) {
    let at = at.map_or(data.len() / 2, |at| at as usize % data.len());
    data[at] ^= 0x10;
}
