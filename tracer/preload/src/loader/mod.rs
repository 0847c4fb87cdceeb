//! What the dynamic loader knows: the real functions behind ours, and the module that holds an address.

mod call;
mod imports;
mod modules;
mod redirect;
mod weak;

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

pub use call::Word;
pub use modules::{Module, find_loaded};
pub use redirect::redirect_imports;
pub use weak::{Hideable, hide_absent_functions};

/// A name that ends in a NUL, at compile time.
pub const fn c_name(name: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => unreachable!(),
    }
}

/// A function of the real library, looked up on first use.
pub struct Symbol {
    name: &'static CStr,
    address: AtomicPtr<c_void>,
}

impl Symbol {
    pub const fn new(name: &'static CStr) -> Self {
        Self { name, address: AtomicPtr::new(null_mut()) }
    }

    pub fn resolved(address: *const c_void) -> Self {
        Self { name: c"", address: AtomicPtr::new(address.cast_mut()) }
    }

    #[inline(always)]
    pub fn address(&self) -> *const c_void {
        let address = self.address.load(Relaxed);
        if address.is_null() { self.resolve() } else { address }
    }

    #[cold]
    pub fn exists(&self) -> bool {
        let found = Some(self.address.load(Relaxed)).filter(|address| !address.is_null());
        let found = found.or_else(|| crate::process::unnoticed(|| find(self.name)));
        found.inspect(|&address| self.address.store(address, Relaxed)).is_some()
    }

    /// A program that looks our symbols up by name may call one that its MPI lacks, or have no MPI.
    #[cold]
    fn resolve(&self) -> *const c_void {
        extern "C" fn unsupported() -> usize {
            const MPI_ERR_OTHER_OR_INTERN: usize = 16;
            MPI_ERR_OTHER_OR_INTERN
        }
        extern "C" fn answer_no(flag: *mut i32) -> usize {
            unsafe { *flag = 0 };
            0
        }
        if self.exists() {
            self.address.load(Relaxed)
        } else if [c"MPI_Initialized", c"PMPI_Initialized", c"MPI_Finalized", c"PMPI_Finalized"]
            .contains(&self.name)
        {
            answer_no as *const c_void
        } else {
            unsupported as *const c_void
        }
    }

    pub fn find(&self) -> Option<*const c_void> {
        self.exists().then(|| self.address.load(Relaxed).cast_const())
    }

    /// For a library that may have been unloaded.
    pub fn forget(&self) {
        self.address.store(null_mut(), Relaxed);
    }
}

/// The definition of `name` that the program would have reached without this library.
pub fn find(name: &CStr) -> Option<*mut c_void> {
    look_up(libc::RTLD_NEXT, name).or_else(|| {
        // Python loads MPI privately, where RTLD_NEXT does not look. A real MPI has symbols that no
        // other tool wraps; a stand-in for serial runs may not.
        let ours = Module::ours()?;
        let libraries: Vec<_> = Module::all().into_iter().filter(|module| module.base != ours.base).collect();
        let search = |needs_real_mpi: bool| {
            libraries.iter().filter(|module| !module.name.is_empty()).find_map(|module| {
                look_up_in(module, name)
                    .filter(|_| !needs_real_mpi || look_up_in(module, c"PMPI_Get_version").is_some())
            })
        };
        search(true).or_else(|| search(false))
    })
}

/// The definition of `name` that a call from `module` would have reached: one that all can see, or one
/// in the libraries that the module was linked with.
pub fn find_from(module: Option<&Module>, name: &CStr) -> Option<*mut c_void> {
    look_up(libc::RTLD_NEXT, name)
        .or_else(|| look_up_in(module.filter(|module| !module.name.is_empty())?, name))
}

fn look_up_in(module: &Module, name: &CStr) -> Option<*mut c_void> {
    let handle = unsafe { libc::dlopen(module.name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    if handle.is_null() {
        unsafe { libc::dlerror() };
        return None;
    }
    let found = look_up(handle, name);
    unsafe { libc::dlclose(handle) };
    found
}

/// A variable of the MPI library. The executable's copy of it comes first, as that is the one in use.
pub fn find_data(name: &CStr) -> Option<usize> {
    look_up(libc::RTLD_DEFAULT, name).or_else(|| find(name)).map(|address| address as usize)
}

fn look_up(handle: *mut c_void, name: &CStr) -> Option<*mut c_void> {
    let address = unsafe { libc::dlsym(handle, name.as_ptr()) };
    if address.is_null() {
        // Leave no error for the program's next dlerror.
        unsafe { libc::dlerror() };
    }
    (!address.is_null()).then_some(address)
}
