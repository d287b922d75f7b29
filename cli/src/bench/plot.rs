//! The results as an SVG: four panels over the frame size, with a line for each route.

use bring_up::bench::Measurement;
use itertools::Itertools;
use pcie::Size;

use crate::svg::text;

const PANEL: (f64, f64) = (400.0, 220.0);
/// Left of and above each panel, for its labels.
const MARGIN: (f64, f64) = (80.0, 70.0);
/// Okabe and Ito's, which colour-blind readers can tell apart.
const COLOURS: [&str; 6] = [
    "#777777", "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00",
];

struct Panel {
    title: &'static str,
    value: fn(&Measurement) -> Option<f64>,
    is_percent: bool,
}

const PANELS: [Panel; 4] = [
    Panel {
        title: "Bandwidth, MB/s",
        value: |it| Some(it.megabytes_per_second),
        is_percent: false,
    },
    Panel {
        title: "Share of the link's ceiling, %",
        value: |it| Some(100.0 * it.share_of_ceiling),
        is_percent: true,
    },
    Panel {
        title: "Median latency of a lone frame, µs",
        value: |it| Some(it.latency.median_ns as f64 / 1e3),
        is_percent: false,
    },
    Panel {
        title: "CPU time per frame, µs",
        value: |it| it.cpu_ns_per_frame.map(|ns| ns / 1e3),
        is_percent: false,
    },
];

/// Where `value` lies between the ends of a logarithmic axis, from 0 to 1.
fn along(value: f64, (least, most): (f64, f64)) -> f64 {
    match most > least {
        true => (value / least).ln() / (most / least).ln(),
        false => 0.5,
    }
}

fn range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::MAX, 0.0), |(least, most), it| {
        (least.min(it), most.max(it))
    })
}

fn grid_line([x1, y1, x2, y2]: [f64; 4]) -> String {
    format!("<path d=\"M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}\" stroke=\"#ddd\"/>\n")
}

impl Panel {
    fn value(&self, it: &Measurement) -> Option<f64> {
        (self.value)(it).filter(|&value| value > 0.0 && value.is_finite())
    }

    fn draw(&self, results: &[Measurement], routes: &[&str]) -> String {
        let (width, height) = PANEL;
        let sizes = range(results.iter().map(|it| it.frame_size.0 as f64));
        let x = |size: Size| width * along(size.0 as f64, sizes);
        let (least, most) = range(results.iter().filter_map(|it| self.value(it)));
        let decades = (-3..12).map(|power| 10f64.powi(power));
        let ticks = match self.is_percent {
            true => vec![0.0, 20.0, 40.0, 60.0, 80.0, 100.0],
            false => Vec::from_iter(decades.filter(|&it| it * 10.0 > least && it / 10.0 < most)),
        };
        let ends = range(ticks.iter().copied());
        let y = |value| match self.is_percent {
            true => height * (1.0 - value / 100.0),
            false => height * (1.0 - along(value, ends)),
        };

        let mut svg = text(0.0, -14.0, " font-weight=\"bold\"", self.title);
        for &tick in &ticks {
            svg += &grid_line([0.0, y(tick), width, y(tick)]);
            svg += &text(-8.0, y(tick) + 4.0, " text-anchor=\"end\"", tick);
        }
        for size in results.iter().map(|it| it.frame_size).sorted().dedup() {
            svg += &grid_line([x(size), 0.0, x(size), height]);
            let style = " text-anchor=\"middle\" font-size=\"10\"";
            svg += &text(x(size), height + 16.0, style, size);
        }
        for (route, colour) in routes.iter().zip(COLOURS.iter().cycle()) {
            let mut line = String::new();
            for it in results.iter().filter(|it| it.route == *route) {
                if let Some(value) = self.value(it) {
                    let (x, y) = (x(it.frame_size), y(value));
                    line += &format!("{x:.1},{y:.1} ");
                    svg += &format!(
                        "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3\" fill=\"{colour}\"/>\n"
                    );
                }
            }
            svg += &format!("<polyline points=\"{line}\" fill=\"none\" stroke=\"{colour}\"/>\n");
        }
        svg
    }
}

pub fn draw(results: &[Measurement]) -> String {
    let routes = results.iter().map(|it| it.route).unique().collect_vec();
    let step = (PANEL.0 + MARGIN.0, PANEL.1 + MARGIN.1);
    let (width, height) = (2.0 * step.0 + 40.0, 2.0 * step.1 + 40.0);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         font-family=\"sans-serif\" font-size=\"12\">\n<title>peerlane bench</title>\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n"
    );
    for ((route, colour), place) in routes.iter().zip(COLOURS.iter().cycle()).zip(0..) {
        let style = format!(" fill=\"{colour}\" font-weight=\"bold\"");
        svg += &text(MARGIN.0 + 150.0 * f64::from(place), 24.0, &style, route);
    }
    for (panel, place) in PANELS.iter().zip(0..) {
        let x = MARGIN.0 + step.0 * f64::from(place % 2);
        let y = MARGIN.1 + step.1 * f64::from(place / 2);
        let drawn = panel.draw(results, &routes);
        svg += &format!("<g transform=\"translate({x} {y})\">\n{drawn}</g>\n");
    }
    svg + "</svg>\n"
}
