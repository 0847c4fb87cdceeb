//! A network of given latency and bandwidth, whose links carry one message at a time.

use std::collections::VecDeque;

use crate::model::{Rank, Role, Run, SiteId};

/// Longer messages wait for their receive and hold their sender, as over TCP in Open MPI.
pub const EAGER_BYTES: u64 = 64 * 1024;

/// Messages reach a shared link roughly in order of time, so its latest bookings are enough.
const BOOKINGS_KEPT: usize = 256;

/// The payloads of a collective's members.
#[derive(Clone, Copy, Default)]
pub struct Volume {
    largest: u64,
    total: u64,
}

impl Volume {
    #[inline]
    pub fn add(&mut self, bytes: u64) {
        (self.largest, self.total) = (self.largest.max(bytes), self.total.saturating_add(bytes));
    }
}

/// How a collective's data travels.
#[derive(Clone, Copy)]
enum Pattern {
    /// Broadcast, reduction, scan: one payload visits every member.
    Tree,
    Allreduce,
    Allgather,
    Gather,
    /// Scatter, all-to-all, reduce-scatter: each payload is dealt out among the members.
    Deal,
    Neighbors,
    /// MPI-IO, whose time the network does not set.
    File,
}

pub struct Network {
    pub scenario: usize,
    /// In nanoseconds, as are all times here.
    pub latency: f64,
    per_byte: f64,
    shared: bool,
    /// When each link is busy, in order.
    links: Vec<VecDeque<(f64, f64)>>,
    /// By site.
    patterns: Vec<Pattern>,
}

impl Network {
    pub fn new(run: &Run, scenario: usize, latency_s: f64, bytes_per_s: f64, shared: bool) -> Self {
        let patterns = run.sites.iter().map(|site| {
            let function = &run.functions[site.function.index()];
            let name = function.name.to_lowercase();
            let named = [
                ("neighbor", Pattern::Neighbors),
                ("allreduce", Pattern::Allreduce),
                ("allgather", Pattern::Allgather),
                ("gather", Pattern::Gather),
                ("scatter", Pattern::Deal),
                ("alltoall", Pattern::Deal),
            ];
            let pattern =
                named.iter().find(|(part, _)| name.contains(part)).map_or(Pattern::Tree, |named| named.1);
            if function.role == Role::Io { Pattern::File } else { pattern }
        });
        let links = vec![VecDeque::new(); if shared { 1 } else { run.ranks.len() }];
        let (latency, per_byte) = (latency_s * 1e9, 1e9 / bytes_per_s);
        Self { scenario, latency, per_byte, shared, links, patterns: patterns.collect() }
    }

    /// The time of a message that has the link to itself.
    pub fn transfer(&self, bytes: u64) -> f64 {
        self.latency + bytes as f64 * self.per_byte
    }

    /// Books the link's free time from `start` on for a message, and says when it arrives.
    pub fn transmit(&mut self, start: f64, from: Rank, bytes: u64) -> f64 {
        let link = &mut self.links[if self.shared { 0 } else { from.index() }];
        let first = link.partition_point(|&(_, until)| until < start);
        let (mut from, mut end) = (start, start + bytes as f64 * self.per_byte);
        let mut until = end;
        while let Some(&(busy_from, busy_until)) = link.get(first).filter(|booked| booked.0 <= end) {
            if busy_from < end {
                end += busy_until - busy_from.max(start);
            }
            (from, until) = (from.min(busy_from), end.max(busy_until));
            link.remove(first);
        }
        link.insert(first, (from, until));
        if link.len() > if self.shared { BOOKINGS_KEPT } else { 1 } {
            link.pop_front();
        }
        end + self.latency
    }

    /// The time of a collective under the usual algorithms: log p start-ups, and the bytes on the busiest
    /// link, or all bytes if the link is shared.
    pub fn collective(&self, site: SiteId, volume: Volume, members: usize) -> f64 {
        let (others, largest, total) = (members as f64 - 1.0, volume.largest as f64, volume.total as f64);
        let (foreign, steps) = (others / members as f64, (members as f64).log2().ceil());
        let (steps, busiest, all) = match self.patterns[site.index()] {
            Pattern::Tree => (steps, largest * steps.min(2.0), largest * others),
            Pattern::Allreduce => (steps, 2.0 * largest * foreign, 2.0 * largest * others),
            Pattern::Allgather => (steps, total * foreign, total * others),
            Pattern::Gather => (steps, total * foreign, total * foreign),
            Pattern::Deal => (steps, largest * foreign, total * foreign),
            Pattern::Neighbors => (1.0, largest, total),
            Pattern::File => return 0.0,
        };
        steps * self.latency + if self.shared { all } else { busiest } * self.per_byte
    }
}
