//! The communication matrix as a heat map.

use super::{Anchor, Area, Canvas};
use crate::present::matrix::{Matrix, Metric, Wiring};
use crate::present::network;
use crate::present::palette::{self, heat_opacity};

pub fn matrix(matrix: &Matrix, metric: Metric, width: f64) -> String {
    const SCALE_STEPS: u8 = 10;
    let label_width =
        12.0 + 7.0 * matrix.senders.iter().map(|block| block.label.chars().count()).max().unwrap_or(0) as f64;
    let left = 20.0 + label_width;
    let side = (width - left - 110.0).min(90.0 * matrix.senders.len() as f64);
    let area = Area { x: left, y: 40.0, width: side, height: side };
    let (across, down) = (side / matrix.receivers.len() as f64, side / matrix.senders.len() as f64);
    let mut canvas = Canvas::new(width);
    canvas.rect(area, palette::BACKGROUND, 1.0, "");
    canvas.label([area.x + side / 2.0, 8.0], Anchor::Middle, "Receiver");
    canvas.upright_label([8.0, area.y + side / 2.0], "Sender");
    for (column, block) in matrix.receivers.iter().enumerate().step_by((label_width / across).ceil() as usize)
    {
        canvas.label([area.x + across * (column as f64 + 0.5), area.y - 10.0], Anchor::Middle, &block.label);
    }
    for (row, block) in matrix.senders.iter().enumerate().step_by((16.0 / down).ceil() as usize) {
        canvas.label([area.x - 6.0, area.y + down * (row as f64 + 0.5)], Anchor::End, &block.label);
    }
    let cell = |row: usize, column: usize| Area {
        x: area.x + across * column as f64,
        y: area.y + down * row as f64,
        width: across,
        height: down,
    };
    if metric == Metric::Transport {
        for (row, column, wiring) in matrix.wired_cells() {
            canvas.rect(
                cell(row, column),
                Wiring::color_of(wiring.medium),
                wiring.opacity(),
                &matrix.tip(row, column),
            );
        }
        for (index, medium) in (0u8..).zip(Wiring::LEGEND) {
            let y = area.bottom() + 10.0 + 16.0 * f64::from(index);
            canvas.rect(Area { x: area.x, y, width: 10.0, height: 10.0 }, Wiring::color_of(medium), 1.0, "");
            canvas.label([area.x + 16.0, y + 5.0], Anchor::Start, network::medium(medium));
        }
        return canvas.finish(area.bottom() + 60.0, "The transport from each sender to each receiver");
    }
    let largest = matrix.largest(metric);
    for (row, column, traffic) in matrix.used_cells() {
        let cell = cell(row, column);
        canvas.rect(
            cell,
            palette::ACCENT,
            heat_opacity(traffic.value(metric) / largest),
            &matrix.tip(row, column),
        );
        if traffic.is_implied(metric) {
            let (right, notch) = (cell.right(), (across / 2.5).min(12.0));
            canvas.polygon(
                [[right - notch, cell.y], [right, cell.y], [right, cell.y + notch]],
                palette::WARNING,
                1.0,
            );
        }
    }
    let step_height = side.min(150.0) / f64::from(SCALE_STEPS);
    for step in 0..SCALE_STEPS {
        let swatch = Area {
            x: area.right() + 16.0,
            y: area.y + step_height * f64::from(step),
            width: 12.0,
            height: step_height,
        };
        canvas.rect(
            swatch,
            palette::ACCENT,
            heat_opacity(1.0 - f64::from(step) / f64::from(SCALE_STEPS - 1)),
            "",
        );
    }
    canvas.label([area.right() + 34.0, area.y + 6.0], Anchor::Start, &metric.readable(largest));
    canvas.label([area.right() + 34.0, area.y + side.min(150.0) - 6.0], Anchor::Start, "0");
    canvas.finish(area.bottom() + 4.0, &format!("{} from each sender to each receiver", metric.name()))
}
