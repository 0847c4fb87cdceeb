//! The stream of sites and times: per call its context, the gap before it, its waiting and the rest.

use rustc_hash::FxHashMap;

use super::bits::{Coder, Series};
use crate::index::Timing;
use crate::model::{CallKind, Nanos, SiteId};

/// What a reader passes where a writer passes the call.
pub const UNREAD: Timing = Timing {
    enter: Nanos::ZERO,
    leave: Nanos::ZERO,
    wait: Nanos::ZERO,
    site: SiteId(0),
    kind: CallKind::Timed,
};

const KINDS: [CallKind; 5] =
    [CallKind::Timed, CallKind::Polls, CallKind::Nested, CallKind::Muted, CallKind::Unfinished];

/// This many contexts are searched in order, and the later ones by hash.
const LISTED: usize = 16;

/// The calls of one site and kind.
struct Context {
    site: SiteId,
    kind: CallKind,
    /// The context that followed this one last time.
    successor: u32,
    gap: Series,
    wait: Series,
    rest: Series,
}

#[derive(Default)]
pub struct TimingModel {
    contexts: Vec<Context>,
    /// Only a writer fills it.
    unlisted: FxHashMap<(SiteId, u8), usize>,
    previous: usize,
    clock: Nanos,
}

impl TimingModel {
    pub fn restart(&mut self, first_entry: Nanos) {
        self.contexts.clear();
        self.unlisted.clear();
        self.previous = 0;
        self.clock = first_entry;
    }

    /// Each context's site. Contexts are numbered in the order of their first use.
    pub fn sites(&self) -> impl Iterator<Item = SiteId> {
        self.contexts.iter().map(|context| context.site)
    }

    /// Returns the call's context, and the call.
    #[inline(always)]
    pub fn code(&mut self, coder: &mut impl Coder, call: Timing) -> (usize, Timing) {
        let expected = self.contexts.get(self.previous).map_or(0, |context| context.successor as usize);
        let as_expected =
            self.contexts.get(expected).is_some_and(|context| context.holds(call.site, call.kind));
        let index = if coder.flag(as_expected) && expected < self.contexts.len() {
            expected
        } else {
            self.code_context(coder, call.site, call.kind)
        };
        self.previous = index;

        let context = &mut self.contexts[index];
        let enter = Nanos(self.clock.0.wrapping_add(context.gap.code(coder, (call.enter - self.clock).0)));
        let waits = coder.flag(call.wait != Nanos::ZERO);
        let wait = Nanos(if waits { context.wait.code(coder, call.wait.0) } else { 0 });
        let rest = context.rest.code(coder, (call.duration() - call.wait).0);
        let leave = Nanos(enter.0.wrapping_add(wait.0).wrapping_add(rest));
        self.clock = leave;
        (index, Timing { enter, leave, wait, site: context.site, kind: context.kind })
    }

    /// A new context gets the next number.
    fn number_of(&mut self, site: SiteId, kind: CallKind) -> usize {
        let next = self.contexts.len();
        match self.contexts.iter().take(LISTED).position(|context| context.holds(site, kind)) {
            Some(listed) => listed,
            None if next < LISTED => next,
            None => *self.unlisted.entry((site, kind as u8)).or_insert(next),
        }
    }

    fn code_context<C: Coder>(&mut self, coder: &mut C, site: SiteId, kind: CallKind) -> usize {
        let known = self.contexts.len();
        let found = if C::WRITES { self.number_of(site, kind) } else { known };
        let width = usize::BITS - known.leading_zeros();
        let index = (coder.bits(found as u64, width) as usize).min(known);
        if index == known {
            let site = SiteId(coder.number(site.0.into(), 5) as u32);
            let kind = KINDS.iter().position(|known| *known == kind).unwrap_or_default();
            let kind = KINDS[coder.number(kind as u64, 0) as usize % KINDS.len()];
            let [gap, wait, rest] = [Series::default(); 3];
            self.contexts.push(Context { site, kind, successor: 0, gap, wait, rest });
        }
        self.contexts[self.previous].successor = index as u32;
        index
    }
}

impl Context {
    #[inline(always)]
    fn holds(&self, site: SiteId, kind: CallKind) -> bool {
        self.site == site && self.kind == kind
    }
}
