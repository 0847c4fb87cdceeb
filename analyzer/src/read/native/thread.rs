//! Assembles one thread's items into calls, still in the terms of the trace format.

use ptrace_format::items::{Codec, Fields, Item, MAX_ITEM_BYTES, Status, Ticks};
use ptrace_format::storage::OpenFold;

use super::files::{Bookmark, RankFiles, Stream};
use super::rank::RankRecord;
use crate::model::Fate;
use crate::{Error, Result};

/// A stream's items, read through a small buffer.
pub struct Items<'a> {
    files: &'a RankFiles,
    stream: &'a Stream,
    bookmark: Bookmark,
    codec: Codec,
    buffer: Vec<u8>,
    at: usize,
    buffer_bytes: usize,
    /// How much of the stream has been put into the buffer.
    fetched: u64,
}

impl<'a> Items<'a> {
    pub fn new(files: &'a RankFiles, stream: &'a Stream, buffer_bytes: usize) -> Self {
        let (bookmark, codec, buffer) = Default::default();
        Self { files, stream, bookmark, codec, buffer, at: 0, buffer_bytes, fetched: 0 }
    }

    fn position(&self) -> u64 {
        self.fetched - (self.buffer.len() - self.at) as u64
    }

    #[inline(always)]
    pub fn next(&mut self) -> Result<Option<Item>> {
        if self.buffer.len() - self.at < MAX_ITEM_BYTES {
            self.refill()?;
        }
        let mut rest = &self.buffer[self.at..];
        let item = self.codec.decode(&mut rest);
        self.at = self.buffer.len() - rest.len();
        Ok(item)
    }

    #[cold]
    fn refill(&mut self) -> Result<()> {
        if self.fetched < self.stream.length {
            self.buffer.drain(..std::mem::take(&mut self.at));
            let kept = self.buffer.len();
            self.buffer.reserve_exact(self.buffer_bytes.min((self.stream.length - self.fetched) as usize));
            self.files.read(self.stream, &mut self.bookmark, &mut self.buffer, self.buffer_bytes)?;
            self.fetched += (self.buffer.len() - kept) as u64;
        }
        Ok(())
    }
}

/// Where the calls of a rank with an incomplete file end.
pub fn last_readable_time(record: &RankRecord) -> Result<Ticks> {
    record.call_streams().into_iter().try_fold(0, |latest, (_, stream)| {
        let mut items = Items::new(&record.files, stream, 1 << 16);
        while items.next()?.is_some() {}
        Ok(items.codec.time().min(stream.time).max(latest))
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Left,
    /// It was left, inside another call.
    Nested,
    Failed,
    FailedNested,
    Unfinished,
    /// No call: only the fold.
    Polls,
    /// No call: the tracer's flush.
    Flush,
}

#[derive(Clone, Copy)]
pub struct RawCall {
    pub site: u32,
    pub enter: Ticks,
    pub leave: Ticks,
    pub ending: Ending,
}

#[derive(Clone, Copy)]
struct OpenCall {
    site: u32,
    enter: Ticks,
    first_handle: usize,
    /// Not a `usize` too: the two would be read as one vector, which stalls right after their stores.
    first_outcome: u32,
    has_failed: bool,
}

#[derive(Clone, Copy)]
pub enum Outcome {
    Status(Status),
    Cancelled { position: u32 },
}

impl Outcome {
    /// Which of the call's handles this is about.
    pub fn position(&self) -> u32 {
        match *self {
            Self::Status(Status { position, .. }) | Self::Cancelled { position } => position,
        }
    }
}

/// A run of failed polls.
#[derive(Default)]
pub struct Fold {
    /// For each site: its number, its count, and its time inside MPI.
    pub shares: Vec<(u32, u64, Ticks)>,
    last: Ticks,
    /// The time in the polls and in the tight loop around them.
    pub spinning: Ticks,
}

pub struct ThreadReader<'a> {
    items: Items<'a>,
    fate: &'a Fate,
    last_seen: Ticks,
    site_count: usize,
    /// Grows with the highest site that this thread has used.
    fields: Vec<Fields>,
    open: Vec<OpenCall>,
    handles: Vec<u64>,
    outcomes: Vec<Outcome>,
    /// Where the current call's handles and outcomes start.
    current: (usize, usize),
    /// The polls that belong to the current call, or to one that is yet to be left.
    pub fold: Option<Fold>,
    next_shares: Vec<(u32, u64, Ticks)>,
    put_back: Option<Item>,
    /// The site and handles of the last `StillPolling` since the last fold.
    polled_for: Option<(u32, Vec<u64>)>,
    has_ended: bool,
    open_fold: Option<&'a OpenFold>,
}

impl<'a> ThreadReader<'a> {
    pub fn new(source: &'a super::RankSource, stream: &'a Stream, buffer_bytes: usize) -> Self {
        let record = &source.record;
        Self {
            items: Items::new(&record.files, stream, buffer_bytes),
            fate: &record.fate,
            last_seen: record.last_seen,
            site_count: source.sites.len(),
            fields: Vec::new(),
            open: Vec::new(),
            handles: Vec::new(),
            outcomes: Vec::new(),
            current: (0, 0),
            fold: None,
            next_shares: Vec::new(),
            put_back: None,
            polled_for: None,
            has_ended: false,
            open_fold: stream.slot.as_ref().map(|slot| &slot.fold).filter(|fold| fold.site_count.get() > 0),
        }
    }

    pub fn position(&self) -> u64 {
        self.items.position()
    }

    /// The next three describe the call that `next` gave last.
    #[inline(always)]
    pub fn fields(&self, site: u32) -> &Fields {
        &self.fields[site as usize]
    }

    #[inline(always)]
    pub fn handles(&self) -> &[u64] {
        &self.handles[self.current.0..]
    }

    #[inline(always)]
    pub fn outcomes(&self) -> &[Outcome] {
        &self.outcomes[self.current.1..]
    }

    /// The caller takes `fold` along with the call.
    #[inline(always)]
    pub fn next(&mut self) -> Result<Option<RawCall>> {
        self.handles.truncate(self.current.0);
        self.outcomes.truncate(self.current.1);
        while !self.has_ended {
            let item = match self.put_back.take() {
                Some(item) => item,
                None => match self.items.next()? {
                    Some(item) => item,
                    None => {
                        self.end(self.items.position() == self.items.stream.length)?;
                        break;
                    }
                },
            };
            if self.fold.is_some() && self.open.is_empty() && !self.continues_fold(item) {
                self.put_back = Some(item);
                return Ok(self.lone_fold());
            }
            match item {
                Item::Enter { site, time } => {
                    if time > self.last_seen
                        || (site as usize >= self.fields.len() && !self.make_fields(site))
                    {
                        self.end(false)?;
                        break;
                    }
                    let (first_handle, first_outcome) = (self.handles.len(), self.outcomes.len() as u32);
                    self.open.push(OpenCall {
                        site,
                        enter: time,
                        first_handle,
                        first_outcome,
                        has_failed: false,
                    });
                }
                Item::Leave { time } if time > self.last_seen => self.end(false)?,
                Item::Leave { time } => {
                    if let Some(call) = self.open.pop() {
                        return Ok(Some(self.left(call, time)));
                    }
                }
                Item::Change(change) => {
                    if let Some(call) = self.open.last() {
                        self.fields[call.site as usize].apply(change);
                    }
                }
                Item::Handle(handle) => self.handles.push(handle),
                Item::Status(status) => self.outcomes.push(Outcome::Status(status)),
                Item::Flush { start, end } if self.open.is_empty() && end <= self.last_seen => {
                    return Ok(Some(RawCall { site: 0, enter: start, leave: end, ending: Ending::Flush }));
                }
                _ => self.take_rare(item)?,
            }
        }
        Ok(self.last_calls())
    }

    #[inline(always)]
    fn left(&mut self, call: OpenCall, leave: Ticks) -> RawCall {
        self.current = (call.first_handle, call.first_outcome as usize);
        match self.open.first() {
            None => RawCall {
                site: call.site,
                enter: call.enter,
                leave,
                ending: if call.has_failed { Ending::Failed } else { Ending::Left },
            },
            Some(outermost) => {
                let ending = if call.has_failed { Ending::FailedNested } else { Ending::Nested };
                RawCall { site: call.site, enter: outermost.enter, leave: outermost.enter, ending }
            }
        }
    }

    #[inline(never)]
    fn take_rare(&mut self, item: Item) -> Result<()> {
        match (item, self.open.last_mut()) {
            (Item::Cancelled { position }, _) => self.outcomes.push(Outcome::Cancelled { position }),
            (Item::Results, Some(call)) => self.handles.truncate(call.first_handle),
            (Item::Failed, Some(call)) => call.has_failed = true,
            (Item::StillPolling, Some(call)) => {
                self.polled_for = Some((call.site, self.handles.split_off(call.first_handle)));
                self.open.pop();
            }
            (Item::Polled { site, count, inside }, _) if (site as usize) < self.site_count => {
                self.next_shares.push((site, count, inside))
            }
            (Item::Fold { first, last, work }, _) if last <= self.last_seen => {
                self.polled_for = None;
                self.add_fold(first, last, work);
            }
            (Item::Polled { .. } | Item::Fold { .. }, _) => self.end(false)?,
            _ => {}
        }
        Ok(())
    }

    fn add_fold(&mut self, first: Ticks, last: Ticks, work: Ticks) {
        if !self.next_shares.is_empty() {
            let fold = self.fold.get_or_insert_default();
            fold.shares.append(&mut self.next_shares);
            // Polls inside a callback are counted, but their time is the outer call's.
            let spinning =
                if self.open.is_empty() { last.saturating_sub(first).saturating_sub(work) } else { 0 };
            (fold.last, fold.spinning) = (last, spinning);
        }
    }

    /// The tracer ends a fold exactly at the entry of the poll that succeeds.
    fn continues_fold(&self, item: Item) -> bool {
        matches!((item, &self.fold), (Item::Enter { time, .. }, Some(fold)) if time == fold.last)
    }

    fn lone_fold(&mut self) -> Option<RawCall> {
        let fold = self.fold.as_ref()?;
        Some(RawCall { site: fold.shares[0].0, enter: fold.last, leave: fold.last, ending: Ending::Polls })
    }

    #[cold]
    fn make_fields(&mut self, site: u32) -> bool {
        let is_defined = (site as usize) < self.site_count;
        if is_defined && site as usize >= self.fields.len() {
            self.fields.resize(site as usize + 1, Fields::default());
        }
        is_defined
    }

    /// Only a record that is known to be incomplete may stop making sense before its end.
    #[cold]
    fn end(&mut self, is_at_end: bool) -> Result<()> {
        self.has_ended = true;
        if is_at_end || matches!(self.fate, Fate::CutShort(_) | Fate::Running) || self.items.files.is_running
        {
            return Ok(());
        }
        let problem = format!("it is damaged, {} bytes into a thread's calls", self.items.position());
        Err(Error::bad_input(&self.items.files.record_path, problem))
    }

    /// After the last item: a fold that nothing followed, then the call or polling loop that was never left.
    #[cold]
    fn last_calls(&mut self) -> Option<RawCall> {
        if self.fold.is_some() {
            return self.lone_fold();
        }
        let is_known = !matches!(self.fate, Fate::CutShort(_));
        let open_fold = self.open_fold.take();
        if let Some(&call) = self.open.first() {
            let inner = self.open.get(1).map_or(self.handles.len(), |inner| inner.first_handle);
            self.handles.truncate(inner);
            self.open.clear();
            self.current = (call.first_handle.min(self.handles.len()), 0);
            return is_known.then_some(RawCall {
                site: call.site,
                enter: call.enter,
                leave: self.last_seen,
                ending: Ending::Unfinished,
            });
        }
        let fold = open_fold.filter(|fold| {
            fold.last.get() <= self.last_seen && fold.first.get() >= self.items.codec.time()
        })?;
        let shares = fold
            .sites
            .iter()
            .take(fold.site_count.get() as usize)
            .filter(|share| share.site.get() < self.site_count as u64);
        self.next_shares =
            shares.map(|share| (share.site.get() as u32, share.count.get(), share.inside.get())).collect();
        self.add_fold(fold.first.get(), fold.last.get(), fold.work.get());

        // It was still in the loop if that had lasted longer than the silence after it.
        let polls = self.fold.as_mut()?;
        let is_stuck = is_known && polls.spinning > fold.work.get().max(self.last_seen - polls.last);
        let Some((site, handles)) = self.polled_for.take().filter(|_| is_stuck) else {
            return self.lone_fold();
        };
        // The unfinished call stands for one of the polls.
        polls
            .shares
            .iter_mut()
            .filter(|share| share.0 == site)
            .for_each(|share| share.1 = share.1.saturating_sub(1));
        (self.handles, self.current) = (handles, (0, 0));
        Some(RawCall { site, enter: polls.last, leave: self.last_seen, ending: Ending::Unfinished })
    }
}
