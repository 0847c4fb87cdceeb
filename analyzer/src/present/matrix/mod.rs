//! The communication matrix at a size that can be drawn: ranks or hosts, gathered into blocks if need be.

mod layers;

use std::collections::BTreeMap;
use std::ops::Range;

pub use layers::Wiring;

use super::text::{printable, shortened};
use super::units::{self, counted, time};
use crate::model::{Rank, Run};
use crate::summary::{BlockTraffic, Implied, Messages};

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
        let sums = messages.blocks.as_ref().map(|blocks| &blocks.ranks);
        let side = |ranks| blocks(ranks, most, sums, ("rank", "-"), |rank| rank.to_string());
        Self::filled(messages, sums, side(senders), side(receivers), |rank| Some(rank.index()))
    }

    pub fn of_hosts(messages: &Messages, run: &Run, most: usize) -> Self {
        let name = |host: usize| shortened(&printable(&run.hosts[host].name), 24).into_owned();
        let sums = messages.blocks.as_ref().map(|blocks| &blocks.hosts);
        let side = blocks(0..run.hosts.len(), most, sums, ("host", " to "), name);
        let host = |rank: Rank| Some(run.ranks.get(rank.index())?.host?.index());
        Self { is_by_host: true, ..Self::filled(messages, sums, side.clone(), side, host) }
    }

    /// From `sums` if there are any, as the list of pairs is then not whole.
    fn filled(
        messages: &Messages,
        sums: Option<&BlockTraffic>,
        senders: Vec<Block>,
        receivers: Vec<Block>,
        member: impl Fn(Rank) -> Option<usize>,
    ) -> Self {
        let mut cells = vec![Traffic::default(); senders.len() * receivers.len()];
        let mut add = |from: Option<usize>, to: Option<usize>, count: u64, bytes, wait_s| {
            let cell = &mut cells[place(&senders, from?)? * receivers.len() + place(&receivers, to?)?];
            (cell.count, cell.bytes) = (cell.count.saturating_add(count), cell.bytes.saturating_add(bytes));
            cell.wait_s += wait_s;
            Some(())
        };
        match sums {
            Some(sums) => sums.pairs.iter().for_each(|pair| {
                add(Some(pair.from as usize), Some(pair.to as usize), pair.count, pair.bytes, pair.wait_s);
            }),
            None => messages.pairs.iter().for_each(|pair| {
                add(member(pair.from), member(pair.to), pair.count, pair.bytes, pair.wait_s);
            }),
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
    if let Some(blocks) = &messages.blocks {
        let each = counted(blocks.ranks.members_each.into(), "rank");
        caption += &format!(" So many pairs talk that blocks of {each} are not told apart.");
    }
    caption
}

/// All but the last are equally wide, or even traffic would show as a plaid. None splits a block of `sums`.
fn blocks(
    members: Range<usize>,
    most: usize,
    sums: Option<&BlockTraffic>,
    (noun, joint): (&str, &str),
    name_of: impl Fn(usize) -> String,
) -> Vec<Block> {
    let grain = sums.map_or(1, |sums| sums.members_each.max(1) as usize);
    let width = members.len().div_ceil(grain).div_ceil(most.max(1)).max(1) * grain;
    let block = |first: usize| {
        let members = first..members.end.min(first + width);
        let label = name_of(members.start);
        let name = match members.len() {
            1 => format!("{noun} {label}"),
            _ => format!("{noun}s {label}{joint}{}", name_of(members.end - 1)),
        };
        Block { members, label, name }
    };
    members.clone().step_by(width).map(block).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::builder::TraceBuilder;
    use crate::summary::Pair;

    #[test]
    fn the_matrix_is_whole_where_the_pairs_are_too_many_to_list() {
        const RANKS: u32 = 515;
        let trace = TraceBuilder::with_ranks(RANKS)
            .ranks_per_host(103)
            .each_rank(|_, r| r.bytes(8).repeat(RANKS as usize, |to, r| r.send(to as u32)))
            .build();
        let messages = crate::diagnose::summarize(&trace).unwrap().messages;
        assert!(messages.pairs_left_out > 0);
        let by_rank = Matrix::of_ranks(&messages, 0..515, 0..515, 7);
        let corner = Matrix::of_ranks(
            &messages,
            by_rank.senders[6].members.clone(),
            by_rank.senders[0].members.clone(),
            100,
        );
        for (matrix, ranks_each) in
            [(by_rank, 1), (corner, 1), (Matrix::of_hosts(&messages, &trace.run, 7), 103)]
        {
            for (row, senders) in matrix.senders.iter().enumerate() {
                for (column, receivers) in matrix.receivers.iter().enumerate() {
                    let pairs =
                        (senders.members.len() * receivers.members.len()) as u64 * ranks_each * ranks_each;
                    assert_eq!(
                        (matrix.cell(row, column).count, matrix.cell(row, column).bytes),
                        (pairs, 8 * pairs)
                    );
                }
            }
        }
    }

    #[test]
    fn blocks_are_equally_wide_but_for_the_last() {
        let matrix = Matrix::of_ranks(&Messages::default(), 0..100, 0..100, 8);
        let widths: Vec<_> = matrix.senders.iter().map(|block| block.members.len()).collect();
        assert_eq!(widths, [13, 13, 13, 13, 13, 13, 13, 9]);
    }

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
