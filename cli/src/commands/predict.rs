//! `ptrace-run predict`: replays a run as if something were different.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use ptrace_analyzer::analysis::{self, Change, Scenario};
use ptrace_analyzer::model::{Run, SiteId};
use ptrace_analyzer::present::terminal::{Screen, Tone};
use ptrace_analyzer::present::text::shell_path;
use ptrace_analyzer::present::{prediction, story, units};
use ptrace_analyzer::read;

use crate::options::SelectionArgs;
use crate::{console, progress};

/// Predict the elapsed time with another network, balanced load or faster code
#[derive(clap::Args)]
pub struct Args {
    /// A trace's folder
    trace: PathBuf,
    /// Transfers take no time
    #[arg(long, conflicts_with = "network")]
    ideal_network: bool,
    #[command(flatten)]
    network: Network,
    /// Each rank gets the mean compute time between collectives
    #[arg(long)]
    balance: bool,
    /// The compute before the call at SITE runs FACTOR times as fast, such as solve.c:88=2; may be repeated
    #[arg(long, value_name = "SITE=FACTOR", value_parser = parse_speedup)]
    faster: Vec<(String, f64)>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    part: SelectionArgs,
}

#[derive(clap::Args)]
#[group(id = "network")]
struct Network {
    /// The network's latency, such as 5us [default: the run's own]
    #[arg(long, value_name = "TIME", value_parser = units::parse_time, allow_hyphen_values = true)]
    latency: Option<f64>,
    /// The network's bandwidth, such as 10GB/s or 100Gbit/s [default: the run's own]
    #[arg(long, value_name = "RATE", value_parser = units::parse_bandwidth, allow_hyphen_values = true)]
    bandwidth: Option<f64>,
    /// All ranks send over one link, instead of each over its own
    #[arg(long)]
    shared_link: bool,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let trace = progress::with_bar("Opening", |_| read::open(&args.trace))?;
    let scenario = args.scenario(trace.run())?;
    let analysis::Measured { summary, predictions, .. } = progress::with_bar("Replaying", |progress| {
        analysis::measure(&*trace, &args.part.selection(), std::slice::from_ref(&scenario), &mut (), progress)
    })?;
    let [result] = predictions[..] else { bail!("the replay gave no result") };
    if !summary.complete {
        console::note("The trace is incomplete: the prediction covers only what was recorded.");
    }
    if args.json {
        return console::print_json(&result).map(|()| ExitCode::SUCCESS);
    }
    let mut screen = Screen::new(console::stdout_style());
    let changes: Vec<_> = scenario.0.iter().map(|change| prediction::change(change, trace.run())).collect();
    let changes = if changes.is_empty() { "nothing changed".into() } else { changes.join(", and ") };
    let outcome = prediction::outcome(&result);
    screen.paragraph("", Tone::Plain, &format!("With {changes}:"));
    screen.paragraph("  ", outcome.color.into(), &format!("{}.", outcome.value));
    if let Some(network) = story::network(&summary) {
        screen.paragraph(
            "",
            Tone::Muted,
            &format!("The run's own network, fitted from its messages: {network}."),
        );
    }
    if scenario.0.is_empty() {
        screen.paragraph(
            "",
            Tone::Muted,
            "Try --balance, --ideal-network, --latency, --bandwidth or --faster.",
        );
    }
    console::print(&screen.finish())?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn scenario(&self, run: &Run) -> anyhow::Result<Scenario> {
        let Network { latency: latency_s, bandwidth: bandwidth_bytes_per_s, shared_link } = self.network;
        let has_network = latency_s.is_some() || bandwidth_bytes_per_s.is_some() || shared_link;
        let mut changes = Vec::new();
        changes.extend(self.ideal_network.then_some(Change::IdealNetwork));
        changes.extend(has_network.then_some(Change::Network {
            latency_s,
            bandwidth_bytes_per_s,
            shared_link,
        }));
        changes.extend(self.balance.then_some(Change::Balance));
        for (name, factor) in &self.faster {
            let sites = match sites_named(run, name) {
                Ok(sites) => sites,
                Err(problem) => {
                    bail!("{problem}. `ptrace-run summary --all {}` lists the sites", shell_path(&self.trace))
                }
            };
            changes.push(Change::Faster { sites: Some(sites), ranks: None, factor: *factor });
        }
        Ok(Scenario(changes))
    }
}

fn parse_speedup(text: &str) -> Result<(String, f64), String> {
    let parsed = text
        .rsplit_once('=')
        .and_then(|(site, factor)| Some((site, factor.trim_end_matches('x').parse().ok()?)));
    match parsed {
        Some((site, factor)) if !site.is_empty() && (1e-3..=1e9).contains(&factor) => {
            Ok((site.into(), factor))
        }
        _ => Err("expected a site and a factor from 0.001 to 1e9, such as solve.c:88=2".into()),
    }
}

/// The sites with this label. Its leading folders may be left out if only one label ends so.
fn sites_named(run: &Run, name: &str) -> Result<Vec<SiteId>, String> {
    let ending = format!("/{name}");
    let mut labels: Vec<&str> = run.sites.iter().map(|site| site.label.as_str()).collect();
    let is_exact = labels.contains(&name);
    labels.retain(|label| if is_exact { *label == name } else { label.ends_with(&ending) });
    labels.sort_unstable();
    labels.dedup();
    match labels[..] {
        [] => Err(format!("the run makes no MPI call at {name:?}; a site is the call that ends the compute")),
        [label] => Ok((0..)
            .map(SiteId)
            .zip(&run.sites)
            .filter(|(_, site)| site.label == label)
            .map(|(id, _)| id)
            .collect()),
        [one, other, ..] => Err(format!("{name:?} could be {one:?} or {other:?}")),
    }
}

#[cfg(test)]
mod tests {
    use ptrace_analyzer::builder::TraceBuilder;

    use super::*;

    #[test]
    fn a_site_may_lack_its_folders_unless_that_is_ambiguous() {
        let trace = TraceBuilder::with_ranks(1)
            .rank(0, |r| {
                r.at("src/solve.c:8").barrier().at("a/main.c:5").barrier().at("b/main.c:5").barrier()
            })
            .build();
        assert_eq!(sites_named(&trace.run, "solve.c:8"), Ok(trace.sites("src/solve.c:8")));
        assert_eq!(sites_named(&trace.run, "b/main.c:5"), Ok(trace.sites("b/main.c:5")));
        assert!(sites_named(&trace.run, "main.c:5").unwrap_err().contains("could be"));
        assert!(sites_named(&trace.run, "olve.c:8").is_err());
    }

    #[test]
    fn a_factor_is_positive() {
        assert_eq!(parse_speedup("a=b.c:1=2.5x"), Ok(("a=b.c:1".into(), 2.5)));
        for text in ["a.c:1", "=2", "a.c:1=0", "a.c:1=-1", "a.c:1=NaN", "a.c:1=inf"] {
            assert!(parse_speedup(text).is_err(), "{text}");
        }
    }
}
