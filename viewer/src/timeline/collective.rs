//! The selection panel's part on a collective: who came last, and who gave how much to whom.

use egui::{Grid, Ui};
use ptrace_analyzer::index::{Gathering, IndexedCall};
use ptrace_analyzer::model::Run;
use ptrace_analyzer::present::matrix::{Matrix, Metric};
use ptrace_analyzer::present::{text, units};
use ptrace_analyzer::summary::Messages;

use super::wording;
use crate::widgets;

const MOST_MEMBERS_SHOWN: usize = 8;
const MOST_BLOCKS: usize = 32;

pub struct Collective {
    gathering: Gathering,
    /// The members whose call is not in the trace, in words.
    absent: Option<String>,
    /// None if no data moves between ranks.
    matrix: Option<Matrix>,
}

impl Collective {
    pub fn new(gathering: Gathering, run: &Run) -> Self {
        let ranks =
            || gathering.members.iter().map(|member| member.rank).chain(gathering.absent.iter().copied());
        let span = ranks().min().zip(ranks().max()).filter(|_| !gathering.traffic.flows.is_empty());
        let matrix = span.map(|(first, last)| {
            let side = first.index()..last.index() + 1;
            Matrix::of_ranks(&Messages::default(), side.clone(), side, MOST_BLOCKS)
                .with_implied(&gathering.traffic, run)
        });
        let absent = (!gathering.absent.is_empty()).then(|| text::ranks(gathering.absent.iter().copied()));
        Self { gathering, absent, matrix }
    }

    /// Returns the member's call that was clicked.
    pub fn arrivals_ui(&self, ui: &mut Ui) -> Option<IndexedCall> {
        let members = &self.gathering.members;
        if let Some(absent) = &self.absent {
            ui.colored_label(ui.visuals().warn_fg_color, format!("No such call was found on {absent}."));
        }
        if let [last, .., first] = &members[..] {
            let of_those = if self.absent.is_none() { "" } else { " of the others" };
            ui.label(format!(
                "Rank {} came last{of_those}, {} after rank {}.",
                last.rank,
                wording::time(last.lateness),
                first.rank
            ));
        }
        let mut clicked = None;
        Grid::new("members").min_row_height(0.0).spacing([16.0, 2.0]).show(ui, |ui| {
            ["Member", "Came after", "Waited", "Gave"].into_iter().for_each(|title| drop(ui.weak(title)));
            ui.end_row();
            for member in members.iter().take(MOST_MEMBERS_SHOWN) {
                if ui.link(format!("Rank {}", member.rank)).clicked() {
                    clicked = Some(member.call.clone());
                }
                ui.label(wording::time(member.lateness));
                ui.label(wording::time(member.call.timing.wait));
                ui.label(units::bytes(member.bytes));
                ui.end_row();
            }
        });
        if let Some(more @ 1..) = members.len().checked_sub(MOST_MEMBERS_SHOWN) {
            ui.weak(format!("and {} that came earlier", units::counted(more as u64, "rank")));
        }
        clicked
    }

    pub fn moves_data(&self) -> bool {
        self.matrix.is_some() || self.gathering.traffic.unattributed_bytes > 0
    }

    pub fn traffic_ui(&self, ui: &mut Ui) {
        if let Some(matrix) = &self.matrix {
            widgets::matrix(ui, matrix, Metric::Bytes, 260.0, false);
            widgets::note(
                ui,
                "Implied by the call's arguments. The library may forward or combine the data.",
            );
        }
        if let bytes @ 1.. = self.gathering.traffic.unattributed_bytes {
            widgets::note(ui, &format!("The trace does not tell who got {}.", units::bytes(bytes)));
        }
    }
}
