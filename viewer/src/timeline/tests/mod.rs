//! Drives the view as a user would, on traces whose times are planted.

mod navigation;
mod pixels;
mod selection;
mod spans;

use std::sync::Arc;
use std::time::{Duration, Instant};

use egui::{Event, Key, Modifiers, PointerButton, Pos2, Rect, pos2, vec2};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use ptrace_analyzer::builder::{MemoryTrace, TraceBuilder, ms, us};
use ptrace_analyzer::index::{Analyzed, Span};
use ptrace_analyzer::model::{Nanos, Rank, Trace};

use super::TimelineView;
use super::viewport::Projection;

/// Rank 0 computes for 60 ms, and ranks 1 and 2 wait for it one behind the other. All end at 100 ms.
fn pipeline() -> MemoryTrace {
    TraceBuilder::with_ranks(3)
        .rank(0, |r| {
            r.compute(ms(60)).bytes(4096).tag(7).at("slow.c:8").taking(ms(5)).send(1).compute(ms(35))
        })
        .rank(1, |r| r.compute(ms(10)).tag(7).at("relay.c:2").recv(0).compute(ms(10)).at("relay.c:3").send(2))
        .rank(2, |r| r.compute(ms(20)).tag(7).at("sink.c:5").recv(1).compute(ms(10)))
        .build()
}

/// One view in a window, or several above each other and linked.
struct User {
    harness: Harness<'static, Vec<TimelineView>>,
}

impl User {
    fn viewing(trace: &dyn Trace) -> Self {
        Self::comparing(&[trace])
    }

    fn comparing(traces: &[&dyn Trace]) -> Self {
        let draw = |ui: &mut egui::Ui, views: &mut Vec<TimelineView>| {
            let size = vec2(ui.available_width(), ui.available_height() / views.len() as f32 - 8.0);
            views.iter_mut().for_each(|view| drop(ui.allocate_ui(size, |ui| view.ui(ui))));
            if let [one, other] = &mut views[..] {
                TimelineView::link(one, other);
            }
        };
        let builder = Harness::builder().with_size([1280.0, 720.0]).with_context_setup(crate::theme::install);
        let mut harness = builder.with_step_dt(1.0 / 60.0).build_ui_state(draw, Vec::new());
        for trace in traces {
            let mut view = TimelineView::new(&harness.ctx, Arc::new(Analyzed::of(*trace).unwrap()));
            if traces.len() > 1 {
                view.make_compact();
            }
            harness.state_mut().push(view);
        }
        let mut user = Self { harness };
        user.settle();
        user
    }

    fn view(&mut self) -> &mut TimelineView {
        &mut self.harness.state_mut()[0]
    }

    /// Draws until the workers are done and nothing moves.
    fn settle(&mut self) {
        let (started, mut calm_frames) = (Instant::now(), 0);
        while calm_frames < 3 {
            assert!(started.elapsed() < Duration::from_secs(60), "the picture is never finished");
            self.harness.step();
            if self.harness.state().iter().all(TimelineView::is_finished) {
                calm_frames += 1;
            } else {
                calm_frames = 0;
                std::thread::sleep(Duration::from_millis(5));
            }
        }
    }

    fn area(&self, label: &str) -> Rect {
        self.harness.get_all_by_label(label).next().unwrap().rect()
    }

    fn at(&mut self, row: usize, time: Nanos) -> Pos2 {
        let (rect, view) = (self.area("Lanes"), self.view());
        let projection = Projection { rect, span: view.visible_span(), rows: view.viewport.rows };
        pos2(projection.x(time), projection.middle(row))
    }

    fn button(&self, pos: Pos2, pressed: bool, modifiers: Modifiers) {
        self.harness.event(Event::PointerButton { pos, button: PointerButton::Primary, pressed, modifiers });
    }

    fn click_at(&mut self, row: usize, time: Nanos) {
        let at = self.at(row, time);
        self.drag(at, at, Modifiers::NONE);
    }

    fn drag(&mut self, from: Pos2, to: Pos2, modifiers: Modifiers) {
        self.harness.hover_at(from);
        self.button(from, true, modifiers);
        self.harness.event_modifiers(Event::PointerMoved(to), modifiers);
        self.button(to, false, modifiers);
        self.harness.remove_cursor();
        self.settle();
    }

    fn wheel(&mut self, at: Pos2, points: f32, modifiers: Modifiers) {
        self.harness.hover_at(at);
        let (unit, phase) = (egui::MouseWheelUnit::Point, egui::TouchPhase::Move);
        self.harness.event_modifiers(
            Event::MouseWheel {
                unit,
                delta: vec2(0.0, points),
                phase,
                modifiers,
                source: egui::MouseWheelSource::Unknown,
            },
            modifiers,
        );
        self.harness.run_steps(40);
        self.settle();
    }

    fn press(&mut self, key: Key) {
        self.harness.key_press(key);
        self.settle();
    }

    fn click(&mut self, label: &str) {
        self.harness.get_all_by_label(label).last().unwrap().click();
        self.settle();
    }

    fn sees(&self, text: &str) -> bool {
        self.harness.query_all_by_label_contains(text).next().is_some()
    }

    /// Whether the text is painted, be it no widget's.
    fn reads(&self, text: &str) -> bool {
        let mut shapes = self.harness.output().shapes.iter();
        shapes
            .any(|clipped| matches!(&clipped.shape, egui::Shape::Text(shape) if shape.galley.text() == text))
    }

    /// The row and the span of the selection.
    fn selected(&mut self) -> Option<(u32, Span)> {
        self.view()
            .selection
            .as_ref()
            .map(|selection| (selection.subject.call.id.lane.0, selection.subject.span()))
    }
}

#[track_caller]
fn assert_near(found: Span, start: Nanos, end: Nanos) {
    let is_near = |a: Nanos, b: Nanos| (a - b).0.abs() < us(300).0;
    assert!(is_near(found.start, start) && is_near(found.end, end), "{found:?} for {start:?}..{end:?}");
}
