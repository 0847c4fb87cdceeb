//! Keeps programs that probe for optional functions from finding ours.
//!
//! mpi4py's wheels test weak symbols such as `MPI_Irecv_c`. The loader binds those to this library even
//! where the real MPI has none, so such slots are set back to null.

use std::mem::zeroed;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use libc::Elf64_Sym;

use super::imports::Table;
use super::{Module, find, find_loaded};

/// Looks at the modules that were loaded since the last time.
pub fn hide_absent_functions() {
    static LOADS_SEEN: AtomicU64 = AtomicU64::new(0);
    let Some(ours) = Module::ours() else { return };
    let (mut modules, mut loads) = (Vec::new(), 0);
    find_loaded::<()>(|info| {
        loads = info.dlpi_adds;
        modules.push(Module::of(info));
        None
    });
    // New modules come last, and there are no more of them than there were loads.
    let new = loads.saturating_sub(LOADS_SEEN.swap(loads, Relaxed)) as usize;
    for module in modules.iter().rev().take(new).filter(|module| module.base != ours.base) {
        for import in module.imports(Table::Addresses).filter(|import| import.is_weak()) {
            let is_our_own = || import.name().to_bytes().starts_with(b"ptrace_run_");
            if ours.contains(import.target()) && !is_our_own() && find(import.name()).is_none() {
                module.overwrite(import.slot, 0);
            }
        }
    }
}

/// One of this library's exports, which can be hidden from `dlsym` and from libraries loaded later:
/// the loader passes over a symbol whose value is zero.
pub struct Hideable {
    /// Where the symbol table holds the value.
    place: usize,
    value: usize,
}

impl Hideable {
    pub fn at(function: *const ()) -> Option<Self> {
        const RTLD_DL_SYMENT: i32 = 1;
        let mut symbol = null_mut();
        unsafe {
            libc::dladdr1(function.cast(), &mut zeroed(), &mut symbol, RTLD_DL_SYMENT);
            let value = &symbol.cast::<Elf64_Sym>().as_ref()?.st_value;
            Some(Self { place: std::ptr::from_ref(value) as usize, value: *value as usize })
        }
    }

    pub fn set_visible(exports: &[Self], is_visible: bool) {
        let Some(ours) = Module::ours() else { return };
        for export in exports {
            ours.overwrite(export.place as *mut usize, if is_visible { export.value } else { 0 });
        }
    }
}
