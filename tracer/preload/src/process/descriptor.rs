//! The descriptors that the tracer keeps open. The program may close them, and even reuse their numbers.

use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What the tracer has read and written, which the kernel counts with the program's.
pub static OWN_READ: AtomicU64 = AtomicU64::new(0);
pub static OWN_WRITTEN: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy)]
pub struct Descriptor {
    number: RawFd,
    identity: (u64, u64),
}

/// A number that stays open. It is none of the standard streams': a program that has closed its output
/// may still print.
pub fn keep_open(descriptor: OwnedFd) -> io::Result<RawFd> {
    if descriptor.as_raw_fd() > libc::STDERR_FILENO {
        return Ok(descriptor.into_raw_fd());
    }
    match unsafe { libc::fcntl(descriptor.as_raw_fd(), libc::F_DUPFD_CLOEXEC, libc::STDERR_FILENO + 1) } {
        -1 => Err(io::Error::last_os_error()),
        number => Ok(number),
    }
}

impl Descriptor {
    pub fn keep(file: File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        Ok(Self { number: keep_open(file.into())?, identity: (metadata.dev(), metadata.ino()) })
    }

    pub fn open(path: &str) -> Option<Self> {
        File::open(path).and_then(Self::keep).ok()
    }

    /// The file and its length, if the descriptor is still ours.
    pub fn checked(self) -> io::Result<(ManuallyDrop<File>, u64)> {
        let file = ManuallyDrop::new(unsafe { File::from_raw_fd(self.number) });
        let metadata = file.metadata()?;
        if (metadata.dev(), metadata.ino()) != self.identity {
            return Err(io::Error::from_raw_os_error(libc::EBADF));
        }
        Ok((file, metadata.len()))
    }

    pub fn close(self) {
        if let Ok((file, _)) = self.checked() {
            drop(ManuallyDrop::into_inner(file));
        }
    }

    /// The text of a small file of `/proc`.
    pub fn read_text(self, buffer: &mut [u8]) -> Option<&str> {
        let length = self.checked().ok()?.0.read_at(buffer, 0).ok()?;
        OWN_READ.fetch_add(length as u64, Relaxed);
        // A thread's name may be any bytes; the numbers come after it.
        Some(buffer[..length].utf8_chunks().last()?.valid())
    }
}
