//! Where a trace's index is kept, and whether the one found there still belongs to it.
//!
//! An index is written under a temporary name and renamed, so a reader sees a whole one or none, and
//! of two analyses at once the later simply wins.

use std::fs::{self, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ptrace_format::folder::{CUT_SHORT_FILE, LAUNCH_FILE, NAMES_FILE};
use tempfile::NamedTempFile;

const EXTENSION: &str = "ptrace-index";
const UNFINISHED_PREFIX: &str = ".unfinished-index-";
/// An unfinished index that has not grown for this long was left by an interrupted analysis.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

/// A hash of the analyzer's sources. The index holds results, so any change to them outdates it.
const ANALYZER_VERSION: &str = env!("ANALYZER_VERSION");

/// Changes whenever the trace or the analyzer does.
pub fn fingerprint(trace: &Path) -> io::Result<u64> {
    let companions = crate::read::companions(trace).into_iter().filter(|path| path.exists());
    companions.fold(stamps(trace), |sum, path| Ok(sum?.wrapping_add(stamps(&path)?)))
}

fn stamps(trace: &Path) -> io::Result<u64> {
    let stamp = |name: &Path, metadata: fs::Metadata| -> io::Result<u64> {
        Ok(hash((ANALYZER_VERSION, name.file_name(), metadata.len(), metadata.modified()?)))
    };
    if !trace.is_dir() {
        return stamp(trace, trace.metadata()?);
    }
    // A sum, as folders list their files in any order.
    fs::read_dir(trace)?.try_fold(0_u64, |sum, entry| {
        let path = entry?.path();
        Ok(if is_recorded(&path) { sum.wrapping_add(stamp(&path, path.metadata()?)?) } else { sum })
    })
}

/// Users keep reports and exports in a trace's folder too, which must not outdate its index.
fn is_recorded(file: &Path) -> bool {
    let name = file.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_otf2s = name.ends_with(".evt") || name.ends_with(".def");
    is_otf2s || name.starts_with("rank-") || [LAUNCH_FILE, NAMES_FILE, CUT_SHORT_FILE].contains(&name)
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The user's cache, as the XDG base directory specification has it.
pub fn user_cache() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("ptrace-run").join("indexes"))
}

/// Where the index may be, in order of preference: beside the trace, then in `cache`.
pub fn places(trace: &Path, cache: Option<&Path>) -> Vec<PathBuf> {
    let Ok(trace) = trace.canonicalize() else { return Vec::new() };
    let beside = if trace.is_dir() { trace.join("analysis") } else { trace.clone() };
    let cached = cache.map(|cache| cache.join(format!("{:016x}", hash(&trace))));
    // Root may write anywhere, but a folder that is marked read-only is meant to stay as it is.
    let is_protected = beside
        .parent()
        .and_then(|folder| folder.metadata().ok())
        .is_some_and(|folder| folder.permissions().readonly());
    (!is_protected)
        .then_some(beside)
        .into_iter()
        .chain(cached)
        .map(|stem| stem.with_added_extension(EXTENSION))
        .collect()
}

/// A new file that can later be renamed to `place`.
pub fn begin(place: &Path) -> io::Result<NamedTempFile> {
    let folder = place.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    remove_abandoned(folder);
    // As readable as the umask allows, like the trace itself: colleagues share the analysis.
    tempfile::Builder::new()
        .prefix(UNFINISHED_PREFIX)
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)
}

/// Should its writer be alive after all, that one keeps its open file and only fails to cache it.
fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if entry.file_name().as_encoded_bytes().starts_with(UNFINISHED_PREFIX.as_bytes())
            && age().is_some_and(|age| age > ABANDONED_AFTER)
        {
            fs::remove_file(entry.path()).ok();
        }
    }
}
