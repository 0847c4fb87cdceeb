//! The communication matrix at a size that can be drawn: ranks or hosts, gathered into blocks if need be.

mod layers;

use std::collections::BTreeMap;
use std::ops::Range;

pub use layers::Wiring;

use super::text::{printable, shortened};
use super::units::{self, counted, time};
use crate::index::even_groups;
use crate::model::{Rank, Run};
use crate::summary::{Implied, Messages};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Metric {
    #[default]
    Bytes,
    Count,
    Waiting,
    /// No amount: the cells are [`Matrix::wired_cells`].
    Transport,
}

impl Metric {
    pub const ALL: [Self; 3] = [Self::Bytes, Self::Count, Self::Waiting];

    pub fn name(self) -> &'static str {
        match self {
            Self::Bytes => "Bytes",
            Self::Count => "Messages",
            Self::Waiting => "Waiting",
            Self::Transport => "Transport",
        }
    }

    pub fn readable(self, value: f64) -> String {
        match self {
            Self::Bytes => units::bytes(value as u64),
            Self::Count => units::count(value as u64),
            Self::Waiting => time(value),
            Self::Transport => String::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    pub count: u64,
    pub bytes: u64,
    pub wait_s: f64,
    /// What collectives imply, if that was added.
    pub implied_count: u64,
    pub implied_bytes: u64,
}

impl Traffic {
    pub fn value(&self, metric: Metric) -> f64 {
        match metric {
            Metric::Bytes => self.bytes as f64 + self.implied_bytes as f64,
            Metric::Count => self.count as f64 + self.implied_count as f64,
            Metric::Waiting => self.wait_s,
            Metric::Transport => 0.0,
        }
    }

    /// Whether its value holds implied traffic, which a notch in the cell's corner marks.
    pub fn is_implied(&self, metric: Metric) -> bool {
        self.implied_count > 0 && matches!(metric, Metric::Bytes | Metric::Count)
    }
}

/// One row or column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// The numbers of its ranks or hosts.
    pub members: Range<usize>,
    /// For the axis: its first member.
    pub label: String,
    /// For a sentence: `ranks 0-63`.
    pub name: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    /// The rows.
    pub senders: Vec<Block>,
    pub receivers: Vec<Block>,
    cells: Vec<Traffic>,
    is_by_host: bool,
    /// By row and column.
    wiring: BTreeMap<(usize, usize), Wiring>,
}

impl Matrix {
    /// At most `most` blocks a side.
    pub fn of_ranks(
        messages: &Messages,
        senders: Range<usize>,
        receivers: Range<usize>,
        most: usize,
    ) -> Self {
        let side = |ranks| blocks(ranks, most, ("rank", "-"), |rank| rank.to_string());
        Self::filled(messages, side(senders), side(receivers), |rank| Some(rank.index()))
    }

    pub fn of_hosts(messages: &Messages, run: &Run, most: usize) -> Self {
        let name = |host: usize| shortened(&printable(&run.hosts[host].name), 24).into_owned();
        let side = blocks(0..run.hosts.len(), most, ("host", " to "), name);
        let host = |rank: Rank| Some(run.ranks.get(rank.index())?.host?.index());
        Self { is_by_host: true, ..Self::filled(messages, side.clone(), side, host) }
    }

    fn filled(
        messages: &Messages,
        senders: Vec<Block>,
        receivers: Vec<Block>,
        member: impl Fn(Rank) -> Option<usize>,
    ) -> Self {
        let place = |side: &[Block], rank: Rank| place(side, member(rank)?);
        let mut cells = vec![Traffic::default(); senders.len() * receivers.len()];
        for pair in &messages.pairs {
            if let Some((row, column)) = place(&senders, pair.from).zip(place(&receivers, pair.to)) {
                let cell = &mut cells[row * receivers.len() + column];
                cell.count += pair.count;
                cell.bytes = cell.bytes.saturating_add(pair.bytes);
                cell.wait_s += pair.wait_s;
            }
        }
        Self { senders, receivers, cells, is_by_host: false, wiring: BTreeMap::new() }
    }

    pub fn cell(&self, row: usize, column: usize) -> Traffic {
        self.cells[row * self.receivers.len() + column]
    }

    /// The row, column and traffic of each cell that has any.
    pub fn used_cells(&self) -> impl Iterator<Item = (usize, usize, Traffic)> {
        let width = self.receivers.len();
        self.cells
            .iter()
            .enumerate()
            .filter(|(_, cell)| cell.count > 0 || cell.implied_count > 0)
            .map(move |(index, cell)| (index / width, index % width, *cell))
    }

    pub fn largest(&self, metric: Metric) -> f64 {
        self.cells.iter().map(|cell| cell.value(metric)).fold(0.0, f64::max)
    }

    pub fn tip(&self, row: usize, column: usize) -> String {
        let cell = self.cell(row, column);
        let mut lines = vec![format!("From {} to {}", self.senders[row].name, self.receivers[column].name)];
        if cell.count > 0 {
            lines.push(format!("{}, {}", counted(cell.count, "message"), units::bytes(cell.bytes)));
            lines.push(format!("Waiting: {}", time(cell.wait_s)));
        }
        if cell.implied_count > 0 {
            let blocks = counted(cell.implied_count, "block");
            lines.push(format!("Implied by collectives: {blocks}, {}", units::bytes(cell.implied_bytes)));
        } else if cell.count == 0 {
            lines.push("No messages".into());
        }
        lines.extend(self.wiring.get(&(row, column)).map(Wiring::tip));
        lines.join("\n")
    }
}

fn place(side: &[Block], member: usize) -> Option<usize> {
    let index = side.partition_point(|block| block.members.end <= member);
    side.get(index)?.members.contains(&member).then_some(index)
}

pub const TRANSPORT_CAPTION: &str =
    "What UCX chose for each sender and receiver. Pale cells were never used.";

/// For a matrix with the traffic that collectives imply.
pub fn implied_caption(implied: &Implied) -> String {
    let mut caption = format!(
        "Notched cells include what collectives imply, {} in all: each rank's data, counted for every rank that it \
         is meant for. The library may forward or combine it.",
        units::bytes(implied.bytes)
    );
    if implied.unattributed_bytes > 0 {
        caption += &format!(
            " The trace does not tell who got another {}.",
            units::bytes(implied.unattributed_bytes)
        );
    }
    caption
}

/// What the matrix holds and lacks.
pub fn caption(messages: &Messages) -> String {
    let mut caption = format!(
        "Point-to-point messages, {} in all. Collectives are not included.",
        units::bytes(messages.bytes)
    );
    if messages.pairs_left_out > 0 {
        caption +=
            &format!(" The {} with the fewest bytes are left out.", counted(messages.pairs_left_out, "pair"));
    }
    caption
}

fn blocks(
    members: Range<usize>,
    most: usize,
    (noun, joint): (&str, &str),
    name_of: impl Fn(usize) -> String,
) -> Vec<Block> {
    let block = |group: Range<usize>| {
        let members = members.start + group.start..members.start + group.end;
        let label = name_of(members.start);
        let name = match members.len() {
            1 => format!("{noun} {label}"),
            _ => format!("{noun}s {label}{joint}{}", name_of(members.end - 1)),
        };
        Block { members, label, name }
    };
    even_groups(members.len(), most).map(block).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::summary::Pair;

    #[test]
    fn blocks_keep_every_message_of_a_ring() {
        let pair =
            |from| Pair { from: Rank(from), to: Rank((from + 1) % 100), count: 2, bytes: 16, wait_s: 0.5 };
        let messages = Messages { pairs: (0..100).map(pair).collect(), ..Messages::default() };
        let whole = Matrix::of_ranks(&messages, 0..100, 0..100, 4);
        assert_eq!(whole.used_cells().map(|(.., cell)| cell.count).sum::<u64>(), 200);
        assert_eq!(whole.tip(1, 1), "From ranks 25-49 to ranks 25-49\n48 messages, 384 B\nWaiting: 12.0 s");
        let corner = Matrix::of_ranks(&messages, 75..100, 0..25, 25);
        assert_eq!(corner.used_cells().map(|(row, column, _)| (row, column)).collect::<Vec<_>>(), [(24, 0)]);
    }
}
