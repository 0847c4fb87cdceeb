//! The real functions behind the hooks, for each module that calls them.
//!
//! Python's packages each bring their own copy of libgomp, and a region must run on its own module's.
//! All of a module's functions are looked up on its first call: its other threads then need not take
//! the loader's lock, which a constructor that runs a parallel region is holding.

use std::ffi::{CStr, c_void};
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::HOOKS;
use crate::loader::{self, Module, Symbol};
use crate::process::unnoticed;

/// An entry of a list that only grows, so that it can be read without a lock, even after a fork.
pub struct Binding {
    module: Range<usize>,
    functions: Vec<Symbol>,
    pub has_ompt: bool,
    next: *mut Binding,
}

static FIRST: AtomicPtr<Binding> = AtomicPtr::new(null_mut());

pub fn of(caller: usize) -> &'static Binding {
    let mut next = FIRST.load(Ordering::Acquire);
    while let Some(binding) = unsafe { next.as_ref() } {
        if binding.module.contains(&caller) {
            return binding;
        }
        next = binding.next;
    }
    unnoticed(|| bind(caller))
}

#[cold]
fn bind(caller: usize) -> &'static Binding {
    let module = Module::containing(caller);
    let find = |name: &CStr| loader::find_from(module.as_ref(), name);
    let symbol = |&(name, _): &(&'static CStr, _)| match find(name) {
        Some(address) => Symbol::resolved(keep_loaded(address)),
        None => Symbol::new(name),
    };
    let base = |name| Some(Module::containing(find(name)? as usize)?.base);
    let binding = Box::into_raw(Box::new(Binding {
        module: module.as_ref().map_or(caller..caller + 1, Module::extent),
        functions: HOOKS.iter().map(symbol).collect(),
        has_ompt: base(c"__kmpc_fork_call").is_some_and(|llvm| base(c"GOMP_parallel") == Some(llvm)),
        next: null_mut(),
    }));
    let _ = FIRST.fetch_update(Ordering::AcqRel, Ordering::Acquire, |first| {
        unsafe { (*binding).next = first };
        Some(binding)
    });
    unsafe { &*binding }
}

/// The address is kept for good, so its library must be too.
fn keep_loaded(address: *mut c_void) -> *const c_void {
    let mut info: libc::Dl_info = unsafe { std::mem::zeroed() };
    if unsafe { libc::dladdr(address, &mut info) } != 0
        && unsafe { libc::dlopen(info.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.is_null()
    {
        unsafe { libc::dlerror() };
    }
    address
}

impl Binding {
    pub fn real(&self, hook: usize) -> *const c_void {
        self.functions[hook].address()
    }
}
