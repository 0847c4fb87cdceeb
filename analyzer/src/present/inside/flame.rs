//! The flame graph: callers above, what they call below, each as wide as its CPU time.

use crate::present::palette::{self, Color};
use crate::present::svg::{Anchor, Area, Canvas};
use crate::present::text::{printable, shortened};
use crate::present::units::{percent, time};
use crate::summary::{Activity, FlameBar, Summary};

pub const CAPTION: &str =
    "Each bar is a function, as wide as its CPU time on all ranks and threads, with what it calls below it.";
pub const LEGEND: [(&str, Color); 4] = [
    ("The program", palette::COMPUTE),
    ("MPI", palette::COMMUNICATION),
    ("OpenMP or TBB runtime", palette::SYNCHRONIZATION),
    ("Tracer", palette::MUTED),
];
pub const ROW_HEIGHT: f64 = 19.0;

/// Pale enough for text on it. The shade goes by the name, so that neighbors differ.
pub fn paint(bar: &FlameBar) -> (Color, f64) {
    let shade = ptrace_format::stable_hash(bar.function.bytes()) % 16;
    (
        LEGEND[bar.activity as usize].1,
        if bar.activity == Activity::Compute { 0.22 + shade as f64 * 0.02 } else { 0.45 },
    )
}

pub fn tip(bar: &FlameBar, whole_s: f64) -> String {
    let name = shortened(&printable(&bar.function), 200).into_owned();
    format!("{name}\n{} ({})", time(bar.time_s), percent(bar.time_s / whole_s))
}

/// None for a run without samples.
pub fn svg(summary: &Summary, width: f64) -> Option<String> {
    const LETTER_WIDTH: f64 = 6.8;
    const MOST_BARS: usize = 1500;
    let (whole_s, mut canvas) = (summary.inside.sampling?.sampled_s, Canvas::new(width));
    let top = canvas.legend(0.0, LEGEND);
    let mut bars: Vec<_> = summary.inside.flame.iter().collect();
    bars.sort_by(|a, b| b.time_s.total_cmp(&a.time_s));
    let mut bottom = top;
    for bar in bars.into_iter().take(MOST_BARS) {
        let (x, y) = (width * bar.start_s / whole_s, top + ROW_HEIGHT * f64::from(bar.depth));
        let area =
            Area { x, y, width: (width * bar.time_s / whole_s - 1.0).max(0.5), height: ROW_HEIGHT - 1.0 };
        let (color, opacity) = paint(bar);
        canvas.rect(area, color, opacity, &tip(bar, whole_s));
        if let letters @ 4.. = ((area.width - 6.0) / LETTER_WIDTH) as usize {
            canvas.label([x + 4.0, y + area.height / 2.0], Anchor::Start, &shortened(&bar.function, letters));
        }
        bottom = bottom.max(area.bottom());
    }
    Some(canvas.finish(bottom + 2.0, "Flame graph"))
}
