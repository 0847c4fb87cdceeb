//! The panel beside the lanes that shows the selection: its arguments and partners, whom it waited
//! for, and its source code. Every call that it names is a link.

use egui::{Grid, Label, Panel, RichText, ScrollArea, Ui};
use ptrace_analyzer::index::{Analyzed, Chain, IndexedCall, Operation, Root, span_name};
use ptrace_analyzer::model::Nanos;
use ptrace_analyzer::present::{text, units};

use super::inspect::{Inspection, MOST_OPERATIONS_SHOWN, Motion, Question, Source, Subject};
use super::{TimelineView, wording};

/// A longer chain shows its first and last steps.
const MOST_STEPS_SHOWN: usize = 8;

impl TimelineView {
    pub(super) fn selection_panel(&mut self, ui: &mut Ui) {
        let Some(selection) = &self.selection else { return };
        let mut panel = SelectionPanel { analyzed: &self.analyzed, selection, followed: None };
        let frame = egui::Frame::NONE.inner_margin(egui::Margin { left: 12, right: 0, top: 4, bottom: 0 });
        let side = Panel::right(ui.scope_id().with("selection"))
            .frame(frame)
            .default_size(350.0)
            .size_range(240.0..=700.0);
        let is_closed = side.show(ui, |ui| panel.ui(ui)).inner;
        if let Some(subject) = panel.followed {
            self.inspector.ask((Question::About(subject), Motion::Reveal));
        }
        if is_closed {
            self.selection = None;
            ui.ctx().request_repaint();
        }
    }
}

struct SelectionPanel<'a> {
    analyzed: &'a Analyzed,
    selection: &'a Inspection,
    /// The link that was clicked.
    followed: Option<Subject>,
}

fn heading(ui: &mut Ui, title: &str) {
    ui.add_space(6.0);
    ui.separator();
    ui.strong(title);
}

impl SelectionPanel<'_> {
    /// Returns whether the user has closed it.
    fn ui(&mut self, ui: &mut Ui) -> bool {
        let Inspection { subject, chain, source, .. } = self.selection;
        let title = RichText::new(wording::title(&self.analyzed.run, subject)).heading();
        let (_, close) = egui::Sides::new().shrink_left().truncate().show(
            ui,
            |ui| ui.label(title),
            |ui| ui.button("×").accessible_name("Close the selection"),
        );
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 4.0;
            self.facts(ui);
            if subject.stretch.is_none() {
                self.operations(ui);
            }
            if let Some(collective) = &self.selection.collective {
                heading(ui, "Who came last?");
                self.followed = collective.arrivals_ui(ui).map(Subject::from).or(self.followed.take());
                if collective.moves_data() {
                    heading(ui, "Who gave how much to whom?");
                    collective.traffic_ui(ui);
                }
            }
            if let Some(chain) = chain {
                self.chain(ui, chain);
            }
            self.source(ui, source.as_ref());
        });
        close.clicked()
    }

    fn facts(&self, ui: &mut Ui) {
        let (analyzed, subject) = (self.analyzed, &self.selection.subject);
        let (call, span) = (&subject.call, subject.span());
        let host = analyzed.run.ranks[analyzed.timeline.lane(call.id.lane).rank.index()].host;
        let host =
            host.map(|host| format!(" on {}", text::printable(&analyzed.run.hosts[host.index()].name)));
        let is_call = subject.stretch.is_none();
        let waiting = wording::waiting(call).filter(|_| is_call);
        let is_span = span_name(&analyzed.run, call.timing.site).is_some();
        let facts = [
            ("What", is_span.then(|| wording::site(&analyzed.run, &call.timing))),
            ("Where", Some(wording::lane_of(analyzed, call) + &host.unwrap_or_default())),
            ("Starts", Some(wording::moment(analyzed, span.start, Nanos(span.length().0 / 100)))),
            ("Lasts", Some(wording::time(span.length()))),
            ("Waits", waiting.clone()),
            ("After that", waiting.map(|_| wording::time(span.length() - call.timing.wait))),
        ];
        Grid::new("facts").num_columns(2).min_row_height(0.0).spacing([12.0, 4.0]).show(ui, |ui| {
            for (name, value) in facts.into_iter().filter_map(|(name, value)| Some((name, value?))) {
                ui.weak(name);
                ui.add(Label::new(value).wrap());
                ui.end_row();
            }
        });
        if let Some(remark) = wording::remark(&call.timing).filter(|_| is_call) {
            ui.colored_label(ui.visuals().warn_fg_color, remark);
        }
    }

    fn link(&mut self, ui: &mut Ui, label: String, subject: impl FnOnce() -> Subject) {
        if ui.link(label).clicked() {
            self.followed = Some(subject());
        }
    }

    fn call_link(&mut self, ui: &mut Ui, call: &IndexedCall) {
        self.link(ui, wording::function_at_site(&self.analyzed.run, &call.timing), || call.clone().into());
    }

    fn operations(&mut self, ui: &mut Ui) {
        let Inspection { subject, arguments, partners, .. } = self.selection;
        let operations = &subject.call.operations;
        if operations.is_empty() {
            return;
        }
        heading(ui, "Arguments");
        for ((operation, words), partner) in operations.iter().zip(arguments).zip(partners) {
            ui.label(words);
            let is_send = matches!(operation, Operation::Send { .. });
            if is_send || partner.is_some() {
                ui.horizontal_wrapped(|ui| {
                    ui.add_space(12.0);
                    ui.weak(if is_send { "received by" } else { "sent by" });
                    match partner {
                        Some(partner) => self.call_link(ui, partner),
                        None => drop(ui.weak("no call in the trace")),
                    }
                });
            }
        }
        if let Some(more @ 1..) = operations.len().checked_sub(MOST_OPERATIONS_SHOWN) {
            ui.weak(format!("and {} more", units::count(more as u64)));
        }
    }

    fn chain(&mut self, ui: &mut Ui, chain: &Chain) {
        heading(ui, "Who was I waiting for?");
        let analyzed = self.analyzed;
        let name = |call| text::capitalized(&wording::lane_of(analyzed, call));
        let hidden = MOST_STEPS_SHOWN / 2..chain.steps.len().saturating_sub(MOST_STEPS_SHOWN / 2);
        for (number, step) in chain.steps.iter().enumerate() {
            if hidden.contains(&number) {
                if number == hidden.start {
                    ui.weak(format!(
                        "… and so on, through {} …",
                        units::counted(hidden.len() as u64, "more wait")
                    ));
                }
                continue;
            }
            let (wait, late) =
                (wording::time(step.waiter.timing.wait), wording::lane_of(analyzed, &step.late));
            ui.label(format!("{} waited {wait} for {late} to reach", name(&step.waiter)));
            self.indented(ui, |panel, ui| panel.call_link(ui, &step.late));
        }
        let (verdict, call, stretch) = match &chain.root {
            Root::Compute { span, before } => {
                (format!("computed for {} before", wording::time(span.length())), before, Some(*span))
            }
            Root::Call(call) => {
                (format!("spent {} in", wording::time(call.timing.duration() - call.timing.wait)), call, None)
            }
            Root::NeverCame(call) => ("waits for a call that is not in the trace, in".into(), call, None),
            Root::Unknown => return drop(ui.weak("The chain was not followed any further.")),
        };
        ui.strong(format!("The root: {} {verdict}", wording::lane_of(analyzed, call)));
        let label = wording::function_at_site(&analyzed.run, &call.timing);
        self.indented(ui, |panel, ui| panel.link(ui, label, || Subject { call: call.clone(), stretch }));
    }

    fn indented(&mut self, ui: &mut Ui, add: impl FnOnce(&mut Self, &mut Ui)) {
        ui.horizontal_wrapped(|ui| {
            ui.add_space(12.0);
            add(self, ui);
        });
    }

    fn source(&self, ui: &mut Ui, source: Option<&Source>) {
        let timing = &self.selection.subject.call.timing;
        let Some(site) = self.analyzed.run.sites.get(timing.site.index()) else { return };
        heading(ui, "Source");
        // Without debug information, the label has the caller's name already.
        let caller = site.caller.as_ref().filter(|_| site.source.is_some());
        let caller = caller.map(|name| format!(" in {}", text::printable(&text::shortened(name, 80))));
        ui.label(wording::site(&self.analyzed.run, timing) + &caller.unwrap_or_default());
        let Some((source, place)) = source.zip(site.source.as_ref()) else {
            return drop(ui.weak("Compile the program with -g to see its source here."));
        };
        if source.lines.is_empty() {
            return drop(ui.weak(format!("This line cannot be read here: {}", text::printable(&place.file))));
        }
        if source.changed_since_run {
            ui.colored_label(ui.visuals().warn_fg_color, "The file has changed since the run.");
        }
        egui::Frame::NONE.fill(ui.visuals().window_fill).inner_margin(6).corner_radius(4).show(ui, |ui| {
            ScrollArea::horizontal().auto_shrink([false, true]).show(ui, |ui| {
                ui.spacing_mut().item_spacing.y = 1.0;
                let digits = source.lines.last().map_or(1, |(number, _)| number.to_string().len());
                for (number, line) in &source.lines {
                    let line = RichText::new(format!("{number:>digits$}  {line}")).monospace();
                    let is_call = *number == place.line;
                    let line = if is_call {
                        line.background_color(ui.visuals().selection.bg_fill)
                    } else {
                        line.weak()
                    };
                    ui.add(Label::new(line).extend().selectable(true));
                }
            });
        });
    }
}
