//! The one palette of report and viewer. Its hues follow Okabe and Ito's, and the four parts of a rank's
//! time differ in lightness too, so that they stay apart for color-blind readers.

/// Red, green and blue in sRGB.
pub type Rgb = [u8; 3];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Color {
    /// The name of its CSS variable.
    pub name: &'static str,
    pub light: Rgb,
    pub dark: Rgb,
}

impl Color {
    const fn new(name: &'static str, light: u32, dark: u32) -> Self {
        const fn rgb(hex: u32) -> Rgb {
            [(hex >> 16) as u8, (hex >> 8) as u8, hex as u8]
        }
        Self { name, light: rgb(light), dark: rgb(dark) }
    }

    pub const fn rgb(self, dark: bool) -> Rgb {
        if dark { self.dark } else { self.light }
    }

    /// A CSS value that follows the page's theme, and is the light color outside a page.
    pub fn css(self) -> String {
        format!("var(--{},{})", self.name, hex(self.light))
    }
}

pub(crate) fn hex([red, green, blue]: Rgb) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

pub const COMPUTE: Color = Color::new("compute", 0x4a90c9, 0x3f83bd);
pub const COMMUNICATION: Color = Color::new("communication", 0xf2c744, 0xf0cd5a);
pub const SYNCHRONIZATION: Color = Color::new("synchronization", 0xcf4a0c, 0xe0601f);
pub(crate) const IO: Color = Color::new("io", 0x5b3a8c, 0xd9c2f5);

/// The parts of a rank's time, in the order in which they are stacked.
pub const PARTS: [(&str, Color); 4] = [
    ("Compute", COMPUTE),
    ("Communication", COMMUNICATION),
    ("Synchronization", SYNCHRONIZATION),
    ("I/O", IO),
];

pub const CRITICAL_PATH: Color = Color::new("critical-path", 0x111418, 0xffffff);

pub const BACKGROUND: Color = Color::new("background", 0xf5f6f8, 0x14171c);
/// Cards and plots, which lie on the background.
pub const SURFACE: Color = Color::new("surface", 0xffffff, 0x1d2128);
/// Borders and grid lines.
pub const RULE: Color = Color::new("rule", 0xdde1e6, 0x333a45);
pub const TEXT: Color = Color::new("text", 0x1b2028, 0xe4e8ee);
pub const MUTED: Color = Color::new("muted", 0x5c6674, 0x9aa5b3);
/// Links and selections.
pub const ACCENT: Color = Color::new("accent", 0x0b66ab, 0x6db8f2);
pub const GOOD: Color = Color::new("good", 0x00785a, 0x3fcaa0);
pub const WARNING: Color = Color::new("warning", 0x946200, 0xf0b840);
pub const BAD: Color = Color::new("bad", 0xb83c05, 0xff8a54);

/// For things that have no color of their own, such as functions and a chart's lines.
pub const SERIES: [Color; 8] = [
    Color::new("series-0", 0x0072b2, 0x56b4e9),
    Color::new("series-1", 0xd55e00, 0xf07f2e),
    Color::new("series-2", 0x009e73, 0x2fc79b),
    Color::new("series-3", 0xcc79a7, 0xe09ac2),
    Color::new("series-4", 0xe69f00, 0xf0e442),
    Color::new("series-5", 0x56b4e9, 0x2f7fc0),
    Color::new("series-6", 0x5b3a8c, 0xa58be0),
    Color::new("series-7", 0x7a7f87, 0xb4bac3),
];

pub fn series(index: usize) -> Color {
    SERIES[index % SERIES.len()]
}

/// Every named color, for the page's style sheet.
pub fn all() -> impl Iterator<Item = Color> {
    let page = [CRITICAL_PATH, BACKGROUND, SURFACE, RULE, TEXT, MUTED, ACCENT, GOOD, WARNING, BAD];
    PARTS.into_iter().map(|(_, color)| color).chain(page).chain(SERIES)
}

/// A heat map's cell is [`ACCENT`] with this opacity. Even the least value stays visible beside none.
pub fn heat_opacity(share_of_largest: f64) -> f64 {
    0.12 + 0.88 * if share_of_largest.is_nan() { 0.0 } else { share_of_largest }
}

/// How an efficiency from 0 to 1 is judged. The POP Centre of Excellence draws its line at 80%.
pub(crate) fn grade(efficiency: f64) -> Color {
    match efficiency {
        0.8.. => GOOD,
        0.6.. => WARNING,
        _ => BAD,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn linear(color: Rgb) -> [f64; 3] {
        color.map(|channel| ((f64::from(channel) / 255.0 + 0.055) / 1.055).powf(2.4))
    }

    fn dot(weights: [f64; 3], color: [f64; 3]) -> f64 {
        weights.iter().zip(color).map(|(weight, channel)| weight * channel).sum()
    }

    #[test]
    fn text_has_the_contrast_that_wcag_asks_for() {
        for dark in [false, true] {
            let luminance = |color: Color| dot([0.2126, 0.7152, 0.0722], linear(color.rgb(dark))) + 0.05;
            for ink in [TEXT, MUTED, ACCENT, GOOD, WARNING, BAD] {
                for paper in [BACKGROUND, SURFACE] {
                    let contrast = luminance(ink) / luminance(paper);
                    assert!(contrast.max(1.0 / contrast) >= 4.5, "{} on {}", ink.name, paper.name);
                }
            }
        }
    }

    #[test]
    fn parts_stay_apart_without_red_or_green_cones() {
        // Viénot's projections: red and green merge into one channel, and blue remains.
        for merged in [[0.112, 0.888, 0.0], [0.293, 0.707, 0.0]] {
            for dark in [false, true] {
                let seen = PARTS.map(|(_, color)| {
                    let color = linear(color.rgb(dark));
                    [dot(merged, color), color[2]].map(|channel| channel.powf(1.0 / 2.2))
                });
                for (index, one) in seen.iter().enumerate() {
                    for other in &seen[..index] {
                        assert!((one[0] - other[0]).hypot(one[1] - other[1]) > 0.2, "{one:?} {other:?}");
                    }
                }
            }
        }
    }
}
