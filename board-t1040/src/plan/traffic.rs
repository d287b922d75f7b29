//! Whether the frames fit the link between the SoC and the switch.

use std::fmt;

use pcie::{Link, Size};
use serde::{Deserialize, Serialize};

use super::request::Request;

/// The payload size that every device supports.
const PAYLOAD: u16 = 128;

/// The load on the link, against what it can carry at best.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    /// The link.
    pub link: Link,
    /// Payload bytes a second that it carries each way.
    pub capacity: u64,
    /// The bytes in one frame.
    pub frame_size: Size,
    /// How often each frame crosses the link in each direction.
    pub crossings: u8,
    /// Frames a second, if a rate was given.
    pub frame_rate: Option<f64>,
    /// Whether that rate fits.
    pub fits: Option<bool>,
}

impl Traffic {
    pub(super) fn of(request: &Request) -> Self {
        let mut traffic = Self {
            link: request.link,
            capacity: request.link.payload_rate(PAYLOAD),
            frame_size: request.frame_size,
            crossings: request.link_crossings,
            frame_rate: request.frame_rate,
            fits: None,
        };
        traffic.fits = request.frame_rate.map(|it| it <= traffic.highest_rate());
        traffic
    }

    /// The most frames a second; infinite for frames that stay inside the switch.
    pub fn highest_rate(self) -> f64 {
        self.capacity as f64 / self.bytes_a_frame()
    }

    fn bytes_a_frame(self) -> f64 {
        self.frame_size.0 as f64 * f64::from(self.crossings)
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            link, frame_size, ..
        } = self;
        if self.crossings == 0 {
            return write!(
                f,
                "on a direct route the frames stay inside the switch, off the {link} link"
            );
        }
        let way = if self.crossings == 1 {
            "through DDR"
        } else {
            "through DDR and back"
        };
        let megabytes = self.capacity / 1_000_000;
        write!(
            f,
            "the {link} link carries at most {megabytes} MB/s each way, or {:.1} frames of {frame_size} a second {way}",
            self.highest_rate()
        )?;
        if let Some((rate, fits)) = self.frame_rate.zip(self.fits) {
            let verdict = if fits { "fit" } else { "do not fit" };
            let load = rate * self.bytes_a_frame() / 1e6;
            write!(f, ", so {rate} a second ({load:.0} MB/s) {verdict}")?;
        }
        Ok(())
    }
}
