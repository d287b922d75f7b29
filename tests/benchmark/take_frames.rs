//! Times the Rust library: `take_frames SIZE FRAMES`.

use std::error::Error;
use std::time::{Duration, Instant};

fn main() -> Result<(), Box<dyn Error>> {
    let word = |at| std::env::args().nth(at).unwrap_or_default();
    let mut board = peerlane::Board::open()?;
    board.set_frame_size(word(1).parse()?);
    board.set_frame_limit(Some(word(2).parse()?));
    let mut stream = board.arm()?;
    let (began, mut frames) = (Instant::now(), 0);
    stream.start()?;
    while stream.next(Duration::from_secs(5))?.is_some() {
        frames += 1;
    }
    let seconds = began.elapsed().as_secs_f64();
    println!(r#"{{"frames": {frames}, "seconds": {seconds}}}"#);
    stream.stop().failure.map_or(Ok(()), |it| Err(it.into()))
}
