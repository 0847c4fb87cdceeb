//! What the matrix can show beside messages: the traffic that collectives imply, and UCX's transports.

use rustc_hash::FxHashMap;

use super::{Matrix, Traffic, place};
use crate::model::{Rank, Run};
use crate::present::network;
use crate::present::palette::{self, Color};
use crate::summary::{Implied, Medium, Receivers, Transport};

/// What UCX chose for the pairs of one cell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wiring {
    /// Of the pairs that were used, if any was, the one with the worst medium.
    pub names: Vec<String>,
    pub medium: Medium,
    pub used: bool,
    /// Whether other pairs of the cell have other lanes.
    pub is_mixed: bool,
}

impl Wiring {
    pub const LEGEND: [Medium; 3] = [Medium::SharedMemory, Medium::Network, Medium::NetworkWithinHost];

    pub fn color_of(medium: Medium) -> Color {
        match medium {
            Medium::Unknown => palette::MUTED,
            Medium::SharedMemory => palette::GOOD,
            Medium::Network => palette::ACCENT,
            Medium::NetworkWithinHost => palette::BAD,
        }
    }

    /// An endpoint that was never used is pale.
    pub fn opacity(&self) -> f64 {
        if self.used { 1.0 } else { 0.2 }
    }

    /// The first lane's transport, for writing into the cell.
    pub fn short_name(&self) -> &str {
        self.names.first().and_then(|name| name.split('/').next()).unwrap_or_default()
    }

    pub(super) fn tip(&self) -> String {
        let others = if self.is_mixed { ", among others" } else { "" };
        let idle = if self.used { "" } else { "; never used" };
        format!("UCX: {} ({}){others}{idle}", network::names(&self.names), network::medium(self.medium))
    }
}

impl Matrix {
    fn member(&self, run: &Run, rank: Rank) -> Option<usize> {
        if self.is_by_host { Some(run.ranks.get(rank.index())?.host?.index()) } else { Some(rank.index()) }
    }

    /// Takes time for each flow and each cell, not for each pair of ranks.
    pub fn with_implied(mut self, implied: &Implied, run: &Run) -> Self {
        let width = self.receivers.len();
        let mut cells = std::mem::take(&mut self.cells);
        let row_of = |rank| place(&self.senders, self.member(run, rank)?);
        let column_of = |rank| place(&self.receivers, self.member(run, rank)?);
        // By group and row: the calls and bytes that the row's givers have for each member.
        let mut to_groups: FxHashMap<(u32, usize), (u64, u64)> = FxHashMap::default();
        let mut members: Vec<Vec<Rank>> = implied.groups.clone();
        members.iter_mut().for_each(|group| group.sort_unstable());
        let mut own_parts = Vec::new();
        for flow in &implied.flows {
            let Some(row) = row_of(flow.from) else { continue };
            match flow.to {
                Receivers::Rank(to) => {
                    column_of(to).inspect(|column| cells[row * width + column].imply(flow.calls, flow.bytes));
                }
                Receivers::Group(group) => {
                    let (calls, bytes) = to_groups.entry((group, row)).or_default();
                    (*calls, *bytes) = (*calls + flow.calls, bytes.saturating_add(flow.bytes));
                    let own = column_of(flow.from)
                        .filter(|_| members[group as usize].binary_search(&flow.from).is_ok());
                    own_parts.extend(own.map(|column| (row * width + column, flow)));
                }
            }
        }
        let mut by_column: FxHashMap<u32, Vec<u64>> = FxHashMap::default();
        for ((group, row), (calls, bytes)) in to_groups {
            let counts = by_column.entry(group).or_insert_with(|| {
                let mut counts = vec![0; width];
                members[group as usize]
                    .iter()
                    .filter_map(|&rank| column_of(rank))
                    .for_each(|column| counts[column] += 1);
                counts
            });
            for (cell, &count) in cells[row * width..].iter_mut().zip(&*counts) {
                cell.imply(calls.saturating_mul(count), bytes.saturating_mul(count));
            }
        }
        // What a giver has for itself is no traffic.
        for (index, flow) in own_parts {
            let Traffic { implied_count, implied_bytes, .. } = &mut cells[index];
            (*implied_count, *implied_bytes) =
                (implied_count.saturating_sub(flow.calls), implied_bytes.saturating_sub(flow.bytes));
        }
        self.cells = cells;
        self
    }

    pub fn with_transports(mut self, transports: &[Transport], run: &Run) -> Self {
        for pair in transports {
            let row = self.member(run, pair.from).and_then(|from| place(&self.senders, from));
            let column = self.member(run, pair.to).and_then(|to| place(&self.receivers, to));
            let Some(cell) = row.zip(column) else { continue };
            let new = || Wiring {
                names: pair.names.clone(),
                medium: pair.medium,
                used: pair.used,
                is_mixed: false,
            };
            let wiring = self.wiring.entry(cell).or_insert_with(new);
            let is_mixed = wiring.is_mixed || wiring.names != pair.names;
            if (pair.used, pair.medium) > (wiring.used, wiring.medium) {
                *wiring = new();
            }
            wiring.is_mixed = is_mixed;
        }
        self
    }

    /// The row, column and transports of each cell with an endpoint.
    pub fn wired_cells(&self) -> impl Iterator<Item = (usize, usize, &Wiring)> {
        self.wiring.iter().map(|(&(row, column), wiring)| (row, column, wiring))
    }
}

impl Traffic {
    fn imply(&mut self, count: u64, bytes: u64) {
        self.implied_count = self.implied_count.saturating_add(count);
        self.implied_bytes = self.implied_bytes.saturating_add(bytes);
    }
}
