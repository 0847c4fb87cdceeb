//! Which time and which rows are in view, and where they fall on the screen.

use std::ops::Range;

use egui::{Pos2, Rangef, Rect, pos2};
use ptrace_analyzer::index::Span;
use ptrace_analyzer::model::Nanos;

/// Clocks tick in nanoseconds, so there is nothing to see closer than this.
pub const SHORTEST_NS: f64 = 200.0;

/// The visible part of an axis that runs from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub start: f64,
    pub length: f64,
}

impl Interval {
    /// Shows everything, whatever that turns out to be.
    pub const ALL: Self = Self { start: 0.0, length: f64::MAX };

    /// From `start` to `end` with some room on either side.
    pub fn around(start: f64, end: f64, least: f64) -> Self {
        let length = ((end - start) * 1.5).max(least);
        Self { start: (start + end - length) / 2.0, length }
    }

    pub fn end(self) -> f64 {
        self.start + self.length
    }

    pub fn within(self, least: f64, whole: f64) -> Self {
        let length = self.length.max(least).min(whole);
        Self { start: self.start.min(whole - length).max(0.0), length }
    }

    /// Grows by `factor`, or as far as `least` allows, keeping the point at `anchor` (0 to 1) in place.
    pub fn scale(&mut self, factor: f64, anchor: f64, least: f64) {
        let length = (self.length * factor).max(least.min(self.length));
        *self = Self { start: self.start + (self.length - length) * anchor, length };
    }

    /// Moves by a share of its length.
    pub fn shift(&mut self, share: f64) {
        self.start += share * self.length;
    }

    pub fn center_on(&mut self, position: f64) {
        self.start = position - self.length / 2.0;
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    /// In nanoseconds from the window's start.
    pub time: Interval,
    pub rows: Interval,
}

impl Viewport {
    pub const ALL: Self = Self { time: Interval::ALL, rows: Interval::ALL };
}

/// The viewports to go back to.
#[derive(Default)]
pub struct History {
    earlier: Vec<Viewport>,
    last_move: Option<f64>,
}

impl History {
    const MOST: usize = 256;
    /// Moves with shorter pauses between them are one gesture.
    const PAUSE_S: f64 = 0.6;

    pub fn jump_from(&mut self, viewport: Viewport) {
        if self.earlier.last() != Some(&viewport) {
            self.earlier.drain(..self.earlier.len().saturating_sub(Self::MOST));
            self.earlier.push(viewport);
        }
        self.last_move = None;
    }

    pub fn move_from(&mut self, viewport: Viewport, now: f64) {
        if self.last_move.is_none_or(|last| now - last > Self::PAUSE_S) {
            self.jump_from(viewport);
        }
        self.last_move = Some(now);
    }

    pub fn back(&mut self) -> Option<Viewport> {
        self.last_move = None;
        self.earlier.pop()
    }

    pub fn is_empty(&self) -> bool {
        self.earlier.is_empty()
    }
}

/// Maps times and rows to the screen. Times stay integers until the view's start has been subtracted.
#[derive(Clone, Copy, Debug)]
pub struct Projection {
    pub rect: Rect,
    pub span: Span,
    pub rows: Interval,
}

impl Projection {
    /// How far outside the rectangle a position can lie; meshes go wrong with huge ones.
    const OVERHANG: f64 = 8.0;

    fn exact_x(&self, time: Nanos) -> f64 {
        let share = (time - self.span.start).0 as f64 / self.span.length().0 as f64;
        f64::from(self.rect.left()) + share * f64::from(self.rect.width())
    }

    fn x_limits(&self) -> (f64, f64) {
        (f64::from(self.rect.left()) - Self::OVERHANG, f64::from(self.rect.right()) + Self::OVERHANG)
    }

    pub fn x(&self, time: Nanos) -> f32 {
        let (left, right) = self.x_limits();
        self.exact_x(time).clamp(left, right) as f32
    }

    pub fn xs(&self, span: Span) -> Rangef {
        Rangef::new(self.x(span.start), self.x(span.end))
    }

    /// Where `x` lies, from 0 at the left edge to 1 at the right.
    pub fn across(&self, x: f32) -> f64 {
        f64::from((x - self.rect.left()) / self.rect.width())
    }

    pub fn down(&self, y: f32) -> f64 {
        f64::from((y - self.rect.top()) / self.rect.height())
    }

    pub fn time(&self, x: f32) -> Nanos {
        self.span.start + Nanos((self.across(x) * self.span.length().0 as f64).round() as i64)
    }

    /// The time within `reach` points of `x`.
    pub fn span_near(&self, x: f32, reach: f32) -> Span {
        let start = self.time(x - reach);
        Span::new(start, self.time(x + reach).max(start + Nanos(1)))
    }

    pub fn row_height(&self) -> f32 {
        self.rect.height() / self.rows.length as f32
    }

    /// The upper edge of a row.
    pub fn y(&self, row: f64) -> f32 {
        self.rect.top() + ((row - self.rows.start) / self.rows.length) as f32 * self.rect.height()
    }

    pub fn middle(&self, row: usize) -> f32 {
        self.y(row as f64 + 0.5)
    }

    /// The part of a row that is painted, which leaves a gap to the next where there is room.
    pub fn band(&self, row: usize) -> Rangef {
        let whole = Rangef::new(self.y(row as f64), self.y(row as f64 + 1.0));
        whole.shrink(row_gap(self.row_height()) / 2.0)
    }

    pub fn row(&self, y: f32) -> f64 {
        self.rows.start + self.down(y) * self.rows.length
    }

    pub fn visible_rows(&self) -> Range<usize> {
        visible(self.rows)
    }

    /// Of `items`, which are in the order of their first rows: the last that begins above the view, and
    /// then the last that begins in each point of its height.
    pub fn thinned<'a, T>(&self, items: &'a [T], row: fn(&T) -> usize) -> impl Iterator<Item = &'a T> {
        let (visible, rows_per_point) = (self.visible_rows(), self.row_height().recip() as usize);
        let mut rest = &items[items.partition_point(|item| row(item) <= visible.start).saturating_sub(1)..];
        std::iter::from_fn(move || {
            let first = rest.first().map(row).filter(|&first| first < visible.end)?;
            rest.split_off(..rest.partition_point(|item| row(item) <= first + rows_per_point))?.last()
        })
    }

    /// The part of a line that lies in view, with its slope kept.
    pub fn line(&self, (from, from_y): (Nanos, f32), (to, to_y): (Nanos, f32)) -> [Pos2; 2] {
        let (from_x, to_x) = (self.exact_x(from), self.exact_x(to));
        let (left, right) = self.x_limits();
        [(from_x, from_y), (to_x, to_y)].map(|(x, y)| {
            let inside = x.clamp(left, right);
            let along = (inside - from_x) / (to_x - from_x);
            let is_cut = inside != x && (0.0..=1.0).contains(&along);
            pos2(inside as f32, if is_cut { from_y + (to_y - from_y) * along as f32 } else { y })
        })
    }
}

pub fn visible(rows: Interval) -> Range<usize> {
    rows.start as usize..(rows.end() - 1e-6).ceil() as usize
}

pub fn row_gap(row_height: f32) -> f32 {
    if row_height < 8.0 { 0.0 } else { (row_height / 8.0).round().clamp(1.0, 12.0) }
}
