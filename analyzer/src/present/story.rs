//! A summary in words. Terminal, report and viewer tell the same story from these pieces.
//!
//! The strings hold the user's text as it is; whoever shows them escapes them.

use super::palette::{self, Color};
use super::text::{self, shell_line, shortened};
use super::units::{self, UNKNOWN, counted, percent, time};
use crate::summary::{Finding, Instance, Summary};

/// A named value, with the color that says how it is to be taken.
#[derive(Clone, Debug, PartialEq)]
pub struct Fact {
    pub name: &'static str,
    pub value: String,
    pub color: Color,
}

impl Fact {
    pub(super) fn plain(name: &'static str, value: String) -> Self {
        Self { name, value, color: palette::TEXT }
    }

    fn doubtful_if(is_doubtful: bool, name: &'static str, value: String) -> Self {
        Self { name, value, color: if is_doubtful { palette::WARNING } else { palette::TEXT } }
    }
}

/// The command that was traced.
pub fn title(summary: &Summary) -> String {
    match summary.run.command.as_slice() {
        [] => "MPI run".into(),
        command => shortened(&shell_line(command), 400).into_owned(),
    }
}

/// `4 ranks on 2 hosts, 6.20 s`, with the part that was selected.
pub fn scope(summary: &Summary) -> String {
    let (run, window) = (&summary.run, &summary.window);
    let mut ranks = counted(run.rank_count.into(), "rank");
    if summary.ranks.len() < run.rank_count as usize {
        ranks = format!("{} of {ranks}", text::ranks(summary.ranks.iter().map(|row| row.rank)));
    }
    if !run.hosts.is_empty() {
        ranks += &format!(" on {}", counted(run.hosts.len() as u64, "host"));
    }
    if window.from_s > 0.0 || window.to_s < window.whole_s {
        return format!(
            "{ranks}, {} of {} ({})",
            time(summary.elapsed_s),
            time(window.whole_s),
            span(window.from_s, window.to_s)
        );
    }
    format!("{ranks}, {}", time(summary.elapsed_s))
}

/// `1.20 s to 1.25 s`, with enough digits to tell the ends apart.
pub fn span(from_s: f64, to_s: f64) -> String {
    let step = ((to_s - from_s) / 10.0).max(1e-9);
    format!("{} to {}", units::moment(from_s, step), units::moment(to_s, step))
}

/// The share of the elapsed time that `seconds` is.
fn share_of_elapsed(summary: &Summary, seconds: f64) -> String {
    percent(seconds / summary.elapsed_s)
}

/// The few figures that head a page.
pub fn key_figures(summary: &Summary) -> Vec<Fact> {
    let (name, efficiency) = match &summary.inside.threading {
        Some(threading) => ("efficiency of all threads", threading.hybrid_efficiency),
        None => ("parallel efficiency", summary.efficiency.parallel),
    };
    vec![
        Fact::plain("elapsed", time(summary.elapsed_s)),
        Fact::plain(
            if summary.ranks.len() == 1 { "rank" } else { "ranks" },
            units::count(summary.ranks.len() as u64),
        ),
        Fact {
            name,
            value: efficiency.map_or(UNKNOWN.into(), percent),
            color: efficiency.map_or(palette::MUTED, palette::grade),
        },
        Fact::plain("waiting", share_of_elapsed(summary, summary.parts.synchronization_s)),
        Fact::plain("communicating", share_of_elapsed(summary, summary.parts.communication_s)),
        Fact::plain("MPI calls", units::count(summary.run.calls)),
    ]
}

/// `saves about 1.90 s of 6.20 s (31%)`.
pub fn gain(summary: &Summary, finding: &Finding) -> String {
    let share = share_of_elapsed(summary, finding.gain_s);
    format!("fixing it saves about {} of {} ({share})", time(finding.gain_s), time(summary.elapsed_s))
}

pub fn instance(instance: &Instance) -> String {
    let when = span(instance.from_s, instance.to_s);
    match instance.waited_for {
        Some(other) => format!("rank {} waits for rank {other} from {when}", instance.rank),
        None => format!("rank {} from {when}", instance.rank),
    }
}

/// What to say in place of findings. Only a whole and efficient run is called healthy.
pub fn without_findings(summary: &Summary) -> Fact {
    let threading = summary.inside.threading.as_ref();
    let (value, color) = match threading
        .map_or(summary.efficiency.parallel, |threading| threading.hybrid_efficiency)
    {
        _ if !summary.complete => {
            ("No findings in the part of the run that was recorded.".into(), palette::TEXT)
        }
        Some(_) if threading.is_none() && !super::inside::has_mpi(summary) => (
            "No findings: this program uses neither MPI nor OpenMP. See its hot spots.".into(),
            palette::TEXT,
        ),
        Some(parallel) if threading.is_some() && palette::grade(parallel) == palette::GOOD => (
            format!("No findings: this run is healthy. Its threads work {} of the time.", percent(parallel)),
            palette::GOOD,
        ),
        Some(parallel) if palette::grade(parallel) == palette::GOOD => (
            "No findings: this run is healthy. No change to its use of MPI would save much time.".into(),
            palette::GOOD,
        ),
        Some(parallel) => (
            format!(
                "No findings: no single fix stands out, though the ranks compute for only {} of the time.",
                percent(parallel)
            ),
            palette::TEXT,
        ),
        None => ("No findings: the run is too short to judge.".into(), palette::TEXT),
    };
    Fact { name: "Findings", value, color }
}

/// A node of the efficiency tree: the product of the nodes one level deeper that follow it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Factor {
    pub name: &'static str,
    pub depth: usize,
    pub value: Option<f64>,
    pub meaning: &'static str,
}

impl Factor {
    pub fn readable(&self) -> String {
        self.value.map_or(UNKNOWN.into(), percent)
    }

    pub fn color(&self) -> Color {
        self.value.map_or(palette::MUTED, palette::grade)
    }
}

pub const PROFILE_CAPTION: &str = "Time is summed over the ranks; least, mean and most are per rank. MPI_Init and MPI_Finalize lie outside the elapsed time.";

pub const EFFICIENCY_CAPTION: &str =
    "Each figure is the product of those indented under it. Above 80% is good.";

pub(crate) fn efficiency_tree(summary: &Summary) -> [Factor; 5] {
    let efficiency = &summary.efficiency;
    [
        ("Parallel efficiency", 0, efficiency.parallel, "The share of the time in which the ranks compute"),
        ("Load balance", 1, efficiency.load_balance, "The mean rank's compute over the busiest rank's"),
        (
            "Communication",
            1,
            efficiency.communication,
            "The share of the time in which the busiest rank computes",
        ),
        ("Serialization", 2, efficiency.serialization, "Falls when ranks wait for each other in turn"),
        ("Transfer", 2, efficiency.transfer, "Falls with the time that moving the data takes"),
    ]
    .map(|(name, depth, value, meaning)| Factor { name, depth, value, meaning })
}

/// The run's own latency and bandwidth; None if its messages tell neither.
pub fn network(summary: &Summary) -> Option<String> {
    let messages = &summary.messages;
    let latency = messages.latency_s.map_or(UNKNOWN.into(), time);
    let bandwidth = messages.bandwidth_bytes_per_s.map_or(UNKNOWN.into(), units::bandwidth);
    let is_known = messages.latency_s.is_some() || messages.bandwidth_bytes_per_s.is_some();
    is_known.then(|| format!("latency {latency}, bandwidth {bandwidth}"))
}

/// How the waiting divides among causes.
pub fn waiting(summary: &Summary) -> String {
    let waiting = &summary.waiting;
    let mut text = format!(
        "The ranks wait {} in all: {} directly for a delay and {} for ranks that had to wait themselves.",
        time(waiting.total_s),
        time(waiting.direct_s),
        time(waiting.passed_on_s)
    );
    if waiting.unexplained_s > 0.0 {
        text += &format!(" {} has no known cause.", time(waiting.unexplained_s));
    }
    text
}

/// How far the numbers can be trusted. Each value is a phrase that stands without its name.
pub fn trust(summary: &Summary) -> [Fact; 4] {
    /// A tracer that costs more than this has changed what it measures.
    const NOTABLE_OVERHEAD: f64 = 0.05;
    let (trust, messages) = (&summary.trust, &summary.messages);
    let overhead = match trust.overhead_s.zip(trust.overhead_fraction) {
        Some((seconds, share)) => format!("tracer overhead about {} ({})", time(seconds), percent(share)),
        None => "tracer overhead unknown".into(),
    };
    let mut matching = match (messages.matched, messages.unmatched) {
        (0, 0) => "no point-to-point messages".into(),
        (matched, 0) => format!("{} matched, none unmatched", counted(matched, "message")),
        (matched, _) => format!(
            "{} matched, {} and {} unmatched",
            counted(matched, "message"),
            counted(trust.unmatched_sends, "send"),
            counted(trust.unmatched_receives, "receive")
        ),
    };
    if trust.unmatched_collectives > 0 {
        matching +=
            &format!(", {} that not every rank entered", counted(trust.unmatched_collectives, "collective"));
    }
    let repair = &trust.clock_repair;
    let mut clocks = match repair.receives {
        0 => "no clock repair".into(),
        moved => format!(
            "clock repair moved {} by up to {}",
            counted(moved, "receive"),
            time(repair.largest_shift_s)
        ),
    };
    if let Some(error) = repair.clock_error_s.filter(|error| *error > 0.0) {
        clocks += &format!(", hosts aligned to within {}", time(error));
    }
    let completeness = if summary.complete { "complete trace" } else { "incomplete trace" };
    [
        Fact::doubtful_if(!summary.complete, "Completeness", completeness.into()),
        Fact::doubtful_if(trust.overhead_fraction > Some(NOTABLE_OVERHEAD), "Overhead", overhead),
        Fact::doubtful_if(messages.unmatched + trust.unmatched_collectives > 0, "Matching", matching),
        Fact::doubtful_if(repair.receives > 0, "Clocks", clocks),
    ]
}

/// What ran, when and where. What is not known is left out.
pub fn run_facts(summary: &Summary) -> Vec<Fact> {
    const HOSTS_NAMED: usize = 4;
    let run = &summary.run;
    let mut hosts: Vec<String> = run.hosts.iter().take(HOSTS_NAMED).map(|host| host.name.clone()).collect();
    if run.hosts.len() > HOSTS_NAMED {
        hosts.push(format!("{} more", units::count((run.hosts.len() - HOSTS_NAMED) as u64)));
    }
    let machine = run.hosts.first().map(|host| {
        let cores = host.physical_cores.or(host.logical_cores).map(|cores| counted(cores.into(), "core"));
        let traits = [host.cpu_model.clone(), cores, host.memory_bytes.map(units::bytes), host.os.clone()];
        traits.into_iter().flatten().collect::<Vec<_>>().join(", ")
    });
    [
        ("Command", (!run.command.is_empty()).then(|| title(summary))),
        ("Started", run.date.map(units::date)),
        ("MPI library", run.mpi_library.clone()),
        (if hosts.len() == 1 { "Host" } else { "Hosts" }, Some(hosts.join(", "))),
        (if hosts.len() == 1 { "Machine" } else { "First host" }, machine),
        ("Fitted network", network(summary)),
    ]
    .into_iter()
    .filter_map(|(name, value)| {
        Some(Fact::plain(name, shortened(&value.filter(|value| !value.is_empty())?, 400).into()))
    })
    .collect()
}
