//! AArch64, AAPCS64.

use std::arch::{asm, naked_asm};
use std::cell::Cell;

/// Exports `$name`. Naked functions are exported from a cdylib, which `global_asm!` symbols are not.
macro_rules! stub {
    ($name:ident, $index:literal) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!("mov w9, {}", "b {}", const $index, sym crate::arch::trampoline::<crate::arch::Mpi>)
        }
    };
}
pub(crate) use stub;

/// The two instructions of a hook's stub, given its index and its trampoline.
#[cfg(hooks)]
macro_rules! hook_jump {
    () => {
        "mov w9, {}; b {}"
    };
}
#[cfg(hooks)]
pub(crate) use hook_jump;

/// Stores the frame record and the eight register arguments below the stack arguments.
#[unsafe(naked)]
pub unsafe extern "C" fn trampoline<T: super::Target>() {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, -80]!",
        ".cfi_def_cfa_offset 80",
        ".cfi_offset x29, -80",
        ".cfi_offset x30, -72",
        "mov x29, sp",
        "stp x0, x1, [sp, 16]",
        "stp x2, x3, [sp, 32]",
        "stp x4, x5, [sp, 48]",
        "stp x6, x7, [sp, 64]",
        "mov x0, sp",
        "mov w1, w9",
        "bl {}",
        "ldp x29, x30, [sp], 80",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
        sym T::dispatch,
    )
}

pub const RETURN_ADDRESS_WORD: usize = 1;

pub const fn argument_word(position: usize) -> usize {
    position + 2
}

/// The registers that come with a sample, as `perf_event_open` numbers them: x29, lr and sp.
pub const SAMPLED_REGISTERS: u64 = 0b111 << 29;

pub fn unwinding_registers(_: u64, sampled: impl Fn(u64) -> u64) -> framehop::UnwindRegsNative {
    framehop::UnwindRegsNative::new(sampled(1), sampled(2), sampled(0))
}

/// The kernel's name for the clock that [`counter`] reads.
pub const CLOCK_SOURCE: &str = "arch_sys_counter";

#[inline(always)]
pub fn counter() -> u64 {
    let ticks;
    unsafe { asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack, nomem, preserves_flags)) };
    ticks
}

thread_local!(static THREAD_WORD: Cell<usize> = const { Cell::new(0) });

#[inline(always)]
pub fn thread_word() -> usize {
    THREAD_WORD.get()
}

pub fn set_thread_word(word: usize) {
    THREAD_WORD.set(word);
}
