//! Turns shares into pixels. Each column of a strip is a stacked bar, so every class covers just its
//! share of the area at any zoom, and a call wider than a pixel comes out as a plain rectangle.

use egui::Color32;
use ptrace_analyzer::index::ShareRow;

/// In a lower strip, stacks would show as stripes; its columns get the mixed color instead.
const LEAST_STACKED: usize = 10;

/// The strip's pixels, row by row. What the shares leave over is `background`.
pub fn strip(shares: &ShareRow, colors: &[Color32], background: Color32, height: usize) -> Vec<Color32> {
    let channels = |color: Color32| [color.r(), color.g(), color.b()].map(f32::from);
    let layers: Vec<_> = shares.classes().zip(colors.iter().map(|&color| (color, channels(color)))).collect();
    let width = shares.class(0).len();
    let levels = if height < LEAST_STACKED { 1 } else { height };
    let mut pixels = vec![background; width * levels];
    for x in 0..width {
        let mut column = Column { pixels: &mut pixels[x..], stride: width, filled: 0.0, mixed: [0.0; 3] };
        let mut total = 0.0;
        for (shares, color) in &layers {
            if shares[x] > 0.0 {
                total += shares[x];
                column.fill_to(total.min(1.0) * levels as f32, *color);
            }
        }
        column.fill_to(column.filled.ceil(), (background, channels(background)));
    }
    if levels == height { pixels } else { pixels.repeat(height) }
}

struct Column<'a> {
    pixels: &'a mut [Color32],
    stride: usize,
    /// In pixels from the top.
    filled: f32,
    /// What the pixel that is partly filled has so far.
    mixed: [f32; 3],
}

impl Column<'_> {
    #[inline(always)]
    fn fill_to(&mut self, end: f32, (color, channels): (Color32, [f32; 3])) {
        let (first, last) = (self.filled as usize, end as usize);
        if first < last {
            self.mix((first + 1) as f32, channels);
            let [red, green, blue] = std::mem::take(&mut self.mixed).map(|channel| (channel + 0.5) as u8);
            self.pixels[first * self.stride] = Color32::from_rgb(red, green, blue);
            (first + 1..last).for_each(|y| self.pixels[y * self.stride] = color);
            self.filled = last as f32;
        }
        self.mix(end, channels);
    }

    #[inline(always)]
    fn mix(&mut self, end: f32, channels: [f32; 3]) {
        let weight = end - self.filled;
        self.mixed.iter_mut().zip(channels).for_each(|(mixed, channel)| *mixed += weight * channel);
        self.filled = end;
    }
}
