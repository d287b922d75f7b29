//! Blurs ten frames on the GPU, and prints the sum of the bytes of each.

use std::time::Duration;

fn blur() -> Result<(), peerlane::Error> {
    let mut board = peerlane::Board::open()?;
    board.load_kernel("/usr/share/peerlane/kernels/filter.hsaco")?;
    board.set_frame_limit(Some(10));

    let mut stream = board.start()?;
    while let Some(frame) = stream.next(Duration::from_secs(5))? {
        let sum: u64 = frame.bytes().iter().map(|&byte| u64::from(byte)).sum();
        println!("frame {}: sum {sum}", frame.sequence());
    }
    println!("{} lost", stream.stop().counts.lost);
    Ok(())
}

fn main() {
    if let Err(error) = blur() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}
