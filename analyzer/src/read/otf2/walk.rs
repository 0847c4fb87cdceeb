//! Follows one location's events through its regions, and gathers each MPI call with its records.

use rustc_hash::FxHashMap;

use super::archive::{Archive, Location};
use super::codes::{UNDEFINED, event, value};
use super::extension::{Attribute, CALL_KINDS};
use super::local::{Clock, Id};
use super::message::Record;
use super::records::{Damage, Fields, Records};
use super::regions;
use crate::limits::LARGEST_AMOUNT;
use crate::model::{CallKind, Nanos};
use crate::read::soundness::LATEST;

/// Regions that end out of order are looked for this far down the stack.
const DEEPEST_SEARCH: usize = 64;

/// Hears of what is not an MPI call.
pub trait Observer {
    /// `region` is its place among the regions.
    fn region(&mut self, _region: u32, _start: Nanos, _end: Nanos, _depth: usize, _bytes: u64) {}
    fn metric(&mut self, _time: Nanos, _fields: &mut Fields) {}
    fn program(&mut self, _fields: &mut Fields) {}
}

impl Observer for () {}

/// The places of the called and the calling region, and the id of the source line. The last two may be
/// undefined.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct SiteKey {
    pub region: u32,
    pub caller: u32,
    pub source_line: u32,
}

#[derive(Clone, Copy)]
pub struct RawCall {
    pub enter: Nanos,
    pub leave: Nanos,
    pub key: SiteKey,
    pub kind: CallKind,
    first_record: u32,
}

/// An open region other than the outer call. For one of the user's, `call` holds only the entry and the region.
#[derive(Clone, Copy)]
struct Frame {
    /// What its end will be called.
    id: u64,
    is_call: bool,
    bytes: u64,
    call: RawCall,
}

pub struct Walk<'a> {
    records: Records<'a>,
    state: State<'a>,
    has_ended: bool,
    pub damage: Option<Damage>,
}

struct State<'a> {
    archive: &'a Archive,
    location: &'a Location,
    clock: Clock<'a>,
    /// Times never fall below this.
    now: Nanos,
    stack: Vec<Frame>,
    open_calls: usize,
    open_regions: usize,
    /// The outermost call, what its end will be called, and how high the stack was at its entry. It is
    /// filled and read where it lies, as most events are part of one.
    outer: RawCall,
    outer_id: u64,
    outer_height: usize,
    /// The call last given out, if that was one inside the outer.
    nested: Option<RawCall>,
    /// The location's ids of regions, with their places and whether they are calls.
    regions: FxHashMap<u32, (u32, bool)>,
    /// Of the calls that are open, and of the one last given out.
    messages: Vec<Record>,
    attributes: Vec<(u32, u64)>,
    /// Where the attributes of the coming event start.
    next_attribute: usize,
    source_line: u32,
}

impl<'a> Walk<'a> {
    pub fn new(archive: &'a Archive, location: &'a Location, buffer_bytes: usize) -> Self {
        let (stack, regions, messages, attributes) = Default::default();
        let state = State {
            archive,
            location,
            clock: Clock::new(&location.local, archive.axis, location.shift),
            now: Nanos::ZERO,
            stack,
            open_calls: 0,
            open_regions: 0,
            outer: RawCall {
                enter: Nanos::ZERO,
                leave: Nanos::ZERO,
                key: SiteKey::default(),
                kind: CallKind::Timed,
                first_record: 0,
            },
            outer_id: 0,
            outer_height: 0,
            nested: None,
            regions,
            messages,
            attributes,
            next_attribute: 0,
            source_line: UNDEFINED,
        };
        let records = Records::events(&location.events, archive.anchor.event_chunk_bytes, buffer_bytes);
        Self { records, state, has_ended: location.problem.is_some(), damage: None }
    }

    /// Walks a whole location for what `observer` hears of it.
    pub fn through(archive: &'a Archive, location: &'a Location, observer: &mut impl Observer) {
        let mut walk = Self::new(archive, location, 128 << 10);
        while walk.next_elsewhere(observer) {}
    }

    /// Keeps further copies of `next` out of the loops that seldom need it.
    #[inline(never)]
    pub fn next_elsewhere(&mut self, observer: &mut impl Observer) -> bool {
        self.next(observer)
    }

    pub fn position(&self) -> u64 {
        self.records.position()
    }

    /// The time of the last event that was used.
    pub fn now(&self) -> Nanos {
        self.state.now
    }

    /// The call that [`Self::next`] found.
    #[inline(always)]
    pub fn call(&self) -> &RawCall {
        self.state.nested.as_ref().unwrap_or(&self.state.outer)
    }

    /// That call's.
    #[inline(always)]
    pub fn records(&self) -> &[Record] {
        self.state.messages.get(self.call().first_record as usize..).unwrap_or_default()
    }

    #[inline(always)]
    pub fn attribute(&self, record: &Record, wanted: Attribute) -> Option<u64> {
        find(&self.state.attributes[record.attributes.0 as usize..record.attributes.1 as usize], wanted)
    }

    /// Goes on to the end of the next call. False where the events end or are damaged.
    #[inline(always)]
    pub fn next(&mut self, observer: &mut impl Observer) -> bool {
        let state = &mut self.state;
        if let Some(nested) = &state.nested {
            state.messages.truncate(nested.first_record as usize);
            state.nested = None;
        } else {
            state.messages.clear();
            state.attributes.clear();
            state.next_attribute = 0;
        }
        while !self.has_ended {
            self.damage = match self.records.next() {
                Ok(Some((kind, ticks, fields))) => match state.event(kind, ticks, fields, observer) {
                    Some(false) => continue,
                    Some(true) => return true,
                    None => Some(Damage::Corrupt),
                },
                Ok(None) => None,
                Err(damage) => Some(damage),
            };
            self.has_ended = true;
        }
        state.close_all(self.damage.is_none(), observer)
    }
}

#[inline(always)]
fn find(attributes: &[(u32, u64)], wanted: Attribute) -> Option<u64> {
    attributes.iter().find(|&&(id, _)| id == wanted as u32).map(|&(_, value)| value)
}

impl State<'_> {
    #[inline(always)]
    fn advance(&mut self, ticks: u64) -> Option<Nanos> {
        let time = self.clock.at(ticks);
        self.now = self.now.max(Some(time).filter(|&time| time <= LATEST)?);
        Some(self.now)
    }

    /// Whether the event ends a call; None if it makes no sense.
    #[inline(always)]
    fn event(&mut self, kind: u8, ticks: u64, mut f: Fields, observer: &mut impl Observer) -> Option<bool> {
        let ends_call = match kind {
            event::ATTRIBUTES => return self.read_attributes(&mut f).map(|()| false),
            event::ENTER => {
                let (id, time) = (f.id()?, self.advance(ticks)?);
                let (region, is_call) = match self.regions.get(&id) {
                    Some(&known) => known,
                    None => self.learn_region(id),
                };
                let caller = self.stack.last().map_or(UNDEFINED, |top| top.call.key.region);
                self.enter(
                    id.into(),
                    is_call,
                    time,
                    SiteKey { region, caller, source_line: self.source_line },
                );
                false
            }
            event::LEAVE => {
                self.advance(ticks)?;
                self.leave(f.id()?.into(), observer)
            }
            event::COLLECTIVE_BEGIN => false,
            _ if Record::is_one(kind, self.archive.is_ours) => self.add(kind, ticks, &mut f)?,
            _ => self.rare_event(kind, ticks, &mut { f }, observer)?,
        };
        self.attributes.truncate(self.next_attribute);
        self.source_line = UNDEFINED;
        Some(ends_call)
    }

    #[inline(always)]
    fn read_attributes(&mut self, f: &mut Fields) -> Option<()> {
        for _ in 0..f.id()? {
            let (id, kind) = (f.id()?, f.byte()?);
            let bits = f.value(kind)?;
            if kind == value::SOURCE_LINE {
                self.source_line = self.location.local.global(Id::SourceLine, bits as u32);
            } else if self.archive.is_ours {
                self.attributes.push((id, bits));
            }
        }
        Some(())
    }

    fn place_of(&self, global_id: u32) -> (u32, bool) {
        let place = self.archive.regions.places.get(&global_id).copied().unwrap_or(UNDEFINED);
        (place, self.archive.regions.meaning(place).is_some())
    }

    #[cold]
    fn learn_region(&mut self, id: u32) -> (u32, bool) {
        let known = self.place_of(self.location.local.global(Id::Region, id));
        *self.regions.entry(id).or_insert(known)
    }

    #[inline(always)]
    fn enter(&mut self, id: u64, is_call: bool, enter: Nanos, key: SiteKey) {
        let attributes = &self.attributes[self.next_attribute..];
        let kind = find(attributes, Attribute::Kind).and_then(|kind| CALL_KINDS.get(kind as usize).copied());
        let (kind, bytes) =
            (kind.unwrap_or(CallKind::Timed), find(attributes, Attribute::Bytes).unwrap_or(0));
        if is_call && self.open_calls == 0 {
            (self.outer.enter, self.outer.key, self.outer.kind) = (enter, key, kind);
            (self.outer_id, self.outer_height) = (id, self.stack.len());
        } else {
            let call = RawCall { enter, leave: enter, key, kind, first_record: self.messages.len() as u32 };
            self.open_regions += usize::from(!is_call && key.region != UNDEFINED);
            self.stack.push(Frame { id, is_call, bytes: bytes.min(LARGEST_AMOUNT), call });
        }
        self.open_calls += usize::from(is_call);
    }

    /// Says whether a call ends.
    #[inline(always)]
    fn leave(&mut self, id: u64, observer: &mut impl Observer) -> bool {
        if self.open_calls != 1 || self.outer_id != id {
            return self.leave_frame(id, observer);
        }
        (self.open_calls, self.outer.leave) = (0, self.now);
        true
    }

    /// Recording may have been off when a region began or ended, and EZTrace ends some out of order.
    #[inline(never)]
    fn leave_frame(&mut self, id: u64, observer: &mut impl Observer) -> bool {
        if let Some(below) = self.stack.iter().rev().take(DEEPEST_SEARCH).position(|frame| frame.id == id) {
            let frame = self.stack.remove(self.stack.len() - 1 - below);
            return self.close(&frame, observer);
        }
        if self.open_calls == 0 || self.outer_id != id {
            return false;
        }
        // The ends of the calls inside it were lost.
        let inner = self.stack.split_off(self.outer_height.min(self.stack.len()));
        self.stack.extend(inner.into_iter().filter(|frame| !frame.is_call));
        (self.open_calls, self.outer.leave) = (0, self.now);
        true
    }

    fn close(&mut self, &Frame { call, is_call, bytes, .. }: &Frame, observer: &mut impl Observer) -> bool {
        if is_call && self.open_calls > 1 {
            let enter = self.outer.enter;
            self.open_calls -= 1;
            self.nested = Some(RawCall { enter, leave: enter, kind: CallKind::Nested, ..call });
        } else if !is_call && call.key.region != UNDEFINED {
            self.open_regions -= 1;
            observer.region(call.key.region, call.enter, self.now, self.open_regions, bytes);
        }
        self.nested.is_some()
    }

    /// A call that damage cut off is dropped, as nothing says that it never returned.
    #[cold]
    fn close_all(&mut self, is_whole: bool, observer: &mut impl Observer) -> bool {
        self.open_calls *= usize::from(is_whole);
        while let Some(frame) = self.stack.pop() {
            if self.close(&frame, observer) {
                return true;
            }
        }
        (self.outer.leave, self.outer.kind) = (self.now, CallKind::Unfinished);
        std::mem::take(&mut self.open_calls) > 0
    }

    /// A record outside any call becomes a call of no length, which this says.
    #[inline(always)]
    fn add(&mut self, kind: u8, ticks: u64, f: &mut Fields) -> Option<bool> {
        // MPI-IO's own system calls are regions inside the call, and would count its bytes twice.
        if kind == event::IO_BEGIN && (self.open_calls == 0 || self.stack.len() > self.outer_height) {
            return Some(false);
        }
        let record = self.messages.push_mut(Record::default());
        record.attributes = (self.next_attribute as u32, self.attributes.len() as u32);
        record.read(kind, f, &self.location.local)?;
        self.next_attribute = self.attributes.len();
        if self.open_calls == 0 {
            let time = self.advance(ticks)?;
            self.make_up(
                if kind == event::MEASUREMENT { regions::SWITCH } else { regions::OUTSIDE_REGIONS },
                time,
            );
        }
        Some(self.open_calls == 0)
    }

    #[cold]
    fn make_up(&mut self, region: u32, enter: Nanos) {
        let key = SiteKey { region, caller: UNDEFINED, source_line: UNDEFINED };
        self.outer = RawCall { enter, leave: self.now, key, kind: CallKind::Timed, first_record: 0 };
    }

    #[inline(never)]
    fn rare_event(
        &mut self,
        kind: u8,
        ticks: u64,
        f: &mut Fields,
        observer: &mut impl Observer,
    ) -> Option<bool> {
        let time = self.advance(ticks)?;
        match kind {
            event::METRIC => observer.metric(time, f),
            event::PROGRAM_BEGIN => observer.program(f),
            event::BUFFER_FLUSH if self.open_calls == 0 => {
                self.advance(f.word()?)?;
                self.make_up(regions::FLUSH, time);
                return Some(true);
            }
            event::CONTEXT_ENTER | event::CONTEXT_LEAVE => {
                let contexts = &self.archive.definitions.contexts;
                let context = contexts.get(&self.location.local.global(Id::Context, f.id()?))?;
                let id = 1 << 32 | u64::from(context.region);
                if kind == event::CONTEXT_LEAVE {
                    return Some(self.leave(id, observer));
                }
                let ((region, is_call), parent) =
                    (self.place_of(context.region), contexts.get(&context.parent));
                let caller = parent.map_or(UNDEFINED, |parent| self.place_of(parent.region).0);
                let source_line = parent.map_or(UNDEFINED, |parent| parent.source_line);
                self.enter(id, is_call, time, SiteKey { region, caller, source_line });
            }
            _ => {}
        }
        Some(false)
    }
}
