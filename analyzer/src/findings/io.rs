//! Slow MPI-IO. The remedy halves its time.

use super::facts::{critical_time, ids};
use super::{Candidate, Facts};
use crate::analysis::Change;
use crate::model::Role;
use crate::summary::{Finding, FindingKind};
use crate::wording::units::{bandwidth, bytes, counted, time};

/// Below this, an access to a parallel file system costs more to start than to carry out.
const SMALL_ACCESS_BYTES: u64 = 64 << 10;

pub fn propose(facts: &Facts) -> Option<Candidate> {
    let sites = facts.sites(|site| site.role == Role::Io);
    let worst = sites.first().filter(|_| critical_time(&sites) / 2.0 >= facts.least_gain_s)?;
    let size = worst.payload_bytes / worst.calls.max(1);
    let mut evidence = format!(
        "File access puts {} on the critical path, {} of it in {}: {}",
        time(critical_time(&sites)),
        time(worst.critical_s),
        facts.place(worst.site_id),
        counted(worst.calls, "call"),
    );
    if size > 0 {
        let rate = bandwidth(worst.payload_bytes as f64 / worst.time_s);
        evidence += &format!(" of {} on average, at {rate} for each rank", bytes(size));
    }
    evidence += ".";

    let moves_data = worst.function.contains("read") || worst.function.contains("write");
    let is_collective = worst.function.contains("_all") || worst.function.contains("_ordered");
    let advice = if !moves_data {
        "Open, resize and flush files less often: keep one open for the whole run."
    } else if worst.spread.ranks == 1 && facts.ranks.len() > 1 {
        "One rank does it all. Let each rank read or write its own part, with the collective _all calls."
    } else if (1..SMALL_ACCESS_BYTES).contains(&size) {
        "Collect the small pieces in a buffer or describe them with a file view, and access them in one call."
    } else if !is_collective {
        "Use the collective _all form, which lets MPI merge the ranks' accesses."
    } else {
        "Stripe the file more widely (the striping_factor hint), or compute during the nonblocking form."
    };
    let advice = format!("{advice} The gain is for halving the I/O time.");
    let finding = facts.finding(FindingKind::SlowIo, "Slow I/O", worst.site_id, worst.longest);
    Some(Candidate::new(
        Finding { evidence, advice, ..finding },
        Change::ScaleCalls { sites: ids(&sites), factor: 0.5 },
    ))
}
