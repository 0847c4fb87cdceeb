//! x86-64, System V.

use std::arch::{asm, global_asm, naked_asm};

/// Exports `$name`. Naked functions are exported from a cdylib, which `global_asm!` symbols are not.
macro_rules! stub {
    ($name:ident, $index:literal) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!("mov r11d, {}", "jmp {}", const $index, sym crate::arch::trampoline::<crate::arch::Mpi>)
        }
    };
}
pub(crate) use stub;

/// The two instructions of a hook's stub, given its index and its trampoline.
#[cfg(hooks)]
macro_rules! hook_jump {
    () => {
        "mov r11d, {}; jmp {}"
    };
}
#[cfg(hooks)]
pub(crate) use hook_jump;

/// Pushes the six register arguments below the return address and the stack arguments.
#[unsafe(naked)]
pub unsafe extern "C" fn trampoline<T: super::Target>() {
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, 56",
        ".cfi_adjust_cfa_offset 56",
        "mov [rsp + 8], rdi",
        "mov [rsp + 16], rsi",
        "mov [rsp + 24], rdx",
        "mov [rsp + 32], rcx",
        "mov [rsp + 40], r8",
        "mov [rsp + 48], r9",
        "lea rdi, [rsp + 8]",
        "mov esi, r11d",
        "call {}",
        "add rsp, 56",
        ".cfi_adjust_cfa_offset -56",
        "ret",
        ".cfi_endproc",
        sym T::dispatch,
    )
}

pub const RETURN_ADDRESS_WORD: usize = 6;

pub const fn argument_word(position: usize) -> usize {
    if position < 6 { position } else { position + 1 }
}

/// The registers that come with a sample, as `perf_event_open` numbers them: rbp and rsp.
pub const SAMPLED_REGISTERS: u64 = 1 << 6 | 1 << 7;

pub fn unwinding_registers(address: u64, sampled: impl Fn(u64) -> u64) -> framehop::UnwindRegsNative {
    framehop::UnwindRegsNative::new(address, sampled(1), sampled(0))
}

/// The kernel's name for the clock that [`counter`] reads.
pub const CLOCK_SOURCE: &str = "tsc";

/// Steps of about 3 ns are finer than a reading's own cost, and keep most intervals in one byte.
#[inline(always)]
pub fn counter() -> u64 {
    unsafe { std::arch::x86_64::_rdtsc() >> 3 }
}

// A preloaded library may use the initial-exec model, which spares the call that `thread_local!` makes.
global_asm!(
    ".pushsection .tbss,\"awT\",@nobits",
    ".balign 8",
    ".globl ptrace_run_thread",
    ".hidden ptrace_run_thread",
    ".type ptrace_run_thread,@tls_object",
    "ptrace_run_thread: .zero 8",
    ".popsection",
);

#[inline(always)]
pub fn thread_word() -> usize {
    let word;
    unsafe {
        asm!(
            "mov {0}, [rip + ptrace_run_thread@gottpoff]",
            "mov {0}, fs:[{0}]",
            out(reg) word,
            options(nostack, readonly, preserves_flags),
        );
    }
    word
}

pub fn set_thread_word(word: usize) {
    unsafe {
        asm!(
            "mov {0}, [rip + ptrace_run_thread@gottpoff]",
            "mov fs:[{0}], {1}",
            out(reg) _,
            in(reg) word,
            options(nostack, preserves_flags),
        );
    }
}
