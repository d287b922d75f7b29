//! The size of a launch.

/// So many work-groups, of which the last may be short. A plain number is that many whole ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Groups {
    /// With the last.
    pub count: u32,
    /// How many work-items the last one lacks.
    missing: u32,
}

impl Groups {
    /// Exactly so many `items`, in groups of `size`.
    pub(crate) fn of(items: u32, size: u32) -> Self {
        Self {
            count: items.div_ceil(size),
            missing: (size - items % size) % size,
        }
    }

    /// All their work-items, where a whole one has `size`.
    pub fn items(self, size: u32) -> u32 {
        self.count.saturating_mul(size).saturating_sub(self.missing)
    }

    /// Those of the last, if it is short.
    pub fn short(self, size: u32) -> Option<u32> {
        (self.missing > 0).then(|| size.saturating_sub(self.missing).max(1))
    }
}

impl From<u32> for Groups {
    fn from(count: u32) -> Self {
        Self { count, missing: 0 }
    }
}
