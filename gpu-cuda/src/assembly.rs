//! A step's PTX as inline assembly. `steps.cu` declares the registers that it uses.

const BARRIER: &str = "bar.sync 1, pl_threads;";
/// The same for a group that ends inside a warp, whose other threads never come.
const COUNTING_BARRIER: &str = "{ .reg .b32 pl_count; .reg .pred pl_is_early;
    add.u32 pl_due, pl_due, pl_size;
    red.release.cta.shared.add.u32 [pl_arrivals], 1;
    pl_look: ld.acquire.cta.shared.u32 pl_count, [pl_arrivals];
    sub.u32 pl_count, pl_count, pl_due;
    setp.lt.s32 pl_is_early, pl_count, 0;
    @pl_is_early bra pl_look; }";

/// Gives a C string, and the bytes of local memory that it needs.
///
/// Each `.shared` variable becomes an address in one array, which all steps use in turn.
pub fn of(ptx: &str, counts_arrivals: bool) -> (String, u64) {
    let (mut string, mut end) = (String::from("\""), 0_u64);
    for line in ptx.lines() {
        let line = match shared(line) {
            Some((name, alignment, bytes)) => {
                let start = end.next_multiple_of(alignment.clamp(1, 128));
                end = start.saturating_add(bytes).min(u32::MAX.into());
                format!(".reg .b64 {name}; add.u64 {name}, pl_local, {start};")
            }
            None if counts_arrivals && line == BARRIER => COUNTING_BARRIER.replace('\n', ""),
            None => line.to_owned(),
        };
        string += &line
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('%', "%%");
        string += "\\n";
    }
    (string + "\"", end)
}

/// The name, the alignment and the size in `.shared .align 4 .b8 name[64];`.
fn shared(line: &str) -> Option<(&str, u64, u64)> {
    let words = Vec::from_iter(line.trim_end_matches([']', ';']).split_whitespace());
    let [".shared", ".align", alignment, element, declared] = words[..] else {
        return None;
    };
    let (name, count) = declared.split_once('[').unwrap_or((declared, "1"));
    let bits: u64 = element.get(2..)?.parse().ok()?;
    Some((
        name,
        alignment.parse().ok()?,
        (bits / 8).saturating_mul(count.parse().ok()?),
    ))
}
