//! Tells the time that `MPI_Pcontrol` paused from a rank's compute.

use crate::model::{Call, Nanos, Op};

#[derive(Clone, Copy, Default)]
pub struct Pauses {
    /// The latest pause, until the main thread has passed its end.
    span: Option<(Nanos, Nanos)>,
}

impl Pauses {
    /// To be told of each of the rank's calls, before the gap that leads to it is asked about.
    #[inline]
    pub fn note(&mut self, call: &Call, ops: &[Op]) {
        match &mut self.span {
            Some((_, end)) if ops.contains(&Op::Resume) => *end = call.enter.min(*end),
            span if matches!(ops, [Op::Pause]) => *span = Some((call.leave, Nanos(i64::MAX))),
            _ => {}
        }
    }

    /// How much of a gap between the main thread's calls was paused.
    #[inline]
    pub fn within(&mut self, from: Nanos, to: Nanos) -> Nanos {
        let Some((start, end)) = self.span else { return Nanos::ZERO };
        if end <= to {
            self.span = None;
        }
        (end.min(to) - start.max(from)).max(Nanos::ZERO)
    }
}
