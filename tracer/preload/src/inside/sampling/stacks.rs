//! Follows a sampled stack by the modules' unwind tables, so that programs need no frame pointers.

use std::ops::Range;
use std::slice;

use framehop::{CacheNative, ExplicitModuleSectionInfo, MayAllocateDuringUnwind, Unwinder, UnwinderNative};
use ptrace_format::inside::{Code, Inside, Sample as Stored};
use rustc_hash::FxHashMap;

use super::event::Sample;
use crate::inside::{code, note};
use crate::loader::{Module, find_loaded};
use crate::process::guarded;

/// About 3 MB. Stacks that need more are cut.
const MOST_CALLERS: usize = 50_000;
const DEEPEST: usize = 128;

#[derive(Default)]
pub struct Stacks {
    unwinder: UnwinderNative<&'static [u8], MayAllocateDuringUnwind>,
    cache: CacheNative<MayAllocateDuringUnwind>,
    /// Each with its number, once a sample has needed one.
    modules: Vec<(Module, Option<u32>)>,
    /// The loader's counts of modules loaded and unloaded, when `modules` was listed.
    generation: (u64, u64),
    callers: FxHashMap<(u32, Code), u32>,
    addresses: Vec<u64>,
}

/// Held while this thread holds the loader's lock, which a forked child could never take again.
static mut NO_FORK: libc::pthread_mutex_t = libc::PTHREAD_MUTEX_INITIALIZER;

extern "C" fn forbid_forks() {
    unsafe { libc::pthread_mutex_lock(&raw mut NO_FORK) };
}

extern "C" fn allow_forks() {
    unsafe { libc::pthread_mutex_unlock(&raw mut NO_FORK) };
}

pub fn guard_against_forks() {
    unsafe { libc::pthread_atfork(Some(forbid_forks), Some(allow_forks), Some(allow_forks)) };
}

impl Stacks {
    /// Runs `work` while no module can be unloaded, as the tables are read where they are mapped.
    pub fn with_modules_held(&mut self, work: impl FnOnce(&mut Self)) {
        let mut work = Some(work);
        forbid_forks();
        find_loaded(|info| {
            let generation = (info.dlpi_adds, info.dlpi_subs);
            Some(guarded(|| {
                if std::mem::replace(&mut self.generation, generation) != generation {
                    self.unwinder = Default::default();
                    self.modules = Module::all().into_iter().map(|module| (module, None)).collect();
                }
                work.take().map(|work| work(self))
            }))
        });
        allow_forks();
    }

    /// The sample's caller, and the instruction that it interrupted.
    pub fn place(&mut self, sample: &Sample) -> (u32, Code) {
        let code = self.code_at(sample.address);
        let mut caller = self.unwind(sample);
        for depth in (0..self.addresses.len()).rev() {
            let code = self.code_at(self.addresses[depth]);
            caller = match self.callers.get(&(caller, code)) {
                Some(&known) => known,
                None if self.callers.len() == MOST_CALLERS => Stored::CUT,
                None => {
                    let number = Stored::FIRST_CALLER + self.callers.len() as u32;
                    note(Inside::Caller { caller, code });
                    self.callers.insert((caller, code), number);
                    number
                }
            };
        }
        (caller, code)
    }

    /// Fills `addresses` with the calls that led to the sample, and says what lies beyond them.
    fn unwind(&mut self, sample: &Sample) -> u32 {
        self.addresses.clear();
        let Some((mut registers, mut read)) = sample.stack() else { return Stored::CUT };
        let mut frame = framehop::FrameAddress::from_instruction_pointer(sample.address);
        while self.addresses.len() < DEEPEST {
            match self.unwinder.unwind_frame(frame, &mut registers, &mut self.cache, &mut read) {
                Ok(None) => return Stored::OUTERMOST,
                Ok(Some(address)) if self.code_at(address).module != 0 => {
                    self.addresses.push(address - 1);
                    frame = framehop::FrameAddress::from_return_address(address).unwrap_or(frame);
                }
                _ => break,
            }
        }
        Stored::CUT
    }

    /// Also hands the module's tables to the unwinder, the first time.
    fn code_at(&mut self, address: u64) -> Code {
        let Some(place) = self.modules.iter().position(|(module, _)| module.contains(address as usize))
        else {
            return Code::default();
        };
        // The few modules that a program runs in gather at the front.
        self.modules[..=place].rotate_right(1);
        let (module, number) = &mut self.modules[0];
        let number = *number.get_or_insert_with(|| {
            if let Some(tables) = unwind_tables(module) {
                self.unwinder.add_module(tables);
            }
            code::module_number(module.describe())
        });
        Code { module: number, address: address - module.base as u64 }
    }
}

fn unwind_tables(module: &Module) -> Option<framehop::Module<&'static [u8]>> {
    /// Version 1, and a 32-bit offset to `.eh_frame`, as every linker writes it.
    const USUAL_HEADER: [u8; 2] = [1, 0x1b];
    let bytes =
        |range: &Range<usize>| unsafe { slice::from_raw_parts(range.start as *const u8, range.len()) };
    let in_file = |range: &Range<usize>| (range.start - module.base) as u64..(range.end - module.base) as u64;

    let (header, _) = module.segments(libc::PT_GNU_EH_FRAME).next()?;
    let offset = i32::from_ne_bytes(*bytes(&header).strip_prefix(&USUAL_HEADER)?.get(2..)?.first_chunk()?);
    let start = (header.start + 4).checked_add_signed(offset as isize)?;
    let frames = start..module.segments(libc::PT_LOAD).find(|(range, _)| range.contains(&start))?.0.end;
    let sections = ExplicitModuleSectionInfo {
        eh_frame_hdr_svma: Some(in_file(&header)),
        eh_frame_hdr: Some(bytes(&header)),
        eh_frame_svma: Some(in_file(&frames)),
        eh_frame: Some(bytes(&frames)),
        ..Default::default()
    };
    let whole = module.extent().start as u64..module.extent().end as u64;
    Some(framehop::Module::new(String::new(), whole, module.base as u64, sections))
}
