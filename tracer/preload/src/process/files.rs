//! A rank's two files. No operation on them can raise a signal in the program or touch a file of its.

use std::fs::{self, File};
use std::io::{self, ErrorKind, IoSlice, Write};
use std::mem::ManuallyDrop;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use ptrace_format::folder::{JOB_FILE, further_world, live_file, record_file, settle};
use ptrace_format::launcher;
use ptrace_format::storage::{SLOT_BYTES, file_header};

use crate::inside::resources::OWN_WRITTEN;

pub struct Files {
    record: Owned,
    live: Option<Owned>,
    live_path: PathBuf,
}

/// A file whose descriptor the program may close, and even reuse, behind our back.
struct Owned {
    file: ManuallyDrop<File>,
    identity: (u64, u64),
}

/// The record file's lock tells readers that the rank is alive.
static LOCKED_DESCRIPTOR: AtomicI32 = AtomicI32::new(-1);

/// Finds the folder of this rank's job under `root`, and has `create` put the rank's files there.
pub fn claim(root: &Path, size: u32, create: impl Fn(&Path) -> io::Result<()>) -> io::Result<PathBuf> {
    let job = format!("{} {size}", launcher::job_key());
    for number in 1.. {
        let folder = if number == 1 { root.to_owned() } else { further_world(root, number) };
        // On a host that does not share the file system, the folder is not there yet.
        fs::create_dir_all(&folder)?;
        ensure_allowed(job.len() as u64 + 1)?;
        if settle(&folder.join(JOB_FILE), &job)? != job {
            continue;
        }
        match create(&folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => return created.map(|()| folder),
        }
    }
    unreachable!("every number has been tried")
}

/// In a forked child, which would otherwise keep a dead rank looking alive.
pub fn disown() {
    unsafe { libc::close(LOCKED_DESCRIPTOR.swap(-1, Relaxed)) };
}

/// Writing past `ulimit -f` would kill the program with SIGXFSZ.
fn ensure_allowed(length: u64) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    if length > limit.rlim_cur { Err(io::Error::from_raw_os_error(libc::EFBIG)) } else { Ok(()) }
}

impl Owned {
    fn create(path: &Path) -> io::Result<Self> {
        let file = File::create_new(path)?;
        let metadata = file.metadata()?;
        Ok(Self { file: ManuallyDrop::new(file), identity: (metadata.dev(), metadata.ino()) })
    }

    /// The file and its length, if the descriptor is still ours.
    fn checked(&self) -> io::Result<(&File, u64)> {
        let metadata = self.file.metadata()?;
        if (metadata.dev(), metadata.ino()) != self.identity {
            return Err(io::Error::from_raw_os_error(libc::EBADF));
        }
        Ok((&self.file, metadata.len()))
    }
}

impl Files {
    pub fn create(folder: &Path, rank: u32) -> io::Result<Self> {
        let record = Owned::create(&record_file(folder, rank))?;
        // Some file systems have no locks; there a running rank merely looks ended.
        let _ = record.file.try_lock();
        LOCKED_DESCRIPTOR.store(record.file.as_raw_fd(), Relaxed);
        let live_path = live_file(folder, rank);
        let live = Owned::create(&live_path).ok().inspect(|live| {
            // Copying on write needs new space for each write to a mapping, and SIGBUS if there is none.
            const FS_NOCOW_FL: libc::c_long = 0x0080_0000;
            let mut flags: libc::c_long = 0;
            if unsafe { libc::ioctl(live.file.as_raw_fd(), libc::FS_IOC_GETFLAGS, &mut flags) } == 0 {
                unsafe { libc::ioctl(live.file.as_raw_fd(), libc::FS_IOC_SETFLAGS, &(flags | FS_NOCOW_FL)) };
            }
        });
        let files = Self { record, live, live_path };
        files.append(&file_header(), &[])?;
        Ok(files)
    }

    /// A process that began to record without MPI has become a rank.
    pub fn move_to(&mut self, folder: &Path, rank: u32) -> io::Result<()> {
        let (record, live) = (record_file(folder, rank), live_file(folder, rank));
        let before = self.live_path.parent().unwrap_or(folder).to_owned();
        File::create_new(&record)?;
        fs::rename(record_file(&before, 0), record)?;
        if self.live.is_some() {
            fs::rename(&self.live_path, &live)?;
        }
        self.live_path = live;
        let _ = fs::remove_dir(before);
        Ok(())
    }

    pub fn append(&self, header: &[u8], body: &[u8]) -> io::Result<()> {
        let (mut file, length) = self.record.checked()?;
        ensure_allowed(length + (header.len() + body.len()) as u64)?;
        OWN_WRITTEN.fetch_add((header.len() + body.len()) as u64, Relaxed);
        let written = match file.write_vectored(&[IoSlice::new(header), IoSlice::new(body)]) {
            Err(error) if error.kind() == ErrorKind::Interrupted => 0,
            written => written?,
        };
        file.write_all(header.get(written..).unwrap_or_default())?;
        file.write_all(&body[written.saturating_sub(header.len())..])
    }

    /// Maps one slot of the live file. Its blocks are written first: a store to a hole on a full disk
    /// is a SIGBUS.
    pub fn map_slot(&self, stream: usize) -> Option<NonNull<u8>> {
        let (file, _) = self.live.as_ref()?.checked().ok()?;
        let offset = stream * SLOT_BYTES;
        ensure_allowed((offset + SLOT_BYTES) as u64).ok()?;
        file.write_all_at(&vec![0; SLOT_BYTES], offset as u64).ok()?;
        OWN_WRITTEN.fetch_add(SLOT_BYTES as u64, Relaxed);
        let rights = libc::PROT_READ | libc::PROT_WRITE;
        let memory = unsafe {
            libc::mmap(null_mut(), SLOT_BYTES, rights, libc::MAP_SHARED, file.as_raw_fd(), offset as i64)
        };
        if memory == libc::MAP_FAILED { None } else { NonNull::new(memory.cast()) }
    }

    /// The mappings stay valid, for threads that call MPI while the process exits.
    pub fn remove_live(&mut self) {
        if self.live.take().is_some() {
            let _ = fs::remove_file(&self.live_path);
        }
    }
}
