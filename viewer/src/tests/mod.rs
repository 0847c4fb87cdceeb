//! Drives the window as a user would, on runs whose delays are planted.

mod habits;
mod views;

use std::sync::Arc;
use std::time::{Duration, Instant};

use egui_kittest::Harness;
use egui_kittest::kittest::{NodeT, Queryable};
use ptrace_analyzer::builder::{MemoryTrace, TraceBuilder, ms};
use ptrace_analyzer::index::Analyzed;
use tempfile::TempDir;

use crate::document::{Document, OpenRun};
use crate::{App, Memory, Purpose};

/// Ten steps in which the last rank computes `last_ms` and the others ten milliseconds, followed by a
/// message of 1 KiB to the next rank. Transfers are free.
fn ring(ranks: u32, last_ms: i64) -> MemoryTrace {
    let builder = TraceBuilder::with_ranks(ranks).ranks_per_host(2).each_rank(|rank, script| {
        script.repeat(10, |_, script| {
            let script = script
                .compute(ms(if rank == ranks - 1 { last_ms } else { 10 }))
                .bytes(8)
                .at("solve.c:88")
                .allreduce();
            let script = script.bytes(1024).at("halo.c:7").isend((rank + 1) % ranks);
            script.at("halo.c:8").recv((rank + ranks - 1) % ranks).at("halo.c:9").wait()
        })
    });
    builder.build()
}

struct Window {
    harness: Harness<'static, App>,
    /// Stands in for the user's home.
    home: TempDir,
}

impl Window {
    fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let app = App::new(Memory::load(home.path().join("viewer.json")), home.path().join("cache"));
        let builder = Harness::builder().with_size([1280.0, 720.0]).with_context_setup(crate::theme::install);
        let mut window = Self { harness: builder.build_ui_state(|ui, app: &mut App| app.ui(ui), app), home };
        window.settle();
        window
    }

    fn showing(trace: MemoryTrace) -> Self {
        let mut window = Self::new();
        window.load(Purpose::Open, trace);
        window
    }

    fn load(&mut self, purpose: Purpose, trace: MemoryTrace) {
        let (ctx, path) = (self.harness.ctx.clone(), self.home.path().join("ring"));
        self.harness.state_mut().load(&ctx, purpose, "ring".into(), move |_| {
            let analyzed = Analyzed::of(&trace)?.into();
            Ok(Document::Run(OpenRun {
                path,
                analyzed,
                trace: Arc::new(move || Ok(Box::new(trace.clone()))),
            }))
        });
        self.settle();
    }

    /// Draws frames until the workers are done.
    fn settle(&mut self) {
        let (start, mut idle_frames) = (Instant::now(), 0);
        while idle_frames < 3 {
            assert!(start.elapsed() < Duration::from_secs(120), "the window never came to rest");
            self.harness.step();
            idle_frames = if self.harness.state().is_idle() { idle_frames + 1 } else { 0 };
            std::thread::sleep(Duration::from_millis(if idle_frames == 0 { 10 } else { 0 }));
        }
    }

    fn click(&mut self, label: &str) {
        // Where a word is both a tab and a heading, the tab comes first.
        self.harness.get_all_by_label(label).next().unwrap().click();
        self.settle();
    }

    fn click_containing(&mut self, text: &str) {
        self.harness.get_all_by_label_contains(text).next().unwrap().click();
        self.settle();
    }

    fn type_into(&mut self, label: &str, text: &str) {
        self.harness.get_by_role_and_label(egui::Role::TextInput, label).focus();
        self.harness.key_press_modifiers(egui::Modifiers::COMMAND, egui::Key::A);
        self.harness.event(egui::Event::Text(text.into()));
        self.settle();
    }

    fn press(&mut self, key: egui::Key) {
        self.harness.key_press(key);
        self.settle();
    }

    fn texts(&self) -> Vec<String> {
        let nodes = self.harness.query_all_by(|_| true);
        nodes.filter_map(|node| node.accesskit_node().label().or(node.accesskit_node().value())).collect()
    }

    fn times_painted(&self, text: &str) -> usize {
        let shapes = self.harness.output().shapes.iter().map(|clipped| &clipped.shape);
        shapes
            .filter(|shape| matches!(shape, egui::Shape::Text(shape) if shape.galley.text() == text))
            .count()
    }

    fn rows(&self) -> Vec<String> {
        self.harness
            .query_all_by_role(egui::Role::Row)
            .filter_map(|row| row.accesskit_node().label())
            .collect()
    }

    #[track_caller]
    fn assert_shows(&self, text: &str) {
        let texts = self.texts();
        assert!(texts.iter().any(|shown| shown.contains(text)), "{text:?} is not among {texts:#?}");
    }
}
