//! The timeline: a lane for each rank and thread, with what joins them, at any zoom.
//!
//! Workers read the index and prepare a picture of exactly the current view (`picture`), the thing
//! under the pointer and the selection (`inspect`). The UI thread only paints what they have sent.
//! Until the next picture comes it stretches the last one, over a picture of the whole run.

mod collective;
mod coloring;
mod input;
mod inspect;
mod lanes;
mod layout;
mod margins;
mod navigation;
mod options;
mod overlays;
mod panel;
mod picture;
mod raster;
mod rows;
#[cfg(test)]
mod tests;
mod toolbar;
mod tracks;
mod viewport;
mod wording;
mod worker;

use std::collections::BTreeSet;
use std::sync::Arc;

use egui::{TextureHandle, Ui, UiBuilder};
use ptrace_analyzer::index::{Analyzed, Direction, SiteFilter, Span};
use ptrace_analyzer::model::{Nanos, Rank};

use self::coloring::{ColorBy, Coloring};
pub use self::input::SHORTCUTS;
use self::inspect::{Hover, Inspection, Motion, Question, Spot};
use self::layout::Layout;
use self::options::Options;
use self::picture::{Artist, Drawing, Picture, Request, Tracks};
use self::rows::Rows;
use self::toolbar::Matches;
use self::tracks::Track;
use self::viewport::{History, Interval, SHORTEST_NS, Viewport};
use self::worker::Worker;

const MARGIN: f32 = 8.0;

pub struct TimelineView {
    ctx: egui::Context,
    analyzed: Arc<Analyzed>,
    options: Options,
    viewport: Viewport,
    history: History,
    /// The length of the time axis: the window's, or that of a longer run that is linked to this one.
    extent_ns: f64,
    /// The time that the two linked views last agreed on.
    linked_time: Option<Interval>,
    unfolded: BTreeSet<Rank>,
    rows: Arc<Rows>,
    coloring: Arc<Coloring>,
    /// What `coloring` was made for: the choice, the search and whether the theme is dark.
    colored_for: Option<(ColorBy, String, bool)>,
    search: String,
    matches: Option<Matches>,
    range: Option<Span>,
    /// Where the range that is being dragged out began.
    range_anchor: Option<Nanos>,
    /// What [`TimelineView::show`] was asked for.
    marked: Option<(Span, Vec<Rank>)>,

    artist: Worker<Request, Drawing>,
    request: Option<Request>,
    picture: Option<Arc<Picture>>,
    /// The last picture of the whole run.
    backdrop: Option<Arc<Picture>>,
    /// Those that the trace has readings for.
    known_tracks: Vec<Track>,
    tracks: Option<Tracks>,
    minimap: Option<TextureHandle>,

    pointer: Worker<Spot, Option<Hover>>,
    spot: Option<Spot>,
    hover: Option<Hover>,
    inspector: Worker<(Question, Motion), (Option<Inspection>, Motion)>,
    selection: Option<Inspection>,
}

/// A run with named spans opens with all its lanes in sight, if it has no more than this.
const MOST_UNFOLDED_LANES: usize = 32;

impl TimelineView {
    pub fn new(ctx: &egui::Context, analyzed: Arc<Analyzed>) -> Self {
        let mut artist = Artist::new(ctx, analyzed.clone());
        let (pointed, inspected) = (analyzed.clone(), analyzed.clone());
        let options = Options::default();
        let extent_ns = (analyzed.timeline.window().length().0 as f64).max(SHORTEST_NS);
        let shows_spans =
            !analyzed.run.span_names.is_empty() && analyzed.timeline.lanes().len() <= MOST_UNFOLDED_LANES;
        let unfolded: BTreeSet<_> = analyzed.run.rank_ids().filter(|_| shows_spans).collect();
        Self {
            ctx: ctx.clone(),
            options,
            viewport: Viewport { time: Interval { start: 0.0, length: extent_ns }, ..Viewport::ALL },
            history: History::default(),
            extent_ns,
            linked_time: None,
            rows: Arc::new(Rows::new(&analyzed, options.by_host, &unfolded)),
            unfolded,
            coloring: Arc::new(Coloring::new(&analyzed, options.color_by, None, false)),
            colored_for: None,
            search: String::new(),
            matches: None,
            range: None,
            range_anchor: None,
            marked: None,
            artist: Worker::spawn(ctx, move |request, send, stop| artist.draw(request, send, stop)),
            request: None,
            picture: None,
            backdrop: None,
            known_tracks: Track::known_in(&analyzed.summary),
            tracks: None,
            minimap: None,
            pointer: Worker::spawn(ctx, move |spot, send, stop| {
                inspect::hover(&pointed.timeline, spot, stop).map(send)
            }),
            spot: None,
            hover: None,
            inspector: Worker::spawn(ctx, move |(question, motion), send, stop| {
                inspect::answer(&inspected, question, stop).map(|inspection| send((inspection, motion)))
            }),
            selection: None,
            analyzed,
        }
    }

    /// Fills `ui`.
    pub fn ui(&mut self, ui: &mut Ui) {
        let inside = ui.available_rect_before_wrap().shrink(if self.options.compact { 0.0 } else { MARGIN });
        let scope = UiBuilder::new().id_salt(Arc::as_ptr(&self.analyzed).addr()).max_rect(inside);
        ui.scope_builder(scope, |ui| {
            self.receive();
            self.toolbar(ui);
            self.recolor(ui.visuals().dark_mode);
            self.selection_panel(ui);
            self.legend(ui);
            let Some(layout) = Layout::new(ui, self) else { return };
            let lanes = self.handle_input(ui, &layout);
            let projection = self.projection(&layout);
            self.ask_for_picture(ui, &projection);
            self.paint_lanes(ui, &projection);
            self.paint_overlays(ui, &projection);
            self.paint_margins(ui, &layout, &projection);
            self.paint_tracks(ui, &layout, &projection);
            self.tooltip(&lanes, &projection);
        });
    }

    /// Goes to a time and some ranks, marks them, and selects their longest wait there.
    pub fn show(&mut self, span: Span, ranks: &[Rank]) {
        let timeline = &self.analyzed.timeline;
        let ranks: Vec<_> =
            ranks.iter().copied().filter(|rank| rank.index() < timeline.rank_count()).collect();
        let lanes: Vec<_> = ranks.iter().map(|&rank| timeline.main_lane(rank)).collect();
        let rows: Vec<_> = lanes.iter().map(|&lane| self.rows.of(lane)).collect();
        self.zoom_to(span, &rows);
        self.inspector.ask((Question::LongestWait(lanes, span), Motion::Stay));
        self.marked = Some((span, ranks));
    }

    /// Searches for a function, a site's label or a caller, and goes to its first call.
    pub fn find(&mut self, text: &str) {
        text.clone_into(&mut self.search);
        let filter = SiteFilter::new(&self.analyzed.run, text);
        let start = (self.analyzed.timeline.window().start, None);
        self.inspector.ask((Question::Next(filter, start, Direction::Forward), Motion::Reveal));
    }

    /// The range that the user has dragged out, once the drag has ended.
    pub fn selected_range(&self) -> Option<Span> {
        self.range.filter(|_| self.range_anchor.is_none())
    }

    pub fn clear_range(&mut self) {
        (self.range, self.range_anchor) = (None, None);
    }

    /// The time in view.
    pub fn visible_span(&self) -> Span {
        let Interval { start, length } = self.viewport.time.within(SHORTEST_NS, self.extent_ns);
        let start = self.analyzed.timeline.window().start + Nanos(start.round() as i64);
        Span::new(start, start + Nanos(length.round() as i64))
    }

    /// Whether the last [`TimelineView::ui`] drew the sharp picture, with nothing more to come.
    pub fn is_finished(&self) -> bool {
        let is_current = self.request.as_ref().is_some_and(|request| request.span == self.visible_span());
        is_current && self.artist.is_idle() && self.inspector.is_idle() && self.pointer.is_idle()
    }

    /// Leaves out the minimap, the tracks, the search and the margin, and folds each rank's lanes.
    pub fn make_compact(&mut self) {
        self.options.compact = true;
        self.unfolded.clear();
        self.arrange_rows();
    }

    /// Keeps two views on one time axis, each counted from its own start. Call it after both have been
    /// drawn; the one that the user has moved leads.
    pub fn link(one: &mut Self, other: &mut Self) {
        let extent_ns = one.extent_ns.max(other.extent_ns);
        let time = match one.linked_time {
            _ if one.extent_ns != other.extent_ns => Interval { start: 0.0, length: extent_ns },
            Some(agreed) if agreed == one.viewport.time => other.viewport.time,
            _ => one.viewport.time,
        };
        for view in [one, other] {
            if view.viewport.time != time {
                view.ctx.request_repaint();
            }
            (view.extent_ns, view.viewport.time, view.linked_time) = (extent_ns, time, Some(time));
        }
    }

    fn receive(&mut self) {
        for drawing in self.artist.answers() {
            match drawing {
                Drawing::Lanes(picture) => {
                    if picture.request.span.length().0 as f64 >= self.extent_ns
                        && picture.request.shows_all_rows()
                    {
                        self.backdrop = Some(picture.clone());
                    }
                    self.picture = Some(picture);
                }
                Drawing::Tracks(tracks) => self.tracks = Some(tracks),
                Drawing::Minimap(texture) => self.minimap = Some(texture),
            }
        }
        if let Some(hover) = self.pointer.answers().pop() {
            self.hover = hover;
        }
        if let Some((selection, motion)) = self.inspector.answers().pop() {
            self.selection = selection;
            if motion == Motion::Reveal {
                self.reveal_selection();
            }
        }
    }

    fn recolor(&mut self, dark: bool) {
        let wanted = Some((self.options.color_by, self.search.clone(), dark));
        if self.colored_for != wanted {
            let filter = self.filter();
            self.coloring =
                Arc::new(Coloring::new(&self.analyzed, self.options.color_by, filter.as_ref(), dark));
            self.matches = filter.map(|filter| Matches::new(&self.analyzed, &filter));
            self.colored_for = wanted;
        }
    }

    fn filter(&self) -> Option<SiteFilter> {
        (!self.search.trim().is_empty()).then(|| SiteFilter::new(&self.analyzed.run, &self.search))
    }

    /// After the order or the folding has changed.
    fn arrange_rows(&mut self) {
        let shows_all = self.viewport.rows.length >= self.rows.lanes.len() as f64;
        self.rows = Arc::new(Rows::new(&self.analyzed, self.options.by_host, &self.unfolded));
        if shows_all {
            self.viewport.rows = Interval::ALL;
        }
    }

    fn ask_for_picture(&mut self, ui: &Ui, projection: &viewport::Projection) {
        let most = ui.input(|input| input.max_texture_side);
        let size = projection.rect.size() * ui.pixels_per_point();
        let request = Request {
            span: projection.span,
            visible: projection.rows,
            size: [size.x, size.y].map(|pixels| (pixels.round() as usize).clamp(1, most)),
            pixels_per_point: ui.pixels_per_point(),
            rows: self.rows.clone(),
            coloring: self.coloring.clone(),
            options: self.options,
            dark: ui.visuals().dark_mode,
        };
        if !self.request.as_ref().is_some_and(|asked| asked.is_same_as(&request)) {
            self.artist.ask(request.clone());
            self.request = Some(request);
        }
    }
}
