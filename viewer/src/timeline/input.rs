//! Mouse and keyboard.

use egui::{CursorIcon, Key, PointerButton, Pos2, Rect, Response, Role, Sense, Ui, WidgetInfo};
use ptrace_analyzer::index::{Direction, Span};

use super::TimelineView;
use super::inspect::{Motion, Question, Spot};
use super::layout::Layout;
use super::viewport::{Projection, SHORTEST_NS};

/// Keys and gestures, and what they do.
pub const SHORTCUTS: &[(&str, &str)] = &[
    ("Wheel, W, S", "Zoom in and out"),
    ("Drag, A, D", "Move through time"),
    ("Ctrl+wheel, +, -", "Make the rows taller or lower"),
    ("Wheel over the names, ↑, ↓", "Scroll the rows"),
    ("Click", "Select a call, or the compute between two"),
    ("Shift+drag, drag on the ruler", "Select a time range"),
    ("F, double click", "Zoom to the selection"),
    ("Home", "Show the whole run"),
    ("Backspace", "Go back"),
    ("/", "Search for a function or call site"),
    ("N, Shift+N", "Go to the next or previous match"),
    ("C", "Show or hide the critical path"),
    ("Esc", "Clear the selection, the range and the search"),
];

/// A notch of the wheel is 40 points.
const WHEEL_POINTS_PER_DOUBLING: f64 = 70.0;
const DOUBLINGS_PER_SECOND: f64 = 4.0;
const SCREENS_PER_SECOND: f64 = 1.2;
/// How near a click must come to a call, in points.
const CLICK_REACH: f32 = 1.5;

fn area(ui: &Ui, rect: Rect, name: &str) -> Response {
    let response = ui.interact(rect, ui.scope_id().with(name), Sense::CLICK | Sense::DRAG);
    response.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, name));
    response
}

impl TimelineView {
    /// Returns the lanes' response.
    pub(super) fn handle_input(&mut self, ui: &Ui, layout: &Layout) -> Response {
        let projection = self.projection(layout);
        let lanes = area(ui, layout.lanes, "Lanes");
        let ruler = area(ui, layout.ruler, "Time axis").on_hover_cursor(CursorIcon::Text);
        // Of two views on the screen, the keys go to the one under the pointer.
        let takes_keys = !ui.ctx().text_edit_focused()
            && (!self.options.compact || ui.rect_contains_pointer(ui.min_rect()));

        let before = self.viewport;
        self.drag_range(ui, &lanes, &ruler, &projection);
        if lanes.dragged() && self.range_anchor.is_none() {
            let moved = lanes.drag_delta() / layout.lanes.size();
            self.viewport.time.shift(-f64::from(moved.x));
            self.viewport.rows.shift(-f64::from(moved.y));
            ui.ctx().set_cursor_icon(CursorIcon::Grabbing);
        }
        self.drag_scrollbars(ui, layout);
        self.turn_wheel(ui, layout, &projection);
        if takes_keys {
            self.hold_keys(ui, layout, lanes.hover_pos().map_or(0.5, |pointer| projection.across(pointer.x)));
        }
        self.projection(layout);
        if self.viewport != before {
            self.history.move_from(before, ui.input(|input| input.time));
        }

        if lanes.double_clicked() {
            self.clear_range();
            self.zoom_to_selection();
        } else if lanes.clicked()
            && let Some(spot) =
                lanes.interact_pointer_pos().and_then(|at| self.spot_at(at, CLICK_REACH, &projection))
        {
            self.marked = None;
            self.inspector.ask((Question::At(spot), Motion::Stay));
        }
        if takes_keys {
            self.press_keys(ui);
        }
        lanes
    }

    /// The lanes and the time within `reach` points of a position.
    pub(super) fn spot_at(&self, at: Pos2, reach: f32, projection: &Projection) -> Option<Spot> {
        let row = projection.row(at.y) as usize;
        let rows = self.request.as_ref()?.groups().find(|rows| rows.contains(&row))?;
        Some(Spot { lanes: self.rows.lanes.get(rows)?.to_vec(), span: projection.span_near(at.x, reach) })
    }

    fn drag_range(&mut self, ui: &Ui, lanes: &Response, ruler: &Response, projection: &Projection) {
        let (shift, origin, pointer) = ui
            .input(|input| (input.modifiers.shift, input.pointer.press_origin(), input.pointer.latest_pos()));
        let window = self.analyzed.timeline.window();
        let time = |at: Pos2| projection.time(projection.rect.x_range().clamp(at.x)).min(window.end);
        if ruler.drag_started()
            || lanes.drag_started_by(PointerButton::Secondary)
            || lanes.drag_started() && shift
        {
            self.range_anchor = origin.map(time);
        }
        if let Some((anchor, now)) = self.range_anchor.zip(pointer.map(time)) {
            self.range = (anchor != now).then(|| Span::new(anchor.min(now), anchor.max(now)));
        }
        if !ruler.dragged() && !lanes.dragged() && self.range_anchor.take().is_some() {
            ui.ctx().request_repaint();
        }
        if ruler.clicked() {
            self.clear_range();
        }
    }

    /// The minimap is the scrollbar of time.
    fn drag_scrollbars(&mut self, ui: &Ui, layout: &Layout) {
        if let Some(rect) = layout.minimap
            && let Some(at) =
                area(ui, rect, "Minimap").on_hover_cursor(CursorIcon::Grab).interact_pointer_pos()
        {
            self.viewport.time.center_on(f64::from((at.x - rect.left()) / rect.width()) * self.extent_ns);
        }
        let rect = layout.scrollbar;
        if let Some(at) = area(ui, rect, "Scroll rows").interact_pointer_pos() {
            self.viewport
                .rows
                .center_on(f64::from((at.y - rect.top()) / rect.height()) * self.rows.lanes.len() as f64);
        }
    }

    fn turn_wheel(&mut self, ui: &Ui, layout: &Layout, projection: &Projection) {
        let (scroll, pinch, pointer) =
            ui.input(|input| (input.smooth_scroll_delta(), input.zoom_delta(), input.pointer.hover_pos()));
        let Some(at) = pointer.filter(|_| ui.rect_contains_pointer(layout.whole)) else { return };
        let viewport = &mut self.viewport;
        viewport.time.shift(-f64::from(scroll.x / layout.lanes.width()));
        if layout.lanes.x_range().contains(at.x) {
            let factor = (-f64::from(scroll.y) / WHEEL_POINTS_PER_DOUBLING).exp2();
            viewport.time.scale(factor, projection.across(at.x), SHORTEST_NS);
        } else {
            viewport.rows.shift(-f64::from(scroll.y / layout.lanes.height()));
        }
        viewport.rows.scale(
            f64::from(pinch).powi(-2),
            projection.down(at.y).clamp(0.0, 1.0),
            layout.fewest_rows(),
        );
    }

    /// These act for as long as they are held. `anchor` is where zooming keeps the time in place.
    fn hold_keys(&mut self, ui: &Ui, layout: &Layout, anchor: f64) {
        let push = |less: &[Key], more: &[Key]| {
            ui.input(|input| {
                let is_held =
                    |keys: &[Key]| keys.iter().any(|&key| input.key_down(key) || input.key_pressed(key));
                let direction = f64::from(i8::from(is_held(more)) - i8::from(is_held(less)));
                if input.modifiers.command { 0.0 } else { direction * f64::from(input.stable_dt).min(0.1) }
            })
        };
        let pushes @ [zoom, pan, row_zoom, row_pan] = [
            push(&[Key::W], &[Key::S]),
            push(&[Key::A, Key::ArrowLeft], &[Key::D, Key::ArrowRight]),
            push(&[Key::Plus, Key::Equals], &[Key::Minus]),
            push(&[Key::ArrowUp], &[Key::ArrowDown]),
        ];
        if pushes != [0.0; 4] {
            self.viewport.time.scale((zoom * DOUBLINGS_PER_SECOND).exp2(), anchor, SHORTEST_NS);
            self.viewport.time.shift(pan * SCREENS_PER_SECOND);
            self.viewport.rows.scale((row_zoom * DOUBLINGS_PER_SECOND).exp2(), 0.5, layout.fewest_rows());
            self.viewport.rows.shift(row_pan * SCREENS_PER_SECOND);
            ui.ctx().request_repaint();
        }
    }

    fn press_keys(&mut self, ui: &Ui) {
        let pressed = |key| ui.input(|input| input.key_pressed(key) && !input.modifiers.command);
        if pressed(Key::F) {
            self.zoom_to_selection();
        } else if pressed(Key::Home) {
            self.show_whole_run();
        } else if pressed(Key::Backspace)
            || ui.input(|input| input.pointer.button_pressed(PointerButton::Extra1))
        {
            self.go_back();
        } else if pressed(Key::N) {
            let backward = ui.input(|input| input.modifiers.shift);
            self.find_next(if backward { Direction::Backward } else { Direction::Forward });
        } else if pressed(Key::C) {
            self.options.critical_path ^= true;
        } else if pressed(Key::Slash) && !self.options.compact {
            ui.memory_mut(|memory| memory.request_focus(self.search_id()));
        } else if pressed(Key::Escape) {
            (self.selection, self.marked) = (None, None);
            self.search.clear();
            self.clear_range();
        } else {
            return;
        }
        ui.ctx().request_repaint();
    }
}
