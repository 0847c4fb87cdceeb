//! The options that hold a run against the links of a network.

use std::path::{Path, PathBuf};

use ptrace_analyzer::network::topology::Topology;
use ptrace_analyzer::present::units;
use ptrace_analyzer::summary::Summary;
use ptrace_analyzer::{read, scaling};

use super::SelectionArgs;
use crate::progress;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Network")]
pub struct TopologyArgs {
    /// Add the bytes over each link, and each exchange's lower bound. The file lists each switch's hosts, as
    /// Slurm's topology.conf does
    #[arg(long, value_name = "FILE", conflicts_with = "ranks")]
    topology: Option<PathBuf>,
    /// The links' bandwidth, such as 100Gbit/s; where the file has LinkSpeeds without units, the fastest's
    #[arg(long, value_name = "RATE", requires = "topology", value_parser = units::parse_bandwidth)]
    link_bandwidth: Option<f64>,
}

impl TopologyArgs {
    pub fn is_given(&self) -> bool {
        self.topology.is_some()
    }

    pub fn refuse_study(&self, input: &Path) -> anyhow::Result<()> {
        let is_study = self.is_given() && scaling::is_study(input);
        anyhow::ensure!(!is_study, "--topology needs one run; name a trace inside the study");
        Ok(())
    }

    /// The summary of `part`, with its links if a topology was given. A faulty file is refused before any
    /// analysis.
    pub fn summarize(&self, trace: &Path, part: &SelectionArgs) -> ptrace_analyzer::Result<Summary> {
        let Some(path) = &self.topology else { return part.summarize(trace) };
        let topology = Topology::read(path, self.link_bandwidth)?;
        let links = progress::with_bar("Following links", |progress| {
            topology.measure(&*read::open(trace)?, &part.selection(), progress)
        })?;
        let mut summary = part.summarize(trace)?;
        summary.network.topology = Some(links);
        Ok(summary)
    }
}
