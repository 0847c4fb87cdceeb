//! Puts the embedded preload library where the loader can find it.

use std::env;
use std::fs::{self, DirBuilder};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use ptrace_analyzer::files::user;
use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::process::geteuid;

pub const FILE: &str = "libptrace_preload.so";
const BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libptrace_preload.so"));
const IN_TRACE: &str = ".tracer";

/// The user's cache comes first and then the trace, since a cluster's nodes share those.
pub fn install(trace: &Path) -> anyhow::Result<PathBuf> {
    let shared = user::cache().into_iter().chain([trace.join(IN_TRACE)]);
    let own = format!("ptrace-run-{}", geteuid().as_raw());
    let places = shared.chain([env::temp_dir(), "/tmp".into()].map(|temporary| temporary.join(&own)));
    places.filter(|place| is_plain(place)).find_map(|place| install_in(&place).ok()).ok_or_else(|| {
        anyhow!(
            "there is no place for the tracer's library. Set XDG_CACHE_HOME to a folder that you can write and \
             run programs from, with no space or colon in its path"
        )
    })
}

pub fn remove_from_trace(trace: &Path) {
    let _ = fs::remove_dir_all(trace.join(IN_TRACE));
}

/// The loader splits `LD_PRELOAD` at spaces and colons, and launchers pass it through shells.
pub fn is_plain(path: &Path) -> bool {
    let is_harmless =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-+@~".contains(byte) || !byte.is_ascii();
    path.is_absolute() && path.as_os_str().as_bytes().iter().all(is_harmless)
}

fn install_in(place: &Path) -> io::Result<PathBuf> {
    DirBuilder::new().recursive(true).mode(0o700).create(place)?;
    // Whoever can write here runs code in the user's programs.
    let (metadata, flags) = (fs::metadata(place)?, statvfs(place)?.f_flag);
    let is_private = metadata.uid() == geteuid().as_raw() && metadata.mode() & 0o022 == 0;
    if !is_private || flags.contains(StatVfsMountFlags::NOEXEC) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let mut hasher = DefaultHasher::new();
    BYTES.hash(&mut hasher);
    let folder = place.join(format!("{:016x}", hasher.finish()));
    let library = folder.join(FILE);
    if !fs::metadata(&library).is_ok_and(|metadata| metadata.len() == BYTES.len() as u64) {
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(BYTES)?;
        // Replacing a copy that another node has just mapped would pull it from under that rank.
        let placed = if library.exists() { file.persist(&library) } else { file.persist_noclobber(&library) };
        if !library.exists() {
            placed?;
        }
    }
    Ok(library)
}
