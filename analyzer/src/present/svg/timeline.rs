//! The report's timeline: in each lane, the heights of the four parts are their shares of the moment.

use super::{Anchor, Area, Axis, Canvas, Format, Stroke};
use crate::index::{Band, Bands, PathStep, Shares};
use crate::model::Rank;
use crate::present::palette::{self, PARTS};
use crate::present::text::{self, capitalized};
use crate::present::{story, units};
use crate::summary::Window;

pub struct Lanes<'a> {
    pub window: Window,
    /// In rising order; the bands' rows are positions in it.
    pub ranks: &'a [Rank],
    pub picture: &'a Bands,
    /// The same rows in wider bins, for the values on hover.
    pub tips: &'a Bands,
    pub critical_path: &'a [PathStep],
}

fn values(shares: &Shares) -> [f64; 4] {
    [shares.compute, shares.communication, shares.synchronization, shares.io].map(f64::from)
}

impl Lanes<'_> {
    /// `pick` takes a row's mean or its worst rank.
    pub fn svg(&self, width: f64, pick: fn(&Band) -> &[Shares]) -> String {
        let rows = &self.picture.rows;
        let pitch = (480.0 / rows.len() as f64).clamp(12.0, 48.0).floor();
        let mut canvas = Canvas::new(width);
        let top = canvas.legend(70.0, PARTS.into_iter().chain([("Critical path", palette::CRITICAL_PATH)]));
        let area = Area { x: 70.0, y: top, width: width - 96.0, height: pitch * rows.len() as f64 };
        let axis = Axis::exact("Time since MPI_Init", Format::Time, self.window.from_s, self.window.to_s);
        canvas.x_axis(area, &axis);
        let lane =
            |row: usize| Area { y: top + pitch * row as f64, height: pitch - (pitch / 12.0).floor(), ..area };
        for (row, band) in rows.iter().enumerate() {
            if row.is_multiple_of((14.0 / pitch).ceil() as usize) {
                let label = format!("Rank {}", self.ranks[band.ranks.start]);
                canvas.label([area.x - 7.0, lane(row).y + lane(row).height / 2.0], Anchor::End, &label);
            }
            stack(&mut canvas, lane(row), pick(band));
        }
        let point = |moment, row| {
            [
                area.x_of(&axis, self.window.moment(moment)).clamp(area.x, area.right()),
                lane(row).y + lane(row).height / 2.0,
            ]
        };
        // The path is broken where it runs on a rank that is not shown.
        let steps: Vec<_> =
            self.critical_path.iter().map(|step| Some((step.span, self.row_of(step.rank)?))).collect();
        for piece in steps.split(Option::is_none).filter(|piece| !piece.is_empty()) {
            let points = piece
                .iter()
                .flatten()
                .flat_map(|&(span, row)| [point(span.start, row), point(span.end, row)]);
            canvas.line(
                points,
                Stroke::solid(palette::CRITICAL_PATH, if steps.len() > 60 { 0.7 } else { 1.6 }),
            );
        }
        for (row, band) in self.tips.rows.iter().enumerate() {
            self.add_tips(&mut canvas, lane(row), band, pick(band));
        }
        canvas.finish(area.bottom() + 40.0, "What each rank does over time")
    }

    fn row_of(&self, rank: Rank) -> Option<usize> {
        let position = self.ranks.binary_search(&rank).ok()?;
        self.picture.rows.iter().position(|band| band.ranks.contains(&position))
    }

    fn add_tips(&self, canvas: &mut Canvas, lane: Area, band: &Band, bins: &[Shares]) {
        let who = capitalized(&text::ranks(self.ranks[band.ranks.clone()].iter().copied()));
        let width = lane.width / bins.len() as f64;
        let edge = |bin: usize| {
            self.window.from_s + (self.window.to_s - self.window.from_s) * bin as f64 / bins.len() as f64
        };
        for (bin, shares) in bins.iter().enumerate() {
            let parts = PARTS.iter().zip(values(shares)).filter(|(_, share)| *share > 0.0);
            let parts: String =
                parts.map(|((name, _), share)| format!("\n{name}: {}", units::percent(share))).collect();
            let tip = format!("{who}, {}{parts}", story::span(edge(bin), edge(bin + 1)));
            canvas.hotspot(Area { x: lane.x + width * bin as f64, width, ..lane }, &tip);
        }
    }
}

/// One outline per part, hanging from the lane's top as in the viewer; earlier parts are painted over later ones.
fn stack(canvas: &mut Canvas, lane: Area, bins: &[Shares]) {
    let x = |bin: usize| lane.x + lane.width * bin as f64 / bins.len() as f64;
    for (part, (_, color)) in PARTS.iter().enumerate().rev() {
        if bins.iter().all(|shares| values(shares)[part] == 0.0) {
            continue;
        }
        let heights = bins
            .iter()
            .map(|shares| (values(shares)[..=part].iter().sum::<f64>() * lane.height * 5.0).round() / 5.0);
        let (mut outline, mut level) = (Vec::new(), 0.0);
        for (bin, height) in heights.chain([0.0]).enumerate() {
            if height != level {
                outline.extend([level, height].map(|height| [x(bin), lane.y + height]));
                level = height;
            }
        }
        canvas.polygon(outline, *color, 1.0);
    }
}
