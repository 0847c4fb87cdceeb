//! The kernel's side of `perf_event_open`: a thread's ring of samples, and a hardware counter.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::arch;
use crate::process::descriptor::{OWN_READ, keep_open};

/// 3 ms times the golden ratio, so that it keeps step with no loop and no timer: 206 samples a second.
pub const PERIOD_NS: u32 = 4_854_102;
/// How much of the stack comes with a sample.
const STACK_BYTES: u32 = 8 << 10;
/// Room for 150 ms of samples with stacks, and for two seconds of those without.
const RING_BYTES: [usize; 2] = [16 << 10, 256 << 10];

/// `struct perf_event_attr`, as of Linux 4.1.
#[derive(Default)]
#[repr(C)]
struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    sample_period: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    unused: [u64; 4],
    sample_regs_user: u64,
    sample_stack_user: u32,
    clock: i32,
}

const INHERIT: u64 = 1 << 1;
/// Any user may watch that much of their own threads.
const USER_SPACE_ONLY: u64 = 1 << 5 | 1 << 6;
const USE_CLOCK: u64 = 1 << 25;

fn open(mut attributes: Attributes, thread: u32) -> io::Result<OwnedFd> {
    const CLOSE_ON_EXEC: libc::c_ulong = 8;
    attributes.size = size_of::<Attributes>() as u32;
    attributes.flags |= USER_SPACE_ONLY;
    match unsafe { libc::syscall(libc::SYS_perf_event_open, &attributes, thread, -1, -1, CLOSE_ON_EXEC) } {
        -1 => Err(io::Error::last_os_error()),
        descriptor => Ok(unsafe { OwnedFd::from_raw_fd(descriptor as RawFd) }),
    }
}

/// The mapping alone keeps the event alive, so it costs the program no descriptor.
pub struct Ring {
    memory: *mut u8,
    page_bytes: usize,
    bytes: usize,
    pub has_stacks: bool,
}

unsafe impl Send for Ring {}

pub enum Record<'a> {
    Sample(Sample<'a>),
    Lost(u64),
}

pub struct Sample<'a> {
    pub address: u64,
    /// On the kernel's `CLOCK_MONOTONIC`.
    pub time: u64,
    pub core: u32,
    ring: &'a Ring,
    /// Where its registers begin, if it has any.
    registers: Option<u64>,
}

impl Ring {
    pub fn open(thread: u32, has_stacks: bool) -> io::Result<Self> {
        const SOFTWARE_CPU_CLOCK: (u32, u64) = (1, 0);
        const ADDRESS_TIME_AND_CORE: u64 = 1 | 1 << 2 | 1 << 7;
        const REGISTERS_AND_STACK: u64 = 1 << 12 | 1 << 13;
        let mut attributes = Attributes {
            kind: SOFTWARE_CPU_CLOCK.0,
            config: SOFTWARE_CPU_CLOCK.1,
            sample_period: PERIOD_NS.into(),
            sample_type: ADDRESS_TIME_AND_CORE,
            flags: USE_CLOCK,
            clock: libc::CLOCK_MONOTONIC,
            ..Attributes::default()
        };
        if has_stacks {
            attributes.sample_type |= REGISTERS_AND_STACK;
            (attributes.sample_regs_user, attributes.sample_stack_user) =
                (arch::SAMPLED_REGISTERS, STACK_BYTES);
        }
        let event = open(attributes, thread)?;
        let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let bytes = RING_BYTES[usize::from(has_stacks)].max(page_bytes);
        let rights = libc::PROT_READ | libc::PROT_WRITE;
        match unsafe {
            libc::mmap(null_mut(), page_bytes + bytes, rights, libc::MAP_SHARED, event.as_raw_fd(), 0)
        } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            memory => Ok(Self { memory: memory.cast(), page_bytes, bytes, has_stacks }),
        }
    }

    /// The kernel's position and ours, in `struct perf_event_mmap_page`.
    fn positions(&self) -> &[AtomicU64; 2] {
        unsafe { &*self.memory.add(1024).cast() }
    }

    fn word(&self, position: u64) -> u64 {
        let offset = position as usize & (self.bytes - 8);
        unsafe { self.memory.add(self.page_bytes + offset).cast::<u64>().read() }
    }

    pub fn drain(&self, mut take: impl FnMut(Record)) {
        const LOST: u32 = 2;
        const SAMPLE: u32 = 9;
        const REGISTERS_OF_64_BITS: u64 = 2;
        let [head, tail] = self.positions();
        let (end, mut at) = (head.load(Ordering::Acquire), tail.load(Ordering::Relaxed));
        while at < end {
            let field = |index: u64| self.word(at + 8 * index);
            match field(0) as u32 {
                LOST => take(Record::Lost(field(2))),
                SAMPLE => take(Record::Sample(Sample {
                    address: field(1),
                    time: field(2),
                    core: field(3) as u32,
                    ring: self,
                    registers: (self.has_stacks && field(4) == REGISTERS_OF_64_BITS).then_some(at + 8 * 5),
                })),
                _ => {}
            }
            at += (field(0) >> 48).max(8);
        }
        tail.store(end, Ordering::Release);
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        unsafe { libc::munmap(self.memory.cast(), self.page_bytes + self.bytes) };
    }
}

impl Sample<'_> {
    /// The registers, and what reads a word from the copy of the stack.
    pub fn stack(&self) -> Option<(framehop::UnwindRegsNative, impl FnMut(u64) -> Result<u64, ()>)> {
        let first = self.registers?;
        let registers = arch::unwinding_registers(self.address, |index| self.ring.word(first + 8 * index));
        let size = first + 8 * u64::from(arch::SAMPLED_REGISTERS.count_ones());
        let (copy, room, top) = (size + 8, self.ring.word(size), registers.sp());
        let copied = if room == 0 { 0 } else { self.ring.word(copy + room) };
        let read = move |address: u64| {
            let offset = address.checked_sub(top).filter(|&offset| offset < copied && offset % 8 == 0);
            offset.map(|offset| self.ring.word(copy + offset)).ok_or(())
        };
        Some((registers, read))
    }
}

/// Counts for the calling thread and all that it starts from now on.
pub struct HardwareCounter {
    descriptor: RawFd,
    id: u64,
}

impl HardwareCounter {
    /// Instructions, cycles and misses of the last cache.
    pub const EVENTS: [u64; 3] = [1, 0, 3];

    pub fn open(config: u64) -> Option<Self> {
        const TIMES_ENABLED_AND_RUNNING: u64 = 3;
        let attributes = Attributes {
            config,
            read_format: TIMES_ENABLED_AND_RUNNING,
            flags: INHERIT,
            ..Attributes::default()
        };
        let descriptor = open(attributes, 0).and_then(keep_open).ok()?;
        Some(Self { descriptor, id: Self::id_of(descriptor)? })
    }

    fn id_of(descriptor: RawFd) -> Option<u64> {
        const PERF_EVENT_IOC_ID: u32 = 0x8008_2407;
        let mut id = 0u64;
        (unsafe { libc::ioctl(descriptor, PERF_EVENT_IOC_ID as _, &mut id) } == 0).then_some(id)
    }

    /// Scaled up where the counter had to take turns. None if the program has closed the descriptor.
    pub fn read(&self) -> Option<u64> {
        Self::id_of(self.descriptor).filter(|&id| id == self.id)?;
        let mut words = [0u64; 3];
        let length = unsafe { libc::read(self.descriptor, words.as_mut_ptr().cast(), size_of_val(&words)) };
        OWN_READ.fetch_add(u64::try_from(length).ok()?, Ordering::Relaxed);
        let [count, enabled, running] = words.map(u128::from);
        (count * enabled).checked_div(running).map(|count| count as u64).or((enabled == 0).then_some(0))
    }
}
