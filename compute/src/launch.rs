//! `PEERLANE_LAUNCH`: how the launch and the output follow from a frame's length.

use crate::description::Chain;
use crate::gcn::Groups;

/// Leaves room to round up to whole groups.
pub const MOST_ITEMS: u32 = 1 << 31;

#[derive(Clone, Copy, Debug)]
enum Items {
    OneForBytes(u32),
    Fixed(u32),
}

#[derive(Clone, Copy, Debug)]
enum Output {
    AsInput,
    ForEachItem(u32),
    Fixed(u32),
}

/// What becomes of items that fill no whole work-group.
#[derive(Clone, Copy, Debug, PartialEq)]
enum LastGroup {
    Short,
    RoundedUp,
    Refused,
}

/// What a kernel declares of its launch.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    items: Items,
    least_input_bytes: u32,
    most_input_bytes: u32,
    output: Output,
    group_size: u32,
    last_group: LastGroup,
}

impl Launch {
    /// Checks the bytes of the declaration. A kernel that `needs_whole_groups` calls `barrier` or
    /// `get_local_size`, and a short group would silently change its results.
    pub fn parse(
        settings: Option<&[u8]>,
        group_size: u32,
        needs_whole_groups: bool,
    ) -> Result<Self, String> {
        let settings = settings.ok_or(
            "it does not say how many work-items a frame gets; \
             add a line such as `PEERLANE_LAUNCH(.input_bytes_per_item = 4);`",
        )?;
        let words = Vec::from_iter(
            settings
                .as_chunks()
                .0
                .iter()
                .map(|&it| u32::from_le_bytes(it)),
        );
        let ([per_item, items, least, output_per_item, output], rounds_up) = match words[..] {
            // Its code counts on whole groups, which were all that there was.
            [1, a, b, c, d, e] => ([a, b, c, d, e], true),
            [2, a, b, c, d, e, whole_groups] => ([a, b, c, d, e], whole_groups != 0),
            _ => {
                return Err(
                    "it was built for another version of Peerlane; compile it again".into(),
                );
            }
        };
        let items = match (per_item, items) {
            (1.., 0) => Ok(Items::OneForBytes(per_item)),
            (0, 1..) => Ok(Items::Fixed(items)),
            _ => Err("PEERLANE_LAUNCH needs exactly one of .input_bytes_per_item and .items"),
        }?;
        let output = match (output_per_item, output) {
            (0, 0) => Ok(Output::AsInput),
            (_, 0) => Ok(Output::ForEachItem(output_per_item)),
            (0, _) => Ok(Output::Fixed(output)),
            _ => Err("PEERLANE_LAUNCH takes only one of .output_bytes_per_item and .output_bytes"),
        }?;
        let launch = Self {
            items,
            least_input_bytes: least.max(1),
            most_input_bytes: u32::MAX,
            output,
            group_size: group_size.max(1),
            last_group: match (rounds_up, needs_whole_groups) {
                (true, _) => LastGroup::RoundedUp,
                (_, true) => LastGroup::Refused,
                _ => LastGroup::Short,
            },
        };
        launch.length(launch.least_input_bytes)?;
        if let Items::Fixed(items) = items {
            launch.check_groups(items)?;
        }
        Ok(launch)
    }

    /// That of a chain's step, whose code keeps its extra work-items out of the kernel.
    pub(crate) fn of_step(chain: &Chain, groups: u32, group_size: u32) -> Self {
        Self {
            items: Items::Fixed(groups.saturating_mul(group_size)),
            least_input_bytes: chain.input_bytes[0],
            most_input_bytes: chain.input_bytes[1],
            output: chain.output_bytes.map_or(Output::AsInput, Output::Fixed),
            group_size,
            last_group: LastGroup::RoundedUp,
        }
    }

    /// The work-groups for an input of this length.
    pub fn groups(self, input_bytes: u32) -> Groups {
        let exact = Groups::of(self.items(input_bytes), self.group_size);
        match self.last_group {
            LastGroup::RoundedUp => exact.count.into(),
            _ => exact,
        }
    }

    /// The length of the output, if the kernel takes such an input.
    pub fn output_bytes(self, input_bytes: u32) -> Result<u32, String> {
        let bytes = self.length(input_bytes)?;
        self.check_groups(self.items(input_bytes)).map(|()| bytes)
    }

    fn check_groups(self, items: u32) -> Result<(), String> {
        let size = self.group_size;
        if self.last_group != LastGroup::Refused || items.is_multiple_of(size) {
            return Ok(());
        }
        Err(format!(
            "a kernel that calls barrier or get_local_size needs whole work-groups, and {items} \
             work-items are no multiple of {size}; change that number or reqd_work_group_size, or \
             add `.whole_groups = true` to PEERLANE_LAUNCH and keep the extra ones inside the frame"
        ))
    }

    fn items(self, input_bytes: u32) -> u32 {
        match self.items {
            Items::OneForBytes(bytes) => input_bytes.div_ceil(bytes),
            Items::Fixed(items) => items,
        }
    }

    fn length(self, input_bytes: u32) -> Result<u32, String> {
        let (least, items) = (self.least_input_bytes, self.items(input_bytes));
        if least == self.most_input_bytes && input_bytes != least {
            return Err(format!(
                "the chain's input_size is {least} bytes, and these frames have {input_bytes}; change the frame size"
            ));
        }
        if input_bytes < least {
            return Err(format!(
                "the kernel needs frames of at least {least} bytes, and these have {input_bytes}; use larger frames"
            ));
        }
        let bytes = match self.output {
            Output::AsInput => Some(input_bytes),
            Output::ForEachItem(bytes) => items.checked_mul(bytes),
            Output::Fixed(bytes) => Some(bytes),
        };
        bytes.filter(|_| items <= MOST_ITEMS).ok_or_else(|| {
            format!(
                "a frame of {input_bytes} bytes would take more than {MOST_ITEMS} work-items or \
                 4 GiB of output; check PEERLANE_LAUNCH, or use smaller frames"
            )
        })
    }
}
