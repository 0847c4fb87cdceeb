//! A rank's use of its core and of memory, from the readings of its counters.

use crate::analysis::scope::Scope;
use crate::model::{Nanos, Usage};
use crate::summary::{Parts, RankSummary};

/// CPU time and the time over which it was used, in seconds.
#[derive(Clone, Copy, Default)]
struct Load {
    cpu: f64,
    time: f64,
}

impl Load {
    fn add(&mut self, weight: f64, cpu: Nanos, time: Nanos) {
        self.cpu += weight * cpu.seconds();
        self.time += weight * time.seconds();
    }

    fn rate(self) -> Option<f64> {
        (self.time > 0.0).then(|| self.cpu / self.time)
    }
}

pub fn fill_in(row: &mut RankSummary, usage: &[Usage], parts: &Parts, scope: &Scope) {
    let [mut all, mut inside, mut outside, mut runnable] = [Load::default(); 4];
    for [earlier, later] in usage.array_windows() {
        let (time, within) = (later.time - earlier.time, scope.clip(later.time) - scope.clip(earlier.time));
        if within <= Nanos::ZERO {
            continue;
        }
        let weight = within.0 as f64 / time.0 as f64;
        let in_mpi = f64::from(u8::from(earlier.in_mpi) + u8::from(later.in_mpi)) / 2.0;
        all.add(weight, later.cpu - earlier.cpu, time);
        inside.add(weight * in_mpi, later.main_cpu - earlier.main_cpu, time);
        outside.add(weight * (1.0 - in_mpi), later.main_cpu - earlier.main_cpu, time);
        if let Some((before, after)) = earlier.main_runnable.zip(later.main_runnable) {
            runnable.add(weight, after - before, time);
        }
    }
    let from = usage.partition_point(|reading| reading.time <= scope.count_from).saturating_sub(1);
    let readings = usage[from..].iter().take_while(|reading| reading.time <= scope.count_to);
    row.peak_memory_bytes = readings.map(|reading| reading.resident_bytes).max().filter(|&bytes| bytes > 0);
    row.cpu_percent = all.rate().map(|rate| 100.0 * rate);

    // The readings may cover less than the record does; their rates then hold for all of it.
    let Some(rate) = Load { cpu: inside.cpu + outside.cpu, time: all.time }.rate() else { return };
    let in_mpi_s = parts.communication_s + parts.synchronization_s + parts.io_s;
    let outside_s = parts.compute_s + parts.paused_s;
    let recorded_s = in_mpi_s + outside_s;
    let cpu_s = rate.clamp(0.0, 1.0) * recorded_s;
    let guesses = [inside.rate().unwrap_or(rate) * in_mpi_s, outside.rate().unwrap_or(rate) * outside_s];
    let share = Load { cpu: guesses[0], time: guesses[0] + guesses[1] }.rate().unwrap_or(0.0);
    let cpu_in_mpi_s = (share * cpu_s).max(cpu_s - outside_s).min(in_mpi_s);
    (row.cpu_in_mpi_s, row.cpu_outside_mpi_s) = (Some(cpu_in_mpi_s), Some(cpu_s - cpu_in_mpi_s));
    row.off_core_s = Some(recorded_s - cpu_s);
    row.runnable_s = runnable.rate().map(|rate| (rate * recorded_s).min(recorded_s - cpu_s));
}
