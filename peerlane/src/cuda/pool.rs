//! Two rings in pinned memory, one after the other.

use gpu_cuda::{Gpu, Pinned};
use pcie::{Mapping, Size};
use ring::Layout;

use super::GpuError;
use crate::stream::Error;

/// The frames of a ring, unless they are so large that it would have fewer than two.
const USUAL_RING: Size = Size::mib(64);

pub struct Pool {
    pub layout: Layout,
    pub inbound: Pinned,
    pub outbound: Option<Pinned>,
}

/// As many slots of `room` as are of use and fit.
fn layout(room: Size, most_slots: u32, rings: u64, have: Option<Size>) -> Result<Layout, Error> {
    let mut layouts = (1..=most_slots)
        .rev()
        .filter_map(|slots| Layout::new(slots, room));
    let need = |layout: Layout| Size(rings * layout.size().0);
    let fits = |&layout: &Layout| {
        (layout.slots() <= 2 || layout.frames_size() <= USUAL_RING)
            && have.is_none_or(|have| need(layout) <= have)
    };
    layouts.find(fits).ok_or_else(|| {
        let need = Layout::new(1, room).map_or(room, need);
        GpuError::SmallPool {
            need,
            have: have.unwrap_or(Size(0)),
        }
        .into()
    })
}

impl Pool {
    /// In the caller's `own` memory, if there is any. Every flag is 0.
    pub fn new(
        gpu: &Gpu,
        own: Option<Mapping>,
        room: Size,
        most_slots: u32,
        frames_return: bool,
    ) -> Result<Self, Error> {
        let rings = 1 + usize::from(frames_return);
        let have = own.as_ref().map(|own| Size(own.len() as u64));
        let layout = layout(room, most_slots, rings as u64, have)?;
        let len = usize::try_from(layout.size().0).unwrap_or(usize::MAX);
        let whole = match own {
            Some(own) => gpu.pin(own.part(0, rings * len)?)?,
            None => gpu.allocate_pinned(rings * len)?,
        };
        let ring = |index: usize| {
            let ring = whole.part(index * len, len)?;
            let records = vec![0; usize::try_from(layout.first_frame()).unwrap_or(0)];
            ring.memory().write_bytes(0, &records)?;
            Ok::<_, Error>(ring)
        };
        Ok(Self {
            layout,
            inbound: ring(0)?,
            outbound: frames_return.then(|| ring(1)).transpose()?,
        })
    }

    /// The rings of a pool whose frames return.
    pub fn both(&self) -> [&Pinned; 2] {
        [
            &self.inbound,
            self.outbound.as_ref().unwrap_or(&self.inbound),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slots_follow_the_frame_and_the_callers_pool() {
        let slots = |room, have| layout(room, 256, 2, have).map(Layout::slots);
        assert_eq!(slots(Size(64), None).unwrap(), 256);
        assert_eq!(slots(Size::mib(8), None).unwrap(), 8);
        assert_eq!(slots(Size::mib(128), None).unwrap(), 2);
        assert_eq!(slots(Size::mib(1), Some(Size::mib(8))).unwrap(), 3);
        assert!(
            slots(Size::mib(1), Some(Size::mib(2)))
                .unwrap_err()
                .is_bad_input()
        );
    }
}
