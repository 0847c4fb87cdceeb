//! Puts the ticks of all hosts on one axis of nanoseconds.
//!
//! Each host gets one straight line, so its ranks keep sharing a clock. The line goes through the
//! offsets to rank 0 that were measured at the start and the end, which also corrects for drift.

use ptrace_format::items::Ticks;
use ptrace_format::notes::Anchor;
use rustc_hash::FxHashMap;

use super::rank::{ClockOffset, RankRecord};
use crate::limits;
use crate::model::{Host, HostId, Nanos};

/// How far a quartz clock's rate may be off, where only one offset was measured.
const POSSIBLE_DRIFT: f64 = 50e-6;
/// Just past the limit, so that a longer run is refused and not shortened.
const LONGEST_NS: f64 = limits::LENGTH.most as f64 + 1.0;

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    ticks: Ticks,
    /// The time at `ticks`.
    nanos: f64,
    nanos_per_tick: f64,
}

impl Clock {
    #[inline(always)]
    pub fn at(&self, time: Ticks) -> Nanos {
        Nanos(self.exactly(time).clamp(0.0, LONGEST_NS) as i64)
    }

    #[inline(always)]
    fn exactly(&self, time: Ticks) -> f64 {
        self.nanos + time.wrapping_sub(self.ticks) as i64 as f64 * self.nanos_per_tick
    }

    pub fn length(&self, ticks: Ticks) -> Nanos {
        Nanos((ticks as f64 * self.nanos_per_tick).min(LONGEST_NS) as i64)
    }
}

/// What a host's ranks measured.
struct Readings<'a> {
    anchors: [Anchor; 2],
    offsets: &'a [ClockOffset],
    earliest: Ticks,
    latest: Ticks,
}

impl Readings<'_> {
    fn span([first, last]: &[Anchor; 2]) -> Ticks {
        last.time.saturating_sub(first.time)
    }

    /// The host's own idea of time, from `calendar_origin`.
    fn by_calendar(&self, calendar_origin: u64) -> Clock {
        let [first, last] = self.anchors;
        Clock {
            ticks: first.time,
            nanos: first.calendar.wrapping_sub(calendar_origin) as i64 as f64,
            nanos_per_tick: last.monotonic.saturating_sub(first.monotonic) as f64
                / Self::span(&self.anchors).max(1) as f64,
        }
    }

    /// The clock by the measured offsets, and how far it may be off.
    fn by_offsets(&self, own: Clock, reference: Clock) -> Option<(Clock, Nanos)> {
        let (first, last) = (self.offsets.first()?, self.offsets.last()?);
        let mut clock = Clock { ticks: first.local, nanos: reference.exactly(first.reference), ..own };
        let mut error = own.length(first.round_trip.max(last.round_trip) / 2);
        let drift =
            Nanos((own.length(self.latest.saturating_sub(first.local)).0 as f64 * POSSIBLE_DRIFT) as i64);
        let rate =
            (reference.exactly(last.reference) - clock.nanos) / last.local.saturating_sub(first.local) as f64;
        if rate.is_normal() && rate > 0.0 {
            clock.nanos_per_tick = rate;
        } else {
            error += drift;
        }
        Some((clock, error))
    }
}

/// The hosts, and for each rank its host and clock. Time 0 is the first MPI call of any rank.
pub fn align(records: &[Option<RankRecord>]) -> (Vec<Host>, Vec<Option<(HostId, Clock)>>) {
    let (mut ids, mut hosts, mut readings) =
        (FxHashMap::default(), Vec::<Host>::new(), Vec::<Readings>::new());
    for record in records.iter().flatten() {
        let (described, earliest) = (&record.process.host, record.anchors[0].time);
        let id = *ids.entry(described.key).or_insert_with(|| {
            hosts.push(Host { name: described.name.clone(), ..Host::default() });
            readings.push(Readings { anchors: record.anchors, offsets: &[], earliest, latest: earliest });
            HostId(hosts.len() as u32 - 1)
        });
        let (host, reading) = (&mut hosts[id.index()], &mut readings[id.index()]);
        if host.logical_cores.is_none() {
            (host.os, host.cpu_model) = (described.os.clone(), described.cpu_model.clone());
            (host.logical_cores, host.physical_cores) = (described.logical_cores, described.physical_cores);
            host.memory_bytes = described.memory_bytes;
        }
        reading.anchors = std::cmp::max_by_key(reading.anchors, record.anchors, Readings::span);
        reading.offsets = std::cmp::max_by_key(reading.offsets, &record.offsets, |offsets| offsets.len());
        (reading.earliest, reading.latest) =
            (reading.earliest.min(earliest), reading.latest.max(record.last_seen));
    }
    let (clocks, errors): (Vec<_>, Vec<_>) =
        align_hosts(&readings, matches!(records, [Some(_), ..])).into_iter().unzip();
    hosts.iter_mut().zip(errors).for_each(|(host, error)| host.clock_error = error);
    let place = |record: &RankRecord| ids.get(&record.process.host.key).map(|&id| (id, clocks[id.index()]));
    (hosts, records.iter().map(|record| record.as_ref().and_then(place)).collect())
}

/// Offsets refer to rank 0's clock, so they help only if the first host is rank 0's.
fn align_hosts(readings: &[Readings], has_rank_zero: bool) -> Vec<(Clock, Option<Nanos>)> {
    let Some(first) = readings.first() else { return Vec::new() };
    let origin = first.anchors[0].calendar;
    let reference = first.by_calendar(origin);
    let others = readings[1..].iter().map(|host| {
        let own = host.by_calendar(origin);
        host.by_offsets(own, reference)
            .filter(|_| has_rank_zero)
            .map_or((own, None), |(clock, error)| (clock, Some(error)))
    });
    let mut clocks: Vec<_> = [(reference, Some(Nanos::ZERO))].into_iter().chain(others).collect();
    let start = clocks
        .iter()
        .zip(readings)
        .map(|((clock, _), host)| clock.exactly(host.earliest))
        .fold(0.0, f64::min);
    clocks.iter_mut().for_each(|(clock, _)| clock.nanos -= start);
    clocks
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: f64 = 3600e9;

    /// A host whose counter ticks `rate` times per true nanosecond, and which believes that it is `believed`.
    fn host(offset: f64, rate: f64, believed: f64, offsets: &[ClockOffset]) -> Readings<'_> {
        let anchor = |nanos: f64| {
            let time = (offset + nanos * rate) as Ticks;
            Anchor {
                time,
                monotonic: (time as f64 / believed) as u64,
                calendar: (1e18 + offset + nanos) as u64,
            }
        };
        Readings {
            anchors: [anchor(0.0), anchor(HOUR)],
            offsets,
            earliest: anchor(0.0).time,
            latest: anchor(HOUR).time,
        }
    }

    #[test]
    fn offsets_at_start_and_end_remove_offset_and_drift() {
        let (offset, rate) = (5e12, 0.4 * (1.0 + 30e-6));
        let local = |nanos: f64| (offset + nanos * rate) as Ticks;
        let measured = [1e9, HOUR].map(|at| ClockOffset {
            local: local(at),
            reference: (at * 0.3) as Ticks,
            round_trip: 800,
        });
        let aligned =
            |offsets| align_hosts(&[host(0.0, 0.3, 0.3, &[]), host(offset, rate, 0.4, offsets)], true);

        let both = aligned(&measured);
        let halfway = both[1].0.at(local(HOUR / 2.0)) - both[0].0.at((HOUR / 2.0 * 0.3) as Ticks);
        assert!(halfway.0.abs() < 20, "{halfway:?}");
        assert!(both[1].1.unwrap() <= Nanos::micros(1));

        // A killed run has only the first, and the stated error covers the drift that remains.
        let first = aligned(&measured[..1]);
        let at_end = first[1].0.at(local(HOUR)) - first[0].0.at((HOUR * 0.3) as Ticks);
        assert!((Nanos::millis(100)..first[1].1.unwrap()).contains(&at_end), "{at_end:?}");

        assert_eq!(aligned(&[])[1].1, None);
    }
}
