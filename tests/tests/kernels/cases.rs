//! The frames that each kernel gets.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use system_tests::root;

pub struct Case {
    pub name: &'static str,
    pub frames: Vec<Vec<u8>>,
    /// Empty for the kernel's own.
    pub parameters: Vec<u8>,
    /// Each frame's error word and output, if they are known from elsewhere than PoCL.
    pub expected: Option<String>,
}

impl Case {
    fn new(name: &'static str, frames: impl IntoIterator<Item = Vec<u8>>) -> Self {
        Self {
            name,
            frames: frames.into_iter().collect(),
            parameters: Vec::new(),
            expected: None,
        }
    }

    pub fn source(&self) -> PathBuf {
        let in_folder = |folder| root().join(folder).join(self.name).with_extension("cl");
        ["kernels", "tests/tests/kernels"]
            .map(in_folder)
            .into_iter()
            .find(|path| path.exists())
            .unwrap()
    }
}

fn line(error: u32, output: &[u8]) -> String {
    let mut line = format!("{error} ");
    output
        .iter()
        .for_each(|byte| write!(line, "{byte:02x}").unwrap());
    line + "\n"
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mix = |z: u64, shift: u32, factor| (z ^ z >> shift).wrapping_mul(factor);
        mix(
            mix(
                mix(self.0, 30, 0xbf58_476d_1ce4_e5b9),
                27,
                0x94d0_49bb_1331_11eb,
            ),
            31,
            1,
        )
    }

    fn frames(&mut self, name: &'static str, bytes: usize) -> Case {
        Case::new(
            name,
            [(); 3].map(|()| (0..bytes).map(|_| self.next().to_le_bytes()[0]).collect()),
        )
    }

    fn doubles(&mut self, count: usize, scale: f64) -> Vec<u8> {
        let double = |_| self.next().cast_signed() as f64 / 2f64.powi(63) * scale;
        (0..count).map(double).flat_map(f64::to_le_bytes).collect()
    }

    /// The bits of a float of any class, with many exponents near both ends and near 1.
    fn float_bits(&mut self, fraction_bits: u64, exponent_bits: u64) -> u64 {
        let top = (1 << exponent_bits) - 1;
        let exponents = [
            0,
            top,
            self.next() % 4,
            top - self.next() % 4,
            self.next() % top,
        ];
        let exponent = exponents
            .get(usize::from(self.next().to_le_bytes()[0] % 8))
            .copied();
        let exponent = exponent.unwrap_or(top / 2 - 4 + self.next() % 40);
        let fraction = self.next() >> (64 - fraction_bits);
        let fraction = match self.next() % 8 {
            0 | 1 => 0,
            2 => fraction >> (self.next() % fraction_bits),
            3 => fraction >> (fraction_bits - 3) << (fraction_bits - 3),
            _ => fraction,
        };
        ((self.next() & 1) << exponent_bits | exponent) << fraction_bits | fraction
    }

    fn floats(&mut self, items: usize) -> Vec<u8> {
        let mut frame: Vec<_> = (0..3 * items)
            .flat_map(|_| self.float_bits(52, 11).to_le_bytes())
            .collect();
        frame.extend(
            (0..3 * items).flat_map(|_| self.float_bits(23, 8).to_le_bytes().into_iter().take(4)),
        );
        frame
    }
}

/// Numbers whose roots lie within 2^-40 ulp of halfway between two doubles: the square of an odd
/// 54-bit number, less a small rest that leaves 53 bits.
fn hard_roots() -> Case {
    let squares = (-256..256).map(|n: i128| {
        let rest = 8 * n + 1;
        let mut root: i128 = 1;
        for bit in 3..55 {
            root += ((root * root - rest) >> bit & 1) << (bit - 1);
        }
        let root = root.max((1 << 54) - root);
        let exponent = 2 * i32::try_from(2 * n - 53).unwrap().clamp(-560, 450);
        (root * root - rest) as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent / 2)
    });
    let edges = [
        0.0,
        -0.0,
        1.0,
        4.0,
        f64::MAX,
        f64::MIN_POSITIVE,
        5e-324,
        f64::INFINITY,
    ];
    let near_powers = [1.0, 2.0, 4.0, 2f64.powi(-767)]
        .into_iter()
        .flat_map(|x: f64| [x.next_down(), x, x.next_up()]);
    let numbers: Vec<_> = squares.chain(edges).chain(near_powers).collect();
    let roots: Vec<_> = numbers
        .iter()
        .flat_map(|x| x.sqrt().to_le_bytes())
        .collect();
    let frame = numbers.into_iter().flat_map(f64::to_le_bytes).collect();
    Case {
        expected: Some(line(0, &roots)),
        ..Case::new("roots", [frame])
    }
}

/// An example's `.expected` file.
pub fn documented(name: &'static str) -> Case {
    let text =
        fs::read_to_string(root().join("kernels").join(name).with_extension("expected")).unwrap();
    let word = |text: &str| {
        text.strip_prefix("0x")
            .map_or_else(|| text.parse(), |hex| u32::from_str_radix(hex, 16))
            .unwrap()
    };
    let mut tokens = text
        .lines()
        .filter(|line| !line.starts_with('#'))
        .flat_map(str::split_whitespace);
    let (mut case, mut output, mut expected) = (Case::new(name, []), Vec::new(), String::new());
    let mut section = &mut case.parameters;
    while let Some(token) = tokens.next() {
        match token {
            "parameters" => {}
            "in" => {
                case.frames.push(Vec::new());
                section = case.frames.last_mut().unwrap();
            }
            "out" => section = &mut output,
            "error" => {
                section = &mut case.parameters;
                expected += &line(word(tokens.next().unwrap()), &std::mem::take(&mut output));
            }
            number if name == "controller" => {
                section.extend(number.parse::<f64>().unwrap().to_le_bytes())
            }
            number => section.extend(word(number).to_le_bytes()),
        }
    }
    Case {
        expected: Some(expected),
        ..case
    }
}

/// Parameters that the examples cannot work with are a fault, and give no NaN.
fn bad_parameters() -> impl Iterator<Item = Case> {
    let controller = |(entry, limit, code): (f64, f64, u32)| Case {
        parameters: [
            entry.to_le_bytes().repeat(4 * 32 * 32),
            limit.to_le_bytes().into(),
        ]
        .concat(),
        expected: Some(line(code, &[0; 256])),
        ..Case::new("controller", [1f64.to_le_bytes().repeat(32)])
    };
    let signalling = f64::from_bits(0x7ff0_0000_0000_0001);
    let limits = [f64::NAN, signalling, -1.0, f64::INFINITY, f64::NEG_INFINITY];
    let entries = [f64::NAN, f64::INFINITY, f64::MAX];
    let filter = |(weight, shift): (i32, i32)| Case {
        parameters: [1, 0, 0, 0, 0, 0, 0, 0, 0, weight, shift]
            .map(i32::to_le_bytes)
            .concat(),
        expected: Some(line(2, &[0; 4])),
        ..Case::new("filter", [vec![0; 4]])
    };
    (limits.map(|it| (1.0, it, 0x300)).into_iter())
        .chain(entries.map(|it| (it, 1.0, 0x200)))
        .map(controller)
        .chain([(32768, 0), (1, 32)].map(filter))
}

pub fn all() -> Vec<Case> {
    let mut random = Random(7);
    let sharpen = [37, 0, -3, 0, -3, 16, -3, 0, -3, 0, 2]
        .map(i32::to_le_bytes)
        .concat();
    let no_width = line(1, &[0; 8]);
    let plant = [
        random.doubles(4 * 32 * 32, 0.3),
        2f64.to_le_bytes().to_vec(),
    ]
    .concat();
    let inputs =
        [1.0, 1.0, 1.0, f64::MAX, f64::MAX, f64::MAX, 1.0].map(|scale| random.doubles(32, scale));
    let cases = [
        documented("filter"),
        documented("controller"),
        random.frames("filter", 4 * 1920 * 2 + 400),
        // A short last row, and a broken last pixel.
        Case {
            parameters: sharpen,
            ..random.frames("filter", 4 * 37 * 9 + 43)
        },
        Case {
            parameters: vec![0; 44],
            expected: Some(no_width),
            ..Case::new("filter", [vec![9; 8]])
        },
        Case {
            parameters: plant,
            ..Case::new("controller", inputs)
        },
        random.frames("integers", 16 * 300),
        random.frames("bytes", 8 * 300),
        random.frames("histogram", 3001),
        random.frames("scan", 4 * 600),
        random.frames("sort", 1024),
        random.frames("mandelbrot", 4 * 200),
        Case::new("floats", [random.floats(1500)]),
        hard_roots(),
        Case {
            expected: Some(line(0, &[1; 64])),
            ..Case::new("builtins", [vec![0; 64]])
        },
    ];
    cases.into_iter().chain(bad_parameters()).collect()
}
