//! Runs a function when a thread exits. Unlike a `thread_local!` destructor, it does not run in `exit`,
//! where the program's exit handlers may still call MPI.

use std::ffi::c_void;
use std::sync::OnceLock;

pub struct ThreadExit {
    function: unsafe extern "C" fn(*mut c_void),
    key: OnceLock<Option<libc::pthread_key_t>>,
}

impl ThreadExit {
    pub const fn new(function: unsafe extern "C" fn(*mut c_void)) -> Self {
        Self { function, key: OnceLock::new() }
    }

    /// For the calling thread. It does nothing if the program has used up the keys.
    pub fn call_with<T>(&self, argument: *const T) {
        let create = || {
            let mut key = 0;
            (unsafe { libc::pthread_key_create(&mut key, Some(self.function)) } == 0).then_some(key)
        };
        if let Some(key) = *self.key.get_or_init(create) {
            unsafe { libc::pthread_setspecific(key, argument.cast()) };
        }
    }
}
