//! A thread's stream: a byte code that spends about four bytes on a call in a regular loop.
//!
//! A call is an `Enter`, the items that describe it, and a `Leave`; calls made from callbacks nest.
//! Each site remembers its [`Field`]s, so only changes are written. Times count from the time before.
//! Numbers are LEB128, zigzagged where they have a sign.
//!
//! | first byte | item | what follows |
//! |---|---|---|
//! | `00`-`3f` | leave after that many ticks | |
//! | `40`-`5f` | leave; five high bits of the ticks | the low byte |
//! | `60`-`66` | field 0 to 6 changes | the change |
//! | `68` | leave | ticks |
//! | `69` | enter | site, ticks |
//! | `6a` | a handle, which enters the cache | its difference from the last such handle |
//! | `6b` | status | position, change of source, change of tag |
//! | `6c` | status with the last one's position and source | change of tag |
//! | `6d` | cancelled | position |
//! | `6e`, `6f`, `72` | results, failed, still polling | |
//! | `70` | polled | site, count, ticks inside |
//! | `71` | fold | ticks to its start, its length, ticks of work |
//! | `73` | flush | ticks to its start, its length |
//! | `74` | command | name, ticks to its end, its length |
//! | `80`-`bf` | the handle in that place of the cache | |
//! | `c0`-`ff` | enter site 0 to 63 | ticks |

/// A reading of a host's clock, or a difference of two.
pub type Ticks = u64;

/// Stands for `MPI_ANY_SOURCE` and `MPI_ANY_TAG`, whatever their value in the MPI at hand.
pub const ANY: i64 = -1;
/// Stands for `MPI_PROC_NULL`.
pub const NOBODY: i64 = -2;
/// Stands for `MPI_ROOT`.
pub const THIS_ROOT: i64 = -3;

/// No item is longer.
pub const MAX_ITEM_BYTES: usize = 32;

/// What these hold depends on the site's [`Shape`](crate::shape::Shape). Peers are local ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// The communicator's number; 0 if it is unknown.
    Comm,
    Peer,
    Tag,
    Bytes,
    Source,
    SourceTag,
    Count,
}

/// One site's fields on one thread; all 0 at first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fields([i64; 7]);

impl Fields {
    #[inline(always)]
    pub fn get(&self, field: Field) -> i64 {
        self.0[field as usize]
    }

    #[inline(always)]
    pub fn apply(&mut self, change: Change) {
        let value = &mut self.0[usize::from(change.field)];
        *value = value.wrapping_add(change.by);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change {
    field: u8,
    by: i64,
}

/// The source and tag of what the call's `position`-th handle received, or the call itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub position: u32,
    pub source: i32,
    pub tag: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Enter {
        site: u32,
        time: Ticks,
    },
    Leave {
        time: Ticks,
    },
    Change(Change),
    /// A request, a message or a rank, as the site's shape says.
    Handle(u64),
    Status(Status),
    Cancelled {
        position: u32,
    },
    /// The handles so far were the candidates; those that follow are the ones that completed.
    Results,
    /// The call returned an error and did nothing.
    Failed,
    /// Stands for `Leave`: this was no call, but says what a long run of polls is waiting for.
    StillPolling,
    /// One site's share of the next `Fold`.
    Polled {
        site: u32,
        count: u64,
        inside: Ticks,
    },
    /// A run of failed polls, with `work` spent on other things between them.
    Fold {
        first: Ticks,
        last: Ticks,
        work: Ticks,
    },
    /// The tracer wrote its buffer out.
    Flush {
        start: Ticks,
        end: Ticks,
    },
    /// A device ran this command. The `Handle` before it is its size in bytes.
    Command {
        name: u32,
        end: Ticks,
        length: Ticks,
    },
}

const LEAVE_MEDIUM: u8 = 0x40;
const CHANGE: u8 = 0x60;
const LEAVE_LONG: u8 = 0x68;
const ENTER_LONG: u8 = 0x69;
const NEW_HANDLE: u8 = 0x6a;
const STATUS: u8 = 0x6b;
const STATUS_AGAIN: u8 = 0x6c;
const CANCELLED: u8 = 0x6d;
const RESULTS: u8 = 0x6e;
const FAILED: u8 = 0x6f;
const POLLED: u8 = 0x70;
const FOLD: u8 = 0x71;
const STILL_POLLING: u8 = 0x72;
const FLUSH: u8 = 0x73;
const COMMAND: u8 = 0x74;
const CACHED_HANDLE: u8 = 0x80;
const ENTER_SHORT: u8 = 0xc0;

/// Where items are written.
pub trait Out {
    fn byte(&mut self, byte: u8);

    #[inline(always)]
    fn number(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.byte(value as u8 | 0x80);
            value >>= 7;
        }
        self.byte(value as u8);
    }

    #[inline(always)]
    fn signed(&mut self, value: i64) {
        self.number(((value << 1) ^ (value >> 63)) as u64);
    }
}

impl Out for Vec<u8> {
    fn byte(&mut self, byte: u8) {
        self.push(byte);
    }
}

/// What writer and reader both remember of a stream.
#[derive(Clone, Debug)]
pub struct Codec {
    time: Ticks,
    status: Status,
    new_handle: u64,
    handles: [u64; 64],
}

impl Default for Codec {
    fn default() -> Self {
        Self { time: 0, status: Status::default(), new_handle: 0, handles: [0; 64] }
    }
}

#[inline(always)]
fn cache_place(handle: u64) -> usize {
    (handle.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as usize
}

impl Codec {
    /// The latest time in the stream.
    #[inline(always)]
    pub fn time(&self) -> Ticks {
        self.time
    }

    /// Time never runs backwards in a stream, even where two cores' clocks differ by a few ticks.
    #[inline(always)]
    fn advance(&mut self, to: Ticks) -> Ticks {
        let to = to.max(self.time);
        to - std::mem::replace(&mut self.time, to)
    }

    /// Sets one of a site's fields, writing an item only if it changes.
    #[inline(always)]
    pub fn set(&mut self, out: &mut impl Out, fields: &mut Fields, field: Field, value: i64) {
        if fields.get(field) != value {
            let change = Change { field: field as u8, by: value.wrapping_sub(fields.get(field)) };
            fields.apply(change);
            self.encode(out, Item::Change(change));
        }
    }

    #[inline(always)]
    pub fn encode(&mut self, out: &mut impl Out, item: Item) {
        match item {
            Item::Enter { site, time } => {
                if site < 64 {
                    out.byte(ENTER_SHORT | site as u8);
                } else {
                    out.byte(ENTER_LONG);
                    out.number(site.into());
                }
                out.number(self.advance(time));
            }
            Item::Leave { time } => match self.advance(time) {
                ticks @ 0..0x40 => out.byte(ticks as u8),
                ticks @ 0x40..0x2000 => {
                    out.byte(LEAVE_MEDIUM | (ticks >> 8) as u8);
                    out.byte(ticks as u8);
                }
                ticks => {
                    out.byte(LEAVE_LONG);
                    out.number(ticks);
                }
            },
            Item::Change(change) => {
                out.byte(CHANGE | change.field);
                out.signed(change.by);
            }
            Item::Handle(handle) => {
                let place = cache_place(handle);
                if self.handles[place] == handle {
                    out.byte(CACHED_HANDLE | place as u8);
                } else {
                    out.byte(NEW_HANDLE);
                    out.signed(handle.wrapping_sub(self.new_handle) as i64);
                    (self.handles[place], self.new_handle) = (handle, handle);
                }
            }
            Item::Status(status) => {
                let last = std::mem::replace(&mut self.status, status);
                if (last.position, last.source) == (status.position, status.source) {
                    out.byte(STATUS_AGAIN);
                } else {
                    out.byte(STATUS);
                    out.number(status.position.into());
                    out.signed(status.source.wrapping_sub(last.source).into());
                }
                out.signed(status.tag.wrapping_sub(last.tag).into());
            }
            Item::Cancelled { position } => {
                out.byte(CANCELLED);
                out.number(position.into());
            }
            Item::Results => out.byte(RESULTS),
            Item::Failed => out.byte(FAILED),
            Item::StillPolling => out.byte(STILL_POLLING),
            Item::Polled { site, count, inside } => {
                out.byte(POLLED);
                out.number(site.into());
                out.number(count);
                out.number(inside);
            }
            Item::Fold { first, last, work } => {
                out.byte(FOLD);
                out.number(self.advance(first));
                out.number(self.advance(last));
                out.number(work);
            }
            Item::Flush { start, end } => {
                out.byte(FLUSH);
                out.number(self.advance(start));
                out.number(self.advance(end));
            }
            Item::Command { name, end, length } => {
                out.byte(COMMAND);
                out.number(name.into());
                out.number(self.advance(end));
                out.number(length);
            }
        }
    }

    /// Takes one item off `bytes`. None if it is cut off or is no item; the stream ends there.
    #[inline(always)]
    pub fn decode(&mut self, bytes: &mut &[u8]) -> Option<Item> {
        let code = take_byte(bytes)?;
        Some(match code {
            0..LEAVE_MEDIUM => Item::Leave { time: self.after(code.into())? },
            LEAVE_MEDIUM..CHANGE => {
                Item::Leave { time: self.after(u64::from(code & 0x1f) << 8 | u64::from(take_byte(bytes)?))? }
            }
            ENTER_SHORT.. => {
                Item::Enter { site: (code & 0x3f).into(), time: self.after(take_number(bytes)?)? }
            }
            CACHED_HANDLE..ENTER_SHORT => Item::Handle(self.handles[usize::from(code & 0x3f)]),
            CHANGE..=0x66 => Item::Change(Change { field: code & 7, by: take_signed(bytes)? }),
            LEAVE_LONG => Item::Leave { time: self.after(take_number(bytes)?)? },
            ENTER_LONG => Item::Enter { site: take_u32(bytes)?, time: self.after(take_number(bytes)?)? },
            NEW_HANDLE => {
                self.new_handle = self.new_handle.wrapping_add_signed(take_signed(bytes)?);
                self.handles[cache_place(self.new_handle)] = self.new_handle;
                Item::Handle(self.new_handle)
            }
            STATUS | STATUS_AGAIN => {
                if code == STATUS {
                    self.status.position = take_u32(bytes)?;
                    self.status.source = self.status.source.wrapping_add(take_signed(bytes)? as i32);
                }
                self.status.tag = self.status.tag.wrapping_add(take_signed(bytes)? as i32);
                Item::Status(self.status)
            }
            CANCELLED => Item::Cancelled { position: take_u32(bytes)? },
            RESULTS => Item::Results,
            FAILED => Item::Failed,
            STILL_POLLING => Item::StillPolling,
            POLLED => Item::Polled {
                site: take_u32(bytes)?,
                count: take_number(bytes)?,
                inside: take_number(bytes)?,
            },
            FOLD => Item::Fold {
                first: self.after(take_number(bytes)?)?,
                last: self.after(take_number(bytes)?)?,
                work: take_number(bytes)?,
            },
            FLUSH => {
                Item::Flush { start: self.after(take_number(bytes)?)?, end: self.after(take_number(bytes)?)? }
            }
            COMMAND => Item::Command {
                name: take_u32(bytes)?,
                end: self.after(take_number(bytes)?)?,
                length: take_number(bytes)?,
            },
            _ => return None,
        })
    }

    #[inline(always)]
    fn after(&mut self, ticks: Ticks) -> Option<Ticks> {
        self.time = self.time.checked_add(ticks)?;
        Some(self.time)
    }
}

#[inline(always)]
fn take_byte(bytes: &mut &[u8]) -> Option<u8> {
    bytes.split_off_first().copied()
}

#[inline(always)]
fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let (mut value, mut shift) = (0, 0);
    while shift < 64 {
        let byte = take_byte(bytes)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
        shift += 7;
    }
    None
}

#[inline(always)]
fn take_u32(bytes: &mut &[u8]) -> Option<u32> {
    take_number(bytes)?.try_into().ok()
}

#[inline(always)]
fn take_signed(bytes: &mut &[u8]) -> Option<i64> {
    take_number(bytes).map(|value| (value >> 1) as i64 ^ -((value & 1) as i64))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Items whose times are steps, which the test adds up.
    fn item() -> impl Strategy<Value = Item> {
        let step = || (0..40u32, any::<u64>()).prop_map(|(bits, value)| value % (1 << bits));
        let status = (0..2u32, -2..1, any::<i32>()).prop_map(|(position, source, tag)| Status {
            position,
            source,
            tag,
        });
        prop_oneof![
            (0..200u32, step()).prop_map(|(site, time)| Item::Enter { site, time }),
            step().prop_map(|time| Item::Leave { time }),
            (0..7u8, any::<i64>()).prop_map(|(field, by)| Item::Change(Change { field, by })),
            prop_oneof![0..8u64, any::<u64>()].prop_map(Item::Handle),
            status.prop_map(Item::Status),
            any::<u32>().prop_map(|position| Item::Cancelled { position }),
            prop::sample::select(&[Item::Results, Item::Failed, Item::StillPolling][..]),
            any::<(u32, u64, u64)>().prop_map(|(site, count, inside)| Item::Polled { site, count, inside }),
            (step(), step(), any::<u64>()).prop_map(|(first, last, work)| Item::Fold { first, last, work }),
            (step(), step()).prop_map(|(start, end)| Item::Flush { start, end }),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_stream_cut_anywhere_gives_back_its_whole_items(
            mut items in prop::collection::vec(item(), 1..60),
            cut: prop::sample::Index,
        ) {
            let (mut now, mut writer, mut bytes, mut ends) = (0, Codec::default(), Vec::new(), Vec::new());
            for item in &mut items {
                let times = match item {
                    Item::Enter { time, .. } | Item::Leave { time } => vec![time],
                    Item::Fold { first: start, last: end, .. } | Item::Flush { start, end } => vec![start, end],
                    _ => vec![],
                };
                for time in times {
                    now += *time;
                    *time = now;
                }
                let start = bytes.len();
                writer.encode(&mut bytes, *item);
                prop_assert!(bytes.len() - start <= MAX_ITEM_BYTES);
                ends.push(bytes.len());
            }
            let length = cut.index(bytes.len() + 1);
            let (mut reader, mut rest) = (Codec::default(), &bytes[..length]);
            let read: Vec<_> = std::iter::from_fn(|| reader.decode(&mut rest)).collect();
            prop_assert_eq!(&read[..], &items[..ends.partition_point(|&end| end <= length)]);
        }
    }
}
