//! One file per view, and [`RunViews`], which ties those of one run to its timeline's time range.

mod bottlenecks;
mod communication;
mod compare;
mod compute;
mod overview;
mod profile;
mod scaling;
pub mod start;
mod what_if;

use std::sync::Arc;

use egui::{Context, Panel, Ui};
use ptrace_analyzer::analysis::Selection;
use ptrace_analyzer::diagnose;
use ptrace_analyzer::index::Span;
use ptrace_analyzer::present::{palette, story};
use ptrace_analyzer::summary::{Instance, Summary};
pub use scaling::ScalingView;

use self::bottlenecks::Bottlenecks;
use self::communication::Communication;
use self::compare::CompareView;
use self::compute::Compute;
use self::overview::Overview;
use self::profile::Profile;
use crate::action::{Action, View};
use crate::document::OpenRun;
use crate::task::{Outcome, Task};
use crate::timeline::TimelineView;
use crate::widgets;

pub struct RunViews {
    pub run: OpenRun,
    pub timeline: TimelineView,
    whole: Pages,
    part: Option<Part>,
    comparison: Option<CompareView>,
}

/// The time range that was dragged out.
struct Part {
    selection: Selection,
    summary: Task<Arc<Summary>>,
    pages: Pages,
}

/// The views of one summary, each made when it is first shown.
#[derive(Default)]
struct Pages {
    overview: Option<Overview>,
    bottlenecks: Option<Bottlenecks>,
    profile: Option<Profile>,
    compute: Option<Compute>,
    communication: Option<Communication>,
}

/// What a page shows.
#[derive(Clone, Copy)]
struct Shown<'a> {
    run: &'a OpenRun,
    selection: &'a Selection,
    summary: &'a Summary,
}

impl RunViews {
    pub fn new(ctx: &Context, run: OpenRun) -> Self {
        let timeline = TimelineView::new(ctx, run.analyzed.clone());
        Self { run, timeline, whole: Pages::default(), part: None, comparison: None }
    }

    pub fn compare_with(&mut self, ctx: &Context, after: OpenRun) {
        self.comparison = Some(CompareView::new(ctx, [self.run.clone(), after]));
    }

    pub fn show(&mut self, instance: &Instance) {
        let window = &self.run.analyzed.summary.window;
        let ranks: Vec<_> = [instance.rank].into_iter().chain(instance.waited_for).collect();
        self.timeline.show(Span::new(window.on_axis(instance.from_s), window.on_axis(instance.to_s)), &ranks);
    }

    /// The time range's summary, if that is what `view` shows.
    pub fn shown_part(&mut self, view: View) -> Option<Outcome<Arc<Summary>>> {
        let part = self.part.as_mut().filter(|_| !matches!(view, View::Timeline | View::Compare))?;
        Some(part.summary.outcome().cloned().unwrap_or(Err("the range is still being analyzed".into())))
    }

    pub fn is_finished(&self, view: View) -> bool {
        match view {
            View::Timeline => self.timeline.is_finished(),
            View::Compare => self.comparison.as_ref().is_none_or(CompareView::is_finished),
            View::Scaling => true,
            _ => match &self.part {
                Some(part) => part.summary.is_seen() && part.pages.is_finished(view),
                None => self.whole.is_finished(view),
            },
        }
    }

    pub fn ui(&mut self, ui: &mut Ui, view: View, actions: &mut Vec<Action>) {
        match (view, &mut self.comparison) {
            (View::Timeline, _) => return self.timeline.ui(ui),
            (View::Compare, Some(comparison)) => return comparison.ui(ui, actions),
            (View::Compare, None) => return compare::invitation(ui, actions),
            _ => self.follow_range(ui.ctx()),
        }
        let Some(part) = &mut self.part else {
            let shown = Shown {
                run: &self.run,
                selection: &Selection::default(),
                summary: &self.run.analyzed.summary,
            };
            return self.whole.ui(ui, view, shown, actions);
        };
        let range =
            story::span(part.selection.from_s.unwrap_or_default(), part.selection.to_s.unwrap_or_default());
        let text = format!("Showing only {range}, the range selected on the timeline.");
        let bar = Panel::top("range").frame(widgets::bar_frame(ui).fill(ui.visuals().selection.bg_fill));
        if bar.show(ui, |ui| widgets::banner(ui, palette::TEXT, &text, "Show the whole run")).inner {
            actions.push(Action::ClearRange);
        }
        match part.summary.outcome() {
            Some(Ok(summary)) => part.pages.ui(
                ui,
                view,
                Shown { run: &self.run, selection: &part.selection, summary },
                actions,
            ),
            _ => widgets::page(ui, "range", |ui| {
                // The value may have arrived this very moment.
                if part.summary.value_or_status(ui, "Analyzing the range").is_some() {
                    ui.ctx().request_repaint();
                }
            }),
        }
    }

    /// A range is analyzed only when a view needs it, which leaves the cores to the timeline until then.
    fn follow_range(&mut self, ctx: &Context) {
        let window = &self.run.analyzed.summary.window;
        let wanted = self.timeline.selected_range().map(|span| Selection {
            from_s: Some(window.moment(span.start).max(0.0)),
            to_s: Some(window.moment(span.end).min(window.whole_s)),
            ranks: None,
        });
        if wanted.as_ref() == self.part.as_ref().map(|part| &part.selection) {
            return;
        }
        self.part = wanted.map(|selection| {
            let (open, asked) = (self.run.trace.clone(), selection.clone());
            let summary = Task::spawn(ctx, move |progress| {
                Ok(diagnose::analyze(&*open()?, &asked, &mut (), progress)?.into())
            });
            Part { selection, summary, pages: Pages::default() }
        });
    }
}

impl Pages {
    fn ui(&mut self, ui: &mut Ui, view: View, shown: Shown, actions: &mut Vec<Action>) {
        match view {
            View::Overview => {
                self.overview.get_or_insert_with(|| Overview::new(ui.ctx(), shown)).ui(ui, shown, actions)
            }
            View::Bottlenecks => {
                self.bottlenecks.get_or_insert_with(|| Bottlenecks::new(shown.summary)).ui(ui, shown, actions)
            }
            View::Profile => {
                self.profile.get_or_insert_with(|| Profile::new(shown.summary)).ui(ui, shown.summary, actions)
            }
            View::Compute => {
                self.compute.get_or_insert_with(|| Compute::new(shown.summary)).ui(ui, shown.summary, actions)
            }
            View::Communication => {
                self.communication.get_or_insert_with(|| Communication::new(shown)).ui(ui, shown)
            }
            View::Timeline | View::Compare | View::Scaling => {}
        }
    }

    fn is_finished(&self, view: View) -> bool {
        match view {
            View::Overview => self.overview.as_ref().is_none_or(Overview::is_finished),
            View::Bottlenecks => self.bottlenecks.as_ref().is_none_or(Bottlenecks::is_finished),
            _ => true,
        }
    }
}
