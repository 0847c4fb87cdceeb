//! The slots in which the loader puts the addresses of a module's undefined symbols, and how to change them.

use std::ffi::{CStr, c_char};
use std::slice;

use libc::{Elf64_Rela, Elf64_Sym};

use super::Module;

pub struct Import<'a> {
    pub slot: *mut usize,
    symbol: &'a Elf64_Sym,
    names: usize,
}

#[derive(Clone, Copy)]
pub enum Table {
    /// Filled when the module is loaded.
    Addresses,
    /// Filled at each function's first call, unless the module is bound at once.
    Calls,
}

impl Import<'_> {
    pub fn name(&self) -> &CStr {
        unsafe { CStr::from_ptr((self.names + self.symbol.st_name as usize) as *const c_char) }
    }

    pub fn is_weak(&self) -> bool {
        const STB_WEAK: u8 = 2;
        self.symbol.st_info >> 4 == STB_WEAK
    }

    pub fn target(&self) -> usize {
        unsafe { self.slot.read_unaligned() }
    }
}

impl Module {
    pub fn imports(&self, table: Table) -> impl Iterator<Item = Import<'_>> {
        const DT_PLTRELSZ: usize = 2;
        const DT_STRTAB: usize = 5;
        const DT_SYMTAB: usize = 6;
        const DT_RELA: usize = 7;
        const DT_RELASZ: usize = 8;
        const DT_JMPREL: usize = 23;
        const DT_RELACOUNT: usize = 0x6fff_fff9;

        let entries = self.segments(libc::PT_DYNAMIC).next().map_or(&[][..], |(range, _)| unsafe {
            slice::from_raw_parts(range.start as *const [usize; 2], range.len() / 16)
        });
        let value = |tag| {
            entries
                .iter()
                .take_while(|entry| entry[0] != 0)
                .find(|entry| entry[0] == tag)
                .map(|entry| entry[1])
        };
        // glibc relocates these entries where it can write them; other loaders never do.
        let address = |tag| value(tag).map(|at| if self.contains(at) { at } else { self.base + at });
        let (relocations, without_symbol) = match table {
            Table::Addresses => (address(DT_RELA).zip(value(DT_RELASZ)), value(DT_RELACOUNT).unwrap_or(0)),
            Table::Calls => (address(DT_JMPREL).zip(value(DT_PLTRELSZ)), 0),
        };
        let relocations = relocations.map_or(&[][..], |(start, bytes)| unsafe {
            slice::from_raw_parts(start as *const Elf64_Rela, bytes / size_of::<Elf64_Rela>())
        });
        let tables = address(DT_STRTAB).zip(address(DT_SYMTAB));
        relocations.iter().skip(without_symbol).filter_map(move |relocation| {
            let (names, symbols) = tables?;
            let symbol = unsafe { &*(symbols as *const Elf64_Sym).add((relocation.r_info >> 32) as usize) };
            let slot = (self.base + relocation.r_offset as usize) as *mut usize;
            (symbol.st_shndx == 0).then_some(Import { slot, symbol, names })
        })
    }

    /// Writes a word of this module, even a read-only one.
    pub fn overwrite(&self, word: *mut usize, value: usize) {
        let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let page_of = |address: usize| address & !(page_size - 1);
        let page = page_of(word as usize);
        let Some((_, load)) =
            self.segments(libc::PT_LOAD).find(|(range, _)| range.contains(&(word as usize)))
        else {
            return;
        };
        let is_sealed = load.p_flags & libc::PF_W == 0
            || self
                .segments(libc::PT_GNU_RELRO)
                .any(|(range, _)| (page_of(range.start)..page_of(range.end)).contains(&page));
        let rights = libc::PROT_READ | if load.p_flags & libc::PF_X == 0 { 0 } else { libc::PROT_EXEC };
        let protect =
            |rights| !is_sealed || unsafe { libc::mprotect(page as *mut _, page_size, rights) } == 0;
        if protect(rights | libc::PROT_WRITE) {
            unsafe { word.write_unaligned(value) };
            protect(rights);
        }
    }
}
