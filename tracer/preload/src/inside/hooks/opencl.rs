//! OpenCL's commands and waits. Each command gets an event, whose times `queues` collects later.

use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;

use ptrace_format::inside::SpanKind;

use super::Hooked;
use super::queues::{self, Pending};
use crate::clock;
use crate::frame::Frame;
use crate::inside::records_spans;
use crate::inside::strand::{self, Ending};
use crate::loader::{Symbol, Word};
use crate::process::guarded;

/// Which argument gives a command's size.
#[derive(Clone, Copy)]
pub enum Bytes {
    None,
    At(usize),
    /// Three lengths, the first in bytes.
    Box(usize),
    /// Three lengths, in pixels of the image that is argument 1.
    Pixels(usize),
}

#[derive(Clone, Copy)]
pub struct Command {
    /// None for a kernel, which has its own.
    name: Option<&'static str>,
    event: usize,
    bytes: Bytes,
    blocking: Option<usize>,
    returns_pointer: bool,
}

impl Command {
    pub const MAP: Self = Self { returns_pointer: true, ..Self::copy("map", 8, Bytes::At(5), Some(2)) };
    pub const MEMORY_COPY: Self = Self::copy("copy memory", 7, Bytes::At(4), Some(1));
    pub const MEMORY_FILL: Self = Self::copy("fill memory", 7, Bytes::At(4), None);

    pub const fn kernel(event: usize) -> Self {
        Self { name: None, ..Self::copy("", event, Bytes::None, None) }
    }

    pub const fn copy(name: &'static str, event: usize, bytes: Bytes, blocking: Option<usize>) -> Self {
        Self { name: Some(name), event, bytes, blocking, returns_pointer: false }
    }
}

/// Asks one of the `clGet*Info` functions for a value of fixed size.
pub fn query<T: Default>(function: &Symbol, object: usize, what: usize) -> Option<T> {
    let mut value = T::default();
    function.call(&[object, what, size_of::<T>(), (&mut value).word(), 0]).map(|()| value)
}

pub fn wait(call: Hooked, name: &[u8]) -> usize {
    let span = Ending::of(SpanKind::DeviceWait, |strand| strand.begin_named(SpanKind::DeviceWait, name));
    let result = call.forward();
    drop(span);
    queues::collect_all();
    result
}

pub fn enqueue(call: Hooked, command: Command) -> usize {
    static RETAIN_EVENT: Symbol = Symbol::new(c"clRetainEvent");
    if !records_spans() {
        return call.forward();
    }
    let (queue, theirs, mut ours) = (call.word(0), call.word(command.event), 0usize);
    let event = if theirs == 0 { &raw mut ours } else { theirs as *mut usize };
    call.replace(command.event, event as usize);
    let before = clock::real_now();
    let result = match command.blocking.filter(|&flag| call.word(flag) as u32 != 0).and(command.name) {
        Some(name) => wait(call, name.as_bytes()),
        None => call.forward(),
    };
    let enqueued = [before, clock::real_now()];
    if if command.returns_pointer { result != 0 } else { result as i32 == 0 } {
        guarded(|| {
            let event = unsafe { *event };
            if theirs != 0 {
                RETAIN_EVENT.call(&[event])?;
            }
            let (name, bytes) = (span_name(call, command), size(call, command.bytes).unwrap_or(0));
            queues::add(queue, Pending { event, name, bytes, enqueued });
            Some(())
        });
    }
    result
}

fn span_name(call: Hooked, command: Command) -> Option<u32> {
    static KERNEL_INFO: Symbol = Symbol::new(c"clGetKernelInfo");
    const FUNCTION_NAME: usize = 0x1190;
    if let Some(name) = command.name {
        return strand::with(|strand| strand.names.of_text(SpanKind::Copy, name.as_bytes()));
    }
    let mut length = 0usize;
    KERNEL_INFO.call(&[call.word(1), FUNCTION_NAME, 0, 0, (&mut length).word()])?;
    let mut name = vec![0u8; length];
    KERNEL_INFO.call(&[call.word(1), FUNCTION_NAME, length, (&mut name[..]).word(), 0])?;
    strand::with(|strand| strand.names.of_text(SpanKind::Kernel, name.strip_suffix(b"\0")?))
}

fn size(call: Hooked, bytes: Bytes) -> Option<u64> {
    static IMAGE_INFO: Symbol = Symbol::new(c"clGetImageInfo");
    const ELEMENT_SIZE: usize = 0x1111;
    let volume = |at| unsafe { *(call.word(at) as *const [u64; 3]) }.into_iter().fold(1, u64::saturating_mul);
    match bytes {
        Bytes::None => None,
        Bytes::At(at) => Some(call.word(at) as u64),
        Bytes::Box(at) => Some(volume(at)),
        Bytes::Pixels(at) => volume(at).checked_mul(query(&IMAGE_INFO, call.word(1), ELEMENT_SIZE)?),
    }
}

/// For each stand-in, a platform's function and what it does.
static EXTENSIONS: [OnceLock<(usize, Command)>; 8] = [const { OnceLock::new() }; 8];

/// SYCL moves unified shared memory with functions that it asks each platform for.
pub fn extension(call: Hooked) -> usize {
    const STAND_INS: [unsafe extern "C" fn(W, W, W, W, W, W, W, W) -> W; 8] =
        [usm::<0>, usm::<1>, usm::<2>, usm::<3>, usm::<4>, usm::<5>, usm::<6>, usm::<7>];
    let real = call.forward();
    let name = (real != 0).then(|| unsafe { CStr::from_ptr(call.word(1) as *const c_char) }.to_bytes());
    let command = match name {
        Some(b"clEnqueueMemcpyINTEL") => Command::MEMORY_COPY,
        Some(b"clEnqueueMemFillINTEL") => Command::MEMORY_FILL,
        _ => return real,
    };
    let place = EXTENSIONS.iter().position(|place| place.get_or_init(|| (real, command)).0 == real);
    place.map_or(real, |place| STAND_INS[place] as usize)
}

type W = usize;

unsafe extern "C" fn usm<const PLACE: usize>(a: W, b: W, c: W, d: W, e: W, f: W, g: W, h: W) -> W {
    let &(real, command) = EXTENSIONS[PLACE].wait();
    Frame::with(&[a, b, c, d, e, f, g, h], |frame| {
        enqueue(Hooked { frame, real: real as *const c_void }, command)
    })
}
