//! `map.svg`: CPU space on the left, bus space on the right, and the windows between them.

use super::map::{Block, Entry, Map, Use, Window};
use crate::svg::text;

const MARGIN: usize = 24;
const TOP: usize = 96;
const LINE: usize = 18;
const PADDING: usize = 7;
const GAP: usize = 10;
/// The width of one character of the 12-pixel monospace font, rounded up.
const CHARACTER: usize = 8;
/// Where a row's size and label start, in characters.
const COLUMNS: [usize; 3] = [0, 17, 29];
const BETWEEN: usize = 260;
/// The straight ends of a window's line, which carry its name.
const STUB: usize = 52;

struct Column<'a> {
    blocks: &'a [Block],
    left: usize,
    width: usize,
}

fn height(block: &Block) -> usize {
    LINE * (1 + block.parts.len()).max(block.windows.len()) + 2 * PADDING
}

impl<'a> Column<'a> {
    fn new(blocks: &'a [Block], left: usize) -> Self {
        let entries = blocks
            .iter()
            .flat_map(|block| block.parts.iter().chain([&block.whole]));
        let longest = entries
            .map(|entry| entry.label.chars().count())
            .max()
            .unwrap_or(0);
        Self {
            blocks,
            left,
            width: (COLUMNS[2] + longest + 2) * CHARACTER,
        }
    }

    /// Each block with the top of its box.
    fn boxes(&self) -> impl Iterator<Item = (&'a Block, usize)> {
        self.blocks.iter().scan(TOP, |next, block| {
            let top = std::mem::replace(next, *next + height(block) + GAP);
            Some((block, top))
        })
    }

    fn bottom(&self) -> usize {
        self.boxes()
            .last()
            .map_or(TOP, |(block, top)| top + height(block))
    }

    /// The height at which a window meets this column.
    fn anchor(&self, window: &Window) -> Option<usize> {
        self.boxes().find_map(|(block, top)| {
            let line = block.windows.iter().position(|name| *name == window.name)?;
            Some(top + PADDING + LINE * line + LINE / 2)
        })
    }

    fn row(&self, entry: &Entry, y: usize, style: &str) -> String {
        let cells = entry.row("").into_iter().zip(COLUMNS);
        cells
            .map(|(cell, column)| text(self.left + (column + 1) * CHARACTER, y, style, &cell))
            .collect()
    }

    fn draw(&self, heading: &str) -> String {
        let style = " font-size=\"14\" font-weight=\"bold\"";
        let mut svg = text(self.left, TOP - 12, style, heading);
        for (block, top) in self.boxes() {
            let fill = match block.usage {
                Use::Ram => "#dbeafe",
                Use::Pool => "#dcfce7",
                Use::Devices => "#ffedd5",
                Use::Other => "#f1f1f1",
            };
            let (left, width, height) = (self.left, self.width, height(block));
            svg += &format!(
                "<rect x=\"{left}\" y=\"{top}\" width=\"{width}\" height=\"{height}\" rx=\"4\" fill=\"{fill}\" stroke=\"#888\"/>\n"
            );
            let baseline = |line: usize| top + PADDING + LINE * line + 13;
            svg += &self.row(&block.whole, baseline(0), " font-weight=\"bold\"");
            for (part, line) in block.parts.iter().zip(1..) {
                svg += &self.row(part, baseline(line), "");
            }
        }
        svg
    }
}

fn draw_window(window: &Window, cpu: &Column, bus: &Column) -> Option<String> {
    let (left, right) = (cpu.left + cpu.width, bus.left);
    let (cpu_y, bus_y) = (cpu.anchor(window)?, bus.anchor(window)?);
    let (from, middle, to) = (left + STUB, (left + right) / 2, right - STUB);
    let (colour, tip, back, y) = if window.is_outbound {
        ("#c2410c", right, right - 9, bus_y)
    } else {
        ("#1d4ed8", left, left + 9, cpu_y)
    };
    let style = format!(" fill=\"{colour}\" font-size=\"11\"");
    Some(format!(
        "<path d=\"M{left} {cpu_y}H{from}C{middle} {cpu_y} {middle} {bus_y} {to} {bus_y}H{right}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"1.5\"/>\n\
         <path d=\"M{tip} {y}L{back} {}V{}Z\" fill=\"{colour}\"/>\n{}{}",
        y - 4,
        y + 4,
        text(left + 16, cpu_y - 4, &style, &window.name),
        text(to + 14, bus_y - 4, &style, &window.name),
    ))
}

pub fn draw(map: &Map) -> String {
    let cpu = Column::new(&map.cpu, MARGIN);
    let bus = Column::new(&map.bus, MARGIN + cpu.width + BETWEEN);
    let width = bus.left + bus.width + MARGIN;
    let height = cpu.bottom().max(bus.bottom()) + MARGIN;
    let windows: String = map
        .windows
        .iter()
        .filter_map(|window| draw_window(window, &cpu, &bus))
        .collect();
    [
        &format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
             font-family=\"DejaVu Sans Mono, Menlo, Consolas, monospace\" font-size=\"12\" fill=\"#111\">\n\
             <rect width=\"{width}\" height=\"{height}\" fill=\"white\"/>\n"
        ),
        &text(MARGIN, 32, " font-size=\"17\" font-weight=\"bold\"", &map.title),
        &text(MARGIN, 52, " fill=\"#555\"", "OW: outbound window, from the CPU to BARs. IW: inbound window, for DMA to RAM. Not to scale."),
        &cpu.draw("CPU space"),
        &bus.draw("Bus space"),
        &windows,
        "</svg>\n",
    ]
    .concat()
}
