//! What a launcher's environment says about the job that this process belongs to.

use std::path::Path;
use std::{env, fs, os::unix::process::parent_id};

use crate::stable_hash;

/// Whether a program starts ranks, going by its name.
pub fn is_launcher(program: &Path) -> bool {
    const LAUNCHERS: [&str; 9] =
        ["mpirun", "mpiexec", "orterun", "prterun", "srun", "aprun", "jsrun", "ibrun", "flux"];
    program.file_stem().is_some_and(|stem| LAUNCHERS.iter().any(|name| stem == *name))
}

fn number(names: &[&str]) -> Option<u32> {
    names.iter().find_map(|name| env::var(name).ok()?.parse().ok())
}

/// This process's rank, if a launcher started it.
pub fn rank() -> Option<u32> {
    number(&[
        "OMPI_COMM_WORLD_RANK",
        "PMI_RANK",
        "PMIX_RANK",
        "PALS_RANKID",
        "FLUX_TASK_RANK",
        "SLURM_PROCID",
    ])
}

/// This process's place among the ranks of its host.
pub fn local_rank() -> Option<u32> {
    number(&["OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"])
}

/// How many ranks the launcher started.
pub fn size() -> Option<u32> {
    number(&["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "FLUX_JOB_SIZE", "SLURM_STEP_NUM_TASKS"])
}

/// Whether the launcher says that all `size` ranks are on this host.
pub fn is_single_host(size: u32) -> bool {
    match number(&["OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"]) {
        Some(local) => local == size,
        None => size == 1 || number(&["SLURM_STEP_NUM_NODES"]) == Some(1),
    }
}

/// The same on all ranks of a job, and different between jobs. It is a hash, as some of its sources
/// are secrets.
pub fn job_key() -> String {
    let values = |names: &[&str]| {
        let first = env::var(names[0]).ok()?;
        Some(
            names[1..]
                .iter()
                .filter_map(|name| env::var(name).ok())
                .fold(first, |all, next| all + " " + &next),
        )
    };
    // The innermost launcher comes first: mpirun starts its daemons as a Slurm step, say.
    let source =
        values(&["PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports", "OMPI_MCA_orte_hnp_uri"])
            .or_else(hydra_job)
            .or_else(|| values(&["PALS_APID"]))
            .or_else(|| values(&["FLUX_JOB_ID"]))
            .or_else(|| values(&["SLURM_JOB_ID", "SLURM_STEP_ID"]));
    format!("{:016x}", stable_hash(source.unwrap_or_default().into_bytes()))
}

/// Hydra names a job only on the command line of its proxy, an ancestor of each rank.
fn hydra_job() -> Option<String> {
    env::var_os("MPI_LOCALNRANKS")?;
    let mut process = parent_id();
    while process > 1 {
        let line = fs::read(format!("/proc/{process}/cmdline")).ok()?;
        let line = String::from_utf8_lossy(&line);
        let after = |option: &str| line.split('\0').skip_while(|word| *word != option).nth(1);
        if let Some(group) = after("--pgid") {
            let launcher = env::var("I_MPI_HYDRA_UUID").ok();
            return Some(format!("{} {group}", launcher.as_deref().or(after("--control-port"))?));
        }
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        process = status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()?;
    }
    None
}
