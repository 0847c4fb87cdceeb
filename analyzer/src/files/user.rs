//! Our part of the user's XDG folders.

use std::path::PathBuf;

const NAME: &str = "ptrace-run";

pub fn cache() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join(NAME))
}

pub fn state() -> Option<PathBuf> {
    Some(dirs::state_dir()?.join(NAME))
}
