//! Where a trace's index is kept, and whether the one found there still belongs to it.
//!
//! An index is written without a name and gets one when it is whole. So a reader sees a whole one or
//! none, a killed analysis leaves nothing behind, and of two analyses at once the later simply wins.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ptrace_format::folder::{CUT_SHORT_FILE, LAUNCH_FILE, NAMES_FILE};
use rustix::fs::{AtFlags, CWD, OFlags, linkat};

const EXTENSION: &str = "ptrace-index";
const UNFINISHED_PREFIX: &str = ".unfinished-index-";
/// An unfinished index that has not grown for this long was left by an analysis that was killed in [`publish`].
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

/// A file without a name, for [`publish`] to put at `place`.
pub fn begin(place: &Path) -> io::Result<File> {
    let folder = place.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    remove_abandoned(folder);
    // As readable as the umask allows, like the trace itself: colleagues share the analysis.
    let linkable =
        File::options().read(true).write(true).custom_flags(OFlags::TMPFILE.bits() as i32).open(folder);
    linkable.or_else(|_| tempfile::tempfile_in(folder))
}

pub fn publish(mut file: &File, place: &Path) -> io::Result<()> {
    let folder = place.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let own_name = format!("/proc/self/fd/{}", file.as_raw_fd());
    let name = |name: &Path| {
        // NFS and Lustre have no files that can be linked later.
        linkat(CWD, &own_name, CWD, name, AtFlags::SYMLINK_FOLLOW).or_else(|_| {
            let mut copy = File::create_new(name)?;
            let copied = file.rewind().and_then(|()| io::copy(&mut file, &mut copy));
            copied.map(drop).inspect_err(|_| drop(fs::remove_file(name)))
        })
    };
    Ok(tempfile::Builder::new().prefix(UNFINISHED_PREFIX).make_in(folder, name)?.persist(place)?)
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
