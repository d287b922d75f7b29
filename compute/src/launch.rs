//! `PEERLANE_LAUNCH`: how the launch and the output follow from a frame's length.

const VERSION: u32 = 1;
/// Leaves room to round up to whole groups.
const MOST_ITEMS: u32 = 1 << 31;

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

/// What a kernel declares of its launch.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    items: Items,
    least_input_bytes: u32,
    output: Output,
}

impl Launch {
    /// Checks the bytes of the declaration.
    pub fn parse(settings: Option<&[u8]>) -> Result<Self, String> {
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
        let [VERSION, per_item, items, least, output_per_item, output] = words[..] else {
            return Err("it was built for another version of Peerlane; compile it again".into());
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
            output,
        };
        launch.output_bytes(launch.least_input_bytes)?;
        Ok(launch)
    }

    /// The work-items for an input of this length.
    pub fn items(self, input_bytes: u32) -> u32 {
        match self.items {
            Items::OneForBytes(bytes) => input_bytes.div_ceil(bytes),
            Items::Fixed(items) => items,
        }
    }

    /// The length of the output, if the kernel takes such an input.
    pub fn output_bytes(self, input_bytes: u32) -> Result<u32, String> {
        let (least, items) = (self.least_input_bytes, self.items(input_bytes));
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
