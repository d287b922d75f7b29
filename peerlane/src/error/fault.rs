//! What only a loop can run into.

use std::time::Duration;

use pcie::{BusAddr, Size};

/// A cause, with its fix.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Fault {
    #[error(
        "the card {name:?} would have to reach bus address {address}, and gets only {bits} bits of \
         it; write the \"_high\" value too, or set its dma_bits and stream.route = \
         \"direct-push\" and plan again"
    )]
    OutOfReach {
        name: String,
        address: BusAddr,
        bits: u8,
    },
    #[error(
        "the loop moves whole 32-bit words, so it cannot take or give frames of {0}; choose a multiple of 4"
    )]
    OddFrames(Size),
    #[error("the GPU has nothing to wait for; add source.ready, which announces frames")]
    NoInputWord,
    #[error(
        "the card {0:?} would take an output whose copy has failed; add each_frame, a write that \
         tells it that the output is whole"
    )]
    Unannounced(String),
    #[error(
        "a result did not read back from a card's output, so the card was not told of it; see \
         `peerlane doctor`. If output cannot be read, have the card count the words of each frame, \
         and set counts_output = true"
    )]
    OutputDiffers,
    #[error(
        "the loop cannot be unrolled over the {table}'s {buffers} buffers; use up to 32, or a power of two up to 512"
    )]
    Buffers { table: &'static str, buffers: u64 },
    #[error(
        "amdgpu would end the loop after {0:?} and reset the GPU; load it with \
         lockup_timeout=10000,-1,10000,10000, as Peerlane's amdgpu.conf does"
    )]
    JobTimeout(Duration),
    #[error("the GPU did not start the loop in {0:?}; see dmesg")]
    NotStarted(Duration),
    #[error("the loop has ended, so it takes no parameters")]
    Ended,
    #[error("the loop was aborted, by a card, a reboot, or a function being unbound")]
    Aborted,
    #[error(
        "a GPU page fault of another program could have hidden one of the loop's; see dmesg, and \
         keep other programs off the GPU"
    )]
    ForeignPageFault,
    #[error(
        "a frame was lost, and overrun is \"stop\"; slow the source down, or choose wait or skip"
    )]
    Overrun,
    #[error(
        "at frame {0}, the source gave a wrong length or its count went back; \
         make the frame size, and any packet_size, agree with it"
    )]
    BadInput(u64),
    #[error("the DMA engine reported an error; check the design and its addresses")]
    Dma,
    #[error(
        "the DMA engine did not fetch a frame in {0:?}; reset the FPGA, or raise source.timeout_seconds"
    )]
    SourceStuck(Duration),
    #[error(
        "the source was silent for {0:?}; check its start writes, or raise its timeout_seconds, \
         to inf if it is triggered. `peerlane selftest` shows its registers"
    )]
    Silent(Duration),
    #[error(
        "the GPU hung for {0:.1?}, so the module stopped the sink, and has the GPU reset unless it \
         goes on; see dmesg, and keep other programs off the GPU. An attended loop also hangs \
         while its process is held up"
    )]
    Stalled(Duration),
}

impl Fault {
    /// Whether the configuration or an option is to blame, rather than the run.
    pub fn is_bad_input(&self) -> bool {
        matches!(
            self,
            Self::OutOfReach { .. }
                | Self::OddFrames(_)
                | Self::NoInputWord
                | Self::Unannounced(_)
                | Self::Buffers { .. }
        )
    }
}
