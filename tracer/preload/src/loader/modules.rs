//! The executable and the libraries that are loaded.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::Range;
use std::{fs, slice};

use libc::{Elf64_Phdr, dl_phdr_info};
use ptrace_format::inside::Origin;
use ptrace_format::notes;

pub struct Module {
    /// Empty for the executable.
    pub name: CString,
    /// What the loader added to the addresses in the file.
    pub base: usize,
    segments: Vec<Elf64_Phdr>,
}

/// Shows each module to `visit` in the order of loading, until that gives a value. No module is loaded or
/// unloaded meanwhile.
pub fn find_loaded<T>(mut visit: impl FnMut(&dl_phdr_info) -> Option<T>) -> Option<T> {
    type Step<'a> = &'a mut dyn FnMut(&dl_phdr_info) -> bool;
    unsafe extern "C" fn call(info: *mut dl_phdr_info, _: usize, step: *mut c_void) -> c_int {
        unsafe { (*step.cast::<Step>())(&*info).into() }
    }
    let mut found = None;
    let mut step: Step = &mut |info| {
        found = visit(info);
        found.is_some()
    };
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut step).cast()) };
    found
}

fn segments_in(info: &dl_phdr_info) -> &[Elf64_Phdr] {
    unsafe { slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) }
}

impl Module {
    pub fn of(info: &dl_phdr_info) -> Self {
        let name = unsafe { CStr::from_ptr(info.dlpi_name) }.to_owned();
        Self { name, base: info.dlpi_addr as usize, segments: segments_in(info).to_vec() }
    }

    pub fn all() -> Vec<Self> {
        let mut modules = Vec::new();
        find_loaded::<()>(|info| {
            modules.push(Self::of(info));
            None
        });
        modules
    }

    pub fn containing(address: usize) -> Option<Self> {
        find_loaded(|info| {
            let in_file = (address as u64).wrapping_sub(info.dlpi_addr);
            let holds = |segment: &Elf64_Phdr| {
                segment.p_type == libc::PT_LOAD && in_file.wrapping_sub(segment.p_vaddr) < segment.p_memsz
            };
            segments_in(info).iter().any(holds).then(|| Self::of(info))
        })
    }

    pub fn ours() -> Option<Self> {
        Self::containing(Self::ours as *const () as usize)
    }

    pub fn contains(&self, address: usize) -> bool {
        self.segments(libc::PT_LOAD).any(|(range, _)| range.contains(&address))
    }

    /// From its first byte in memory to its last.
    pub fn extent(&self) -> Range<usize> {
        let loaded = self.segments(libc::PT_LOAD).map(|(range, _)| range);
        loaded.reduce(|first, last| first.start..last.end).unwrap_or_default()
    }

    pub fn origin(&self) -> Origin {
        Origin::of(&self.name.to_string_lossy())
    }

    /// Each segment of one kind, with where it lies in memory.
    pub fn segments(&self, kind: u32) -> impl Iterator<Item = (Range<usize>, &Elf64_Phdr)> {
        self.segments.iter().filter(move |segment| segment.p_type == kind).map(|segment| {
            let start = self.base.wrapping_add(segment.p_vaddr as usize);
            (start..start + segment.p_memsz as usize, segment)
        })
    }

    pub fn describe(&self) -> notes::Module {
        let name = self.name.to_string_lossy().into_owned();
        // /proc/self has no executable once the first thread has left.
        let path =
            if name.is_empty() { fs::read_link("/proc/thread-self/exe") } else { fs::canonicalize(&name) };
        notes::Module {
            path: path.map_or(name, |path| path.to_string_lossy().into_owned()),
            build_id: notes::Module::build_id_text(self.build_id()),
        }
    }

    pub fn build_id(&self) -> Option<&[u8]> {
        const NT_GNU_BUILD_ID: usize = 3;
        self.segments(libc::PT_NOTE).find_map(|(range, segment)| {
            let align = (segment.p_align as usize).max(4);
            let mut notes = unsafe { slice::from_raw_parts(range.start as *const u8, range.len()) };
            loop {
                let word =
                    |at: usize| Some(u32::from_ne_bytes(*notes.get(4 * at..)?.first_chunk()?) as usize);
                let (name_length, length, kind) = (word(0)?, word(1)?, word(2)?);
                let start = (12 + name_length).next_multiple_of(align);
                if kind == NT_GNU_BUILD_ID && notes.get(12..12 + name_length)? == b"GNU\0" {
                    return notes.get(start..start + length);
                }
                notes = notes.get((start + length).next_multiple_of(align)..)?;
            }
        })
    }
}
