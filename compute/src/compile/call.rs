//! The OpenCL C that calls a step's kernel. All that is known of its arguments and its launch goes
//! into that text, so that every step is launched alike, on either GPU.

use std::sync::LazyLock;

use itertools::{Itertools, iproduct};

use super::source::{HEADER, Wrapping};
use super::survey::{Argument, Signature};

const HEADERS: [&str; 6] = [
    HEADER,
    include_str!("include/work_items.h"),
    include_str!("include/atomics.h"),
    include_str!("include/sqrt.h"),
    include_str!("include/half_stores.h"),
    include_str!("include/printf.h"),
];
const IMAGE: &str = include_str!("include/image.h");
const CALL: &str = include_str!("include/call.h");

/// All that goes before any kernel.
pub static BUILT_INS: LazyLock<String> = LazyLock::new(|| {
    let widths = ["", "2", "3", "4", "8", "16"];
    // OpenCL saturates a NaN to 0, which libclc leaves undefined.
    let conversions = iproduct!(
        ["char", "short", "int", "long"],
        ["", "u"],
        widths,
        ["", "_rte", "_rtz", "_rtp", "_rtn"]
    );
    let conversions = conversions.map(|(integer, sign, width, rounding)| {
        let name = format!("convert_{sign}{integer}{width}_sat{rounding}");
        format!(
            "#define {name}(...) {name}(({{ __auto_type pl_value = (__VA_ARGS__); \
             pl_value == pl_value ? pl_value : (__typeof__(pl_value))0; }}))\n"
        )
    });
    let stores = iproduct!(["", "a"], widths, ["rtp", "rtn"]).map(|(aligned, width, rounding)| {
        let name = format!("vstore{aligned}_half{width}_{rounding}");
        format!("#define {name} pl_{name}\n")
    });
    HEADERS.concat() + &String::from_iter(conversions.chain(stores))
});

/// The sizes of a launch, in one to three dimensions.
pub struct Grid {
    /// Without them, the one dimension follows from the frame's length.
    pub global: Option<Vec<u32>>,
    pub local: Vec<u32>,
}

/// The parts of the call.
#[derive(Default)]
pub struct Call {
    pub arguments: Vec<String>,
    /// The sizes of local memory that they refer to, and the constants.
    locals: Vec<u64>,
    constants: Vec<Vec<u8>>,
    images: Vec<String>,
}

fn three(sizes: &[u32]) -> String {
    sizes.iter().chain(&[1; 2]).take(3).join(", ")
}

impl Call {
    /// That of a kernel with Peerlane's own signature.
    pub fn plain(kernel: &Signature) -> Self {
        let pointers = ["pl_in", "pl_out", "pl_parameters", "pl_state", "pl_frame"];
        let cast = |(argument, it): (&Argument, &str)| argument.pointer_to(it);
        Self {
            arguments: kernel.arguments.iter().zip(pointers).map(cast).collect(),
            ..Self::default()
        }
    }

    /// Gives a pointer to so many bytes of local memory.
    pub fn local(&mut self, bytes: u64) -> String {
        self.locals.push(bytes);
        format!("(__local void *)pl_local_{}", self.locals.len() - 1)
    }

    /// Gives a `constant` pointer to these bytes.
    pub fn constant(&mut self, bytes: Vec<u8>) -> String {
        self.constants.push(bytes);
        format!("pl_constant_{}", self.constants.len() - 1)
    }

    /// Gives an image of this `kind`, with a format such as `CLK_R, CLK_FLOAT`, at an address.
    pub fn image(&mut self, kind: &str, address: &str, size: &[u32], format: &str) -> String {
        self.images
            .push(format!("{{ {{ {}, 1 }}, {format} }}", three(size)));
        format!("PL_IMAGE({kind}, {address}, {})", self.images.len() - 1)
    }

    pub fn wrapping(&self, kernel: &Signature, grid: &Grid) -> Wrapping {
        let (local, dimensions) = (&grid.local, grid.local.len());
        let global = grid
            .global
            .as_deref()
            .map_or("pl_items(), 1, 1".into(), three);
        let group_size: u32 = local.iter().product();
        let mut before = format!(
            "#define PL_EXPORT static constant\n#define PL_DIMENSIONS {dimensions}\n\
             #define PL_GLOBAL {global}\n#define PL_LOCAL {}\n#define PL_GROUP_SIZE {group_size}\n",
            three(local)
        );
        before += &BUILT_INS;
        if !self.images.is_empty() {
            before += &format!("#define PL_IMAGES {}\n{IMAGE}", self.images.join(", "));
        }
        before += CALL;

        let (aligned, mut after) = ("__attribute__((__aligned__(128)))", String::new());
        for (at, bytes) in self.constants.iter().enumerate() {
            let bytes = bytes.iter().format(",");
            after +=
                &format!("static __constant uchar pl_constant_{at}[] {aligned} = {{ {bytes} }};\n");
        }
        after += "__kernel void pl_call(PL_ARGUMENTS)\n{\n";
        for (at, bytes) in self.locals.iter().enumerate() {
            after += &format!("__local uchar pl_local_{at}[{bytes}] {aligned};\n");
        }
        let is_whole = |at: usize| {
            grid.global
                .as_ref()
                .is_some_and(|it| it[at] % local[at] == 0)
        };
        for at in (0..dimensions).filter(|&it| !is_whole(it)) {
            after += &format!("if (get_global_id({at}) >= get_global_size({at})) return;\n");
        }
        after += &format!("{}({});\n}}\n", kernel.name, self.arguments.join(", "));
        Wrapping { before, after }
    }
}
