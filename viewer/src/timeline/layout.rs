//! Divides the view's area. Minimap, ruler, lanes and tracks share one left and one right edge.

use egui::emath::GuiRounding;
use egui::{Rangef, Rect, Sense, Ui};

use super::TimelineView;
use super::tracks::Track;
use super::viewport::{Projection, SHORTEST_NS};

const TALLEST_ROW: f32 = 110.0;
/// Zooming into the rows ends at this height, unless there are so few that they are taller anyway.
const TALLEST_ZOOMED_ROW: f32 = 48.0;
const NAMES_WIDTH: f32 = 92.0;
const HOSTS_WIDTH: f32 = 76.0;
const TOTALS_WIDTH: f32 = 124.0;
const SCROLLBAR_WIDTH: f32 = 10.0;
const MINIMAP_HEIGHT: f32 = 24.0;
const RULER_HEIGHT: f32 = 26.0;
const TRACK_GAP: f32 = 10.0;

pub struct Layout {
    pub minimap: Option<Rect>,
    pub ruler: Rect,
    pub lanes: Rect,
    /// Left of the lanes.
    pub hosts: Option<Rect>,
    pub names: Rect,
    /// Right of the lanes, where there is room: each rank's time split and CPU%.
    pub totals: Option<Rect>,
    pub scrollbar: Rect,
    pub tracks: Vec<(Track, Rect)>,
    pub whole: Rect,
}

impl Layout {
    /// Takes all the space that is left; None if that is too little to show anything.
    pub fn new(ui: &mut Ui, view: &TimelineView) -> Option<Self> {
        let whole = ui.available_rect_before_wrap();
        ui.allocate_rect(whole, Sense::hover());
        let hosts_width = if view.rows.hosts.len() > 1 { HOSTS_WIDTH } else { 0.0 };
        let totals_width = if whole.width() > 760.0 { TOTALS_WIDTH } else { 0.0 };
        let xs = Rangef::new(
            whole.left() + hosts_width + NAMES_WIDTH,
            whole.right() - totals_width - SCROLLBAR_WIDTH,
        );

        let mut top = whole.top();
        let mut take = |gap: f32, height: f32| {
            top += gap + height;
            Rect::from_x_y_ranges(xs, top - height..=top).round_to_pixels(ui.pixels_per_point())
        };
        let minimap = (!view.options.compact).then(|| take(0.0, MINIMAP_HEIGHT));
        let ruler = take(0.0, RULER_HEIGHT);
        let height = whole.bottom() - ruler.bottom();
        let shown = if height > 260.0 { view.shown_tracks() } else { Vec::new() };
        let (count, tallest) = (shown.len() as f32, view.rows.lanes.len() as f32 * TALLEST_ROW);
        let track_height = ((height - tallest) / count.max(1.0) - TRACK_GAP).clamp(38.0, 90.0);
        let lanes = take(0.0, (height - count * (track_height + TRACK_GAP)).min(tallest));
        let tracks = shown.into_iter().map(|track| (track, take(TRACK_GAP, track_height))).collect();

        let beside = |left: f32, width: f32| Rect::from_x_y_ranges(left..=left + width, lanes.y_range());
        (lanes.width() >= 16.0 && lanes.height() >= 4.0).then(|| Self {
            minimap,
            ruler,
            lanes,
            hosts: (hosts_width > 0.0).then(|| beside(whole.left(), hosts_width)),
            names: beside(lanes.left() - NAMES_WIDTH, NAMES_WIDTH),
            totals: (totals_width > 0.0).then(|| beside(lanes.right(), totals_width)),
            scrollbar: beside(whole.right() - SCROLLBAR_WIDTH, SCROLLBAR_WIDTH),
            tracks,
            whole,
        })
    }

    pub fn fewest_rows(&self) -> f64 {
        f64::from(self.lanes.height() / TALLEST_ZOOMED_ROW).max(1.0)
    }
}

impl TimelineView {
    /// Brings the viewport within its limits first.
    pub(super) fn projection(&mut self, layout: &Layout) -> Projection {
        self.viewport.time = self.viewport.time.within(SHORTEST_NS, self.extent_ns);
        self.viewport.rows = self.viewport.rows.within(layout.fewest_rows(), self.rows.lanes.len() as f64);
        Projection { rect: layout.lanes, span: self.visible_span(), rows: self.viewport.rows }
    }
}
