//! Keeps programs that probe for optional MPI functions from finding ours.
//!
//! mpi4py's wheels test weak symbols such as `MPI_Irecv_c`. The loader binds those to this library even
//! where the real MPI has none, so such slots are set back to null.

use std::ffi::{CStr, c_char};
use std::slice;

use libc::{Elf64_Rela, Elf64_Sym};

use super::{Module, find};

pub fn hide_absent_functions() {
    let modules = Module::all();
    let Some(ours) = modules.iter().find(|module| module.contains(find as *const () as usize)) else {
        return;
    };
    for module in modules.iter().filter(|module| module.base != ours.base) {
        for (slot, name) in weak_imports(module) {
            let is_our_own = name.to_bytes().starts_with(b"ptrace_run_");
            if ours.contains(unsafe { slot.read_unaligned() }) && !is_our_own && find(name).is_none() {
                clear(module, slot);
            }
        }
    }
}

/// The slots in which the loader put the address of a weak, undefined symbol.
fn weak_imports(module: &Module) -> Vec<(*mut usize, &CStr)> {
    const DT_STRTAB: usize = 5;
    const DT_SYMTAB: usize = 6;
    const DT_RELA: usize = 7;
    const DT_RELASZ: usize = 8;
    const DT_RELACOUNT: usize = 0x6fff_fff9;
    const STB_WEAK: u8 = 2;

    let Some((range, _)) = module.segments(libc::PT_DYNAMIC).next() else { return Vec::new() };
    let entries = unsafe { slice::from_raw_parts(range.start as *const [usize; 2], range.len() / 16) };
    let value = |tag| {
        entries.iter().take_while(|entry| entry[0] != 0).find(|entry| entry[0] == tag).map(|entry| entry[1])
    };
    // glibc relocates these entries where it can write them; other loaders never do.
    let table = |tag| value(tag).map(|at| if module.contains(at) { at } else { module.base + at });
    let (Some(names), Some(symbols), Some(relocations), Some(bytes)) =
        (table(DT_STRTAB), table(DT_SYMTAB), table(DT_RELA), value(DT_RELASZ))
    else {
        return Vec::new();
    };
    let relocations =
        unsafe { slice::from_raw_parts(relocations as *const Elf64_Rela, bytes / size_of::<Elf64_Rela>()) };
    let without_symbol = value(DT_RELACOUNT).unwrap_or(0);
    let import = |relocation: &Elf64_Rela| {
        let symbol = unsafe { &*(symbols as *const Elf64_Sym).add((relocation.r_info >> 32) as usize) };
        (symbol.st_info >> 4 == STB_WEAK && symbol.st_shndx == 0).then(|| {
            let name = unsafe { CStr::from_ptr((names + symbol.st_name as usize) as *const c_char) };
            ((module.base + relocation.r_offset as usize) as *mut usize, name)
        })
    };
    relocations.iter().skip(without_symbol).filter_map(import).collect()
}

fn clear(module: &Module, slot: *mut usize) {
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let page_of = |address: usize| address & !(page_size - 1);
    let page = page_of(slot as usize);
    let is_writable = module
        .segments(libc::PT_LOAD)
        .any(|(range, load)| range.contains(&(slot as usize)) && load.p_flags & libc::PF_W != 0);
    let is_sealed = module
        .segments(libc::PT_GNU_RELRO)
        .any(|(range, _)| (page_of(range.start)..page_of(range.end)).contains(&page));
    let protect = |rights| !is_sealed || unsafe { libc::mprotect(page as *mut _, page_size, rights) } == 0;
    if is_writable && protect(libc::PROT_READ | libc::PROT_WRITE) {
        unsafe { slot.write_unaligned(0) };
        protect(libc::PROT_READ);
    }
}
