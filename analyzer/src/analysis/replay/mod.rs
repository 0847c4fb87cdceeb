//! Recomputes when calls end under changed conditions, keeping each stretch and every dependency.
//!
//! A call ends at the later of its own entry and its partners', plus the time that it took beyond that
//! when it was measured. A `player` follows the matching's cues for four scenarios at once, and asks their
//! `rules` for each of these terms. It reads no trace, and takes about a tenth of the time of the analysis.

mod balance;
mod clocks;
mod network;
mod player;
mod rules;

use std::sync::Mutex;

use rayon::prelude::*;

use self::clocks::WIDTH;
use self::player::Player;
use self::rules::Rules;
use super::cues::Cues;
use super::spool::Spool;
use super::{Phase, Progress, Scenario};
use crate::Result;
use crate::model::{Nanos, Rank, Run};
use crate::summary::Prediction;

/// A matched run, or part of one, that can be replayed any number of times.
pub struct Replayable {
    pub(super) cues: Spool,
    /// Each lane's rank.
    pub(super) lanes: Vec<Rank>,
    pub(super) elapsed: Nanos,
}

/// Fails as replaying would, before the trace is read for it.
pub(super) fn check(run: &Run, scenarios: &[Scenario]) -> Result<()> {
    scenarios.chunks(WIDTH).try_for_each(|scenarios| Rules::new(run, scenarios).map(drop))
}

impl Replayable {
    /// What a scenario's network leaves open is free; see [`Scenario::fitted`].
    pub fn predict(
        &self,
        run: &Run,
        scenarios: &[Scenario],
        progress: &dyn Progress,
    ) -> Result<Vec<Prediction>> {
        let (phase, played) = (Phase::whole(progress), Mutex::new(0.0));
        let whole = (scenarios.len().div_ceil(WIDTH) * self.cues.chunks()) as f64;
        let play = |scenarios: &[Scenario]| {
            let (mut player, mut chunk) = (Player::new(run, self, Rules::new(run, scenarios)?), Vec::new());
            for number in 0..self.cues.chunks() {
                self.cues.read(number, &mut chunk)?;
                player.play(Cues::new(&chunk))?;
                if let Ok(mut played) = played.lock() {
                    *played += 1.0;
                    phase.reach(*played / whole)?;
                }
            }
            Ok(player.end.0.into_iter().take(scenarios.len()))
        };
        let ends: Vec<_> = scenarios.par_chunks(WIDTH).map(play).collect::<Result<_>>()?;
        let prediction = |nanos: f64| Prediction {
            measured_s: self.elapsed.seconds(),
            predicted_s: nanos.round() / 1e9,
            gain_s: (self.elapsed.0 as f64 - nanos.round()) / 1e9,
        };
        Ok(ends.into_iter().flatten().map(prediction).collect())
    }
}
