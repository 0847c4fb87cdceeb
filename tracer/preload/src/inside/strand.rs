//! A thread's spans: those that are open, and the stream that they are written to.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{Ordering, compiler_fence};

use ptrace_format::inside::{Inside, Owner, SpanKind};
use ptrace_format::items::{Item, Ticks};

use super::names::Names;
use super::{note, records_spans, thread_id};
use crate::clock;
use crate::process::{State, ThreadExit, alone, guarded, is, life, lock, storage};
use crate::record::Stream;

/// Regions that are never ended must not use up the memory.
const DEEPEST: usize = 1024;

/// Never freed: when a thread exits, the next new one continues its stream.
#[derive(Default)]
pub struct Strand {
    pub names: Names,
    /// The task to which an OpenMP thread returns when it goes back to waiting.
    pub waiting_task: usize,
    stream: Option<Stream>,
    open: Vec<Open>,
    too_deep: usize,
    /// The thread is in here, so a call now comes from a signal handler.
    is_busy: bool,
}

#[derive(Clone, Copy)]
struct Open {
    kind: SpanKind,
    name: u32,
    start: Ticks,
    is_written: bool,
}

struct Spare(*mut Strand);
unsafe impl Send for Spare {}

thread_local!(static CURRENT: Cell<*mut Strand> = const { Cell::new(null_mut()) });
static SPARE: Mutex<Vec<Spare>> = Mutex::new(Vec::new());

/// Runs `action` on the calling thread's strand, unless nothing is being traced.
#[inline(always)]
pub fn with<T>(action: impl FnOnce(&mut Strand) -> Option<T>) -> Option<T> {
    if is(State::Stopped) {
        return None;
    }
    let current = CURRENT.get();
    let strand = unsafe { &mut *if current.is_null() { adopt()? } else { current } };
    if std::mem::replace(&mut strand.is_busy, true) {
        return None;
    }
    compiler_fence(Ordering::SeqCst);
    let result = action(strand);
    compiler_fence(Ordering::SeqCst);
    strand.is_busy = false;
    result
}

#[cold]
fn adopt() -> Option<*mut Strand> {
    static AT_EXIT: ThreadExit = ThreadExit::new(release);
    guarded(|| {
        life::destination()?;
        clock::start();
        alone::consider();
        let strand = lock(&SPARE).pop().map_or_else(|| Box::into_raw(Box::default()), |spare| spare.0);
        CURRENT.set(strand);
        AT_EXIT.call_with(strand);
        Some(strand)
    })
}

unsafe extern "C" fn release(strand: *mut c_void) {
    with(|strand| {
        // A worker that ends in a barrier was never told when the barrier did.
        let time = if strand.innermost() == Some(SpanKind::Barrier) { 0 } else { clock::real_now() };
        strand.too_deep = 0;
        strand.end_to(0, time);
        CURRENT.set(null_mut());
        Some(())
    })
    .inspect(|()| lock(&SPARE).push(Spare(strand.cast())));
}

pub fn open_stream(owner: Owner) -> Option<Stream> {
    guarded(|| {
        let (number, slot) = storage::open_stream()?;
        note(Inside::SpanStream { stream: number, owner });
        Some(Stream::new(Some(number), slot))
    })
}

impl Strand {
    #[inline(always)]
    pub fn begin(&mut self, kind: SpanKind, name: u32) {
        if self.open.len() == DEEPEST {
            self.too_deep += 1;
            return;
        }
        let is_written = records_spans() && (self.stream.is_some() || self.catch_up());
        let stream = self.stream.as_mut().filter(|_| is_written);
        let start = clock::real_now();
        if let Some(stream) = stream {
            write(stream, Item::Enter { site: name, time: start });
        }
        self.open.push(Open { kind, name, start, is_written });
    }

    /// Begins a span that is named after the instruction at `address`.
    pub fn begin_at(&mut self, kind: SpanKind, address: usize) -> Option<()> {
        let name = self.names.of_code(kind, address, || vec![address])?;
        self.begin(kind, name);
        Some(())
    }

    #[inline(always)]
    pub fn begin_named(&mut self, kind: SpanKind, text: &[u8]) -> Option<()> {
        let name = self.names.of_text(kind, text)?;
        self.begin(kind, name);
        Some(())
    }

    /// Ends the innermost span of this kind, and what was left open inside it. A `time` of 0 means
    /// that of the thread's last record.
    #[inline(always)]
    pub fn end(&mut self, kind: SpanKind, time: Ticks) {
        if self.too_deep > 0 {
            self.too_deep -= 1;
        } else if let Some(depth) = self.open.iter().rposition(|open| open.kind == kind) {
            self.end_to(depth, time);
        }
    }

    #[inline(always)]
    fn end_to(&mut self, depth: usize, time: Ticks) {
        if self.stream.is_none() && records_spans() && depth < self.open.len() {
            self.catch_up();
        }
        while self.open.len() > depth {
            if let (Some(Open { is_written: true, .. }), Some(stream)) = (self.open.pop(), &mut self.stream) {
                write(stream, Item::Leave { time });
            }
        }
    }

    /// Opens the stream, with the spans that began before `MPI_Init`.
    #[cold]
    fn catch_up(&mut self) -> bool {
        let Some(stream) = open_stream(Owner::Thread(thread_id())) else { return false };
        let stream = self.stream.insert(stream);
        for open in &mut self.open {
            write(stream, Item::Enter { site: open.name, time: open.start });
            open.is_written = true;
        }
        true
    }

    #[inline(always)]
    pub fn innermost(&self) -> Option<SpanKind> {
        self.open.last().map(|open| open.kind)
    }

    pub fn is_inside(&self, kind: SpanKind) -> bool {
        self.open.iter().any(|open| open.kind == kind)
    }

    /// Whether the thread's time already counts as work in an OpenMP region.
    pub fn is_working(&self) -> bool {
        use SpanKind::{Barrier, Parallel, Task, Work};
        let mut kinds = self.open.iter().rev().map(|open| open.kind);
        matches!(kinds.find(|kind| matches!(kind, Parallel | Work | Barrier | Task)), Some(Work | Task))
    }
}

#[inline(always)]
pub fn write(stream: &mut Stream, item: Item) {
    stream.make_room();
    stream.put(item);
    stream.commit();
}

/// Ends a span when dropped, also by an exception.
pub struct Ending(SpanKind);

impl Ending {
    /// `begin` begins a span of this kind, or gives None.
    pub fn of(kind: SpanKind, begin: impl FnOnce(&mut Strand) -> Option<()>) -> Option<Self> {
        with(begin).map(|()| Self(kind))
    }
}

impl Drop for Ending {
    fn drop(&mut self) {
        end_now(self.0);
    }
}

pub fn end_now(kind: SpanKind) {
    with(|strand| {
        strand.end(kind, clock::real_now());
        Some(())
    });
}
