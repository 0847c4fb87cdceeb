//! A rank's two files. No operation on them can raise a signal in the program or touch a file of its.

use std::fs::{self, File};
use std::io::{self, ErrorKind, IoSlice, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::ptr::{NonNull, null_mut};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use ptrace_format::folder::{JOB_FILE, further_world, live_file, record_file, settle};
use ptrace_format::launcher;
use ptrace_format::storage::{SLOT_BYTES, file_header};

use super::descriptor::{Descriptor, OWN_WRITTEN};
use super::lock;

pub struct Files {
    record: Descriptor,
    live: Option<Descriptor>,
    live_path: PathBuf,
}

/// The record file's lock tells readers that the rank is alive.
static LOCKED: Mutex<Option<Descriptor>> = Mutex::new(None);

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
    if let Some(record) = LOCKED.try_lock().ok().and_then(|mut locked| locked.take()) {
        record.close();
    }
}

/// Writing past `ulimit -f` would kill the program with SIGXFSZ.
fn ensure_allowed(length: u64) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    if length > limit.rlim_cur { Err(io::Error::from_raw_os_error(libc::EFBIG)) } else { Ok(()) }
}

/// Copying on write needs new space for each write to a mapping, and SIGBUS if there is none.
fn forbid_copy_on_write(file: &File) {
    const FS_NOCOW_FL: libc::c_long = 0x0080_0000;
    let mut flags: libc::c_long = 0;
    if unsafe { libc::ioctl(file.as_raw_fd(), libc::FS_IOC_GETFLAGS, &mut flags) } == 0 {
        unsafe { libc::ioctl(file.as_raw_fd(), libc::FS_IOC_SETFLAGS, &(flags | FS_NOCOW_FL)) };
    }
}

pub fn map_slot_memory(flags: libc::c_int, descriptor: RawFd, offset: usize) -> Option<NonNull<u8>> {
    let rights = libc::PROT_READ | libc::PROT_WRITE;
    let memory = unsafe { libc::mmap(null_mut(), SLOT_BYTES, rights, flags, descriptor, offset as i64) };
    if memory == libc::MAP_FAILED { None } else { NonNull::new(memory.cast()) }
}

impl Files {
    pub fn create(folder: &Path, rank: u32) -> io::Result<Self> {
        let record = File::create_new(record_file(folder, rank))?;
        // Some file systems have no locks; there a running rank merely looks ended.
        let _ = record.try_lock();
        let record = Descriptor::keep(record)?;
        *lock(&LOCKED) = Some(record);
        let live_path = live_file(folder, rank);
        let live = File::create_new(&live_path).inspect(forbid_copy_on_write).and_then(Descriptor::keep).ok();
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
        let (file, _) = self.live?.checked().ok()?;
        let offset = stream * SLOT_BYTES;
        ensure_allowed((offset + SLOT_BYTES) as u64).ok()?;
        file.write_all_at(&vec![0; SLOT_BYTES], offset as u64).ok()?;
        OWN_WRITTEN.fetch_add(SLOT_BYTES as u64, Relaxed);
        map_slot_memory(libc::MAP_SHARED, file.as_raw_fd(), offset)
    }

    /// The mappings stay valid, for threads that call MPI while the process exits.
    pub fn remove_live(&mut self) {
        if self.live.take().is_some() {
            let _ = fs::remove_file(&self.live_path);
        }
    }
}
