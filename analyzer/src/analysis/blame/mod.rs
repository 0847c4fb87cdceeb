//! Where each rank's time went, what caused its waiting, and the critical path.
//!
//! The matching sends *steps*, in an order in which every wait comes after the entry that ends it. Going
//! forward, each wait is compared with what the late rank did meanwhile ([`delays`]) and the result put
//! on a [`tape`]. Reading the tape backward then passes the costs on ([`costs`]) and follows the
//! critical path ([`path`]). Memory does not grow with the length of the run; the tape takes some 12
//! bytes a call in a temporary file.

mod costs;
mod delays;
mod history;
mod ledger;
mod path;
mod tape;

pub use costs::{Cost, Costs};
pub use ledger::{Ledger, Total};
pub use path::Path;

use self::delays::{Delays, Excess};
use self::tape::Tape;
use super::cues::LaneId;
use super::matching::Matched;
use super::scope::Scope;
use crate::Result;
use crate::model::{CommId, Nanos, Run, SiteId};
use crate::summary::WaitKind;

/// A site, or something that stands in for one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place(pub u32);

impl Place {
    /// The end of a rank's record.
    pub const END: Self = Self(0);
    pub const PAUSE: Self = Self(1);

    #[inline]
    pub fn of(site: Option<SiteId>) -> Self {
        site.map_or(Self::END, |site| Self(site.0 + 2))
    }

    #[inline]
    pub fn site(self) -> Option<SiteId> {
        self.0.checked_sub(2).map(SiteId)
    }

    pub fn count(run: &Run) -> usize {
        run.sites.len() + 2
    }
}

/// What a thread can spend time on, waiting aside: the stretch before a place, or the call there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Activity(pub u32);

impl Activity {
    #[inline]
    pub fn before(place: Place) -> Self {
        Self(place.0 * 2)
    }

    #[inline]
    pub fn inside(place: Place) -> Self {
        Self(place.0 * 2 + 1)
    }

    pub fn place(self) -> Place {
        Place(self.0 / 2)
    }

    pub fn is_inside(self) -> bool {
        self.0 % 2 == 1
    }

    pub fn count(run: &Run) -> usize {
        2 * Place::count(run)
    }
}

/// A call and the stretch after it, cut to the scope; either may be empty. A lane's steps adjoin.
#[derive(Clone, Copy)]
pub struct Step {
    pub lane: LaneId,
    pub call: Place,
    pub stretch: Place,
    pub enter: Nanos,
    pub wait_end: Nanos,
    pub leave: Nanos,
    pub next: Nanos,
    pub kind: WaitKind,
    /// The lane that ended the wait.
    pub peer: Option<LaneId>,
    /// All members of this communicator met at `wait_end`.
    pub met: Option<CommId>,
}

impl Step {
    /// A call without a wait.
    #[inline]
    pub fn inside(lane: LaneId, call: Place, enter: Nanos, leave: Nanos) -> Self {
        let (stretch, kind) = (Place::END, WaitKind::LateSender);
        Self { lane, call, stretch, enter, wait_end: enter, leave, next: leave, kind, peer: None, met: None }
    }
}

/// Aligned so that it shares no cache line with what other threads write.
#[repr(align(128))]
pub struct Blame<'a> {
    run: &'a Run,
    scope: &'a Scope,
    ledger: Ledger,
    delays: Delays<'a>,
    excess: Excess,
    tape: Tape,
}

impl<'a> Blame<'a> {
    pub fn new(run: &'a Run, scope: &'a Scope) -> Self {
        let (ledger, delays) = (Ledger::new(run), Delays::new(run, scope.start));
        Self { run, scope, ledger, delays, excess: Excess::default(), tape: Tape::default() }
    }

    pub fn add(&mut self, steps: &[Step]) -> Result<()> {
        for step in steps {
            self.ledger.add(step, self.scope);
            let waited = step.wait_end > step.enter;
            if waited {
                self.delays.explain(step, &mut self.excess);
                self.excess.write(&mut self.tape);
                self.tape.push(step.peer.map_or(0, |peer| u64::from(peer) + 1));
                self.tape.push_time(step.wait_end - step.enter);
            }
            self.delays.remember(step);
            self.tape.push_time(step.leave - step.wait_end);
            self.tape.push_time(step.next - step.leave);
            self.tape.push(step.call.0.into());
            self.tape.push(step.stretch.0.into());
            self.tape.push(u64::from(step.lane) << 1 | u64::from(waited));
            self.tape.end_record()?;
        }
        Ok(())
    }

    /// Walks backward, for as long as `goes_on` succeeds.
    pub fn finish(
        mut self,
        matched: &Matched,
        goes_on: impl Fn() -> Result<()>,
    ) -> Result<(Ledger, Costs, Path)> {
        let mut now: Vec<Nanos> =
            (0..).take(matched.lanes.len()).map(|lane| self.delays.end_of(lane)).collect();
        drop(self.delays);
        let mut costs = Costs::new(self.run, matched.lanes.len());
        let mut path = Path::new(self.run, self.scope, matched.last_rank.0);
        let excess = &mut self.excess;
        self.tape.rewind(goes_on, |tape| {
            let head = tape.pop();
            let (lane, waited) = ((head >> 1) as LaneId, head & 1 == 1);
            let (stretch, call) = (Place(tape.pop() as u32), Place(tape.pop() as u32));
            let next = now[lane as usize];
            let leave = next - tape.pop_time();
            let wait_end = leave - tape.pop_time();
            let mut step = Step { stretch, next, ..Step::inside(lane, call, wait_end, leave) };
            if waited {
                step.enter -= tape.pop_time();
                step.peer = (tape.pop() as LaneId).checked_sub(1);
                excess.read(tape);
                costs.share(&step, excess, &matched.lanes, self.scope);
            }
            path.follow(&step, &matched.lanes);
            now[lane as usize] = step.enter;
        })?;
        Ok((self.ledger, costs, path))
    }
}
