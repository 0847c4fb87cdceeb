//! A description of the machine that this rank runs on.

use std::{fs, mem};

use ptrace_format::notes::Host;
use ptrace_format::{launcher, stable_hash};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

pub fn describe() -> Host {
    let name = System::host_name().unwrap_or_default();
    let boot = fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let identity = Host { key: stable_hash(name.bytes().chain(boot)), name, ..Host::default() };
    // Listing the processors of a large node is slow, and once per host is enough.
    if launcher::local_rank().is_some_and(|rank| rank > 0) {
        return identity;
    }
    let wanted = RefreshKind::nothing()
        .with_cpu(CpuRefreshKind::nothing())
        .with_memory(MemoryRefreshKind::nothing().with_ram());
    let Ok(system) = System::new_with_specifics(wanted) else { return identity };
    Host {
        os: System::long_os_version().ok(),
        cpu_model: system
            .cpus()
            .first()
            .map(|cpu| cpu.brand().trim().to_owned())
            .filter(|brand| !brand.is_empty()),
        logical_cores: Some(system.cpus().len() as u32).filter(|&count| count > 0),
        physical_cores: System::physical_core_count().ok().map(|count| count as u32),
        memory_bytes: Some(system.total_memory()).filter(|&bytes| bytes > 0),
        ..identity
    }
}

/// The logical cores that a thread may run on; 0 is the calling one.
pub fn affinity_of(thread: u32) -> Vec<u32> {
    let mut set: libc::cpu_set_t = unsafe { mem::zeroed() };
    unsafe { libc::sched_getaffinity(thread as libc::pid_t, size_of_val(&set), &mut set) };
    (0..libc::CPU_SETSIZE as u32).filter(|&core| unsafe { libc::CPU_ISSET(core as usize, &set) }).collect()
}
