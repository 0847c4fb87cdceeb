//! Sentences and tables on transports, implied traffic and links, for terminal, CSV, report and viewer.

use std::collections::BTreeSet;

use crate::model::Rank;
use crate::present::table::{Cell, Table};
use crate::present::terminal::{Screen, Tone};
use crate::present::text::{self, shell_word, shortened};
use crate::present::units::{self, counted};
use crate::summary::{Choice, Exchange, LinkReport, Medium, Network, Receivers, Summary, json_name};

pub const LANES_CAPTION: &str = "UCX gives each endpoint a few lanes. Whether one was used follows from its roles \
    and the sizes sent: am starts every message, and rma_bw carries long ones.";
pub(crate) const EXCHANGES_CAPTION: &str = "An exchange is one collective, or the messages between two collectives of all \
    ranks; its time includes any compute in between. No algorithm can beat the bound that its busiest link sets.";

pub fn medium(medium: Medium) -> &'static str {
    match medium {
        Medium::Unknown => units::UNKNOWN,
        Medium::SharedMemory => "shared memory",
        Medium::Network => "network",
        Medium::NetworkWithinHost => "network within a host",
    }
}

pub fn names(names: &[String]) -> String {
    if names.is_empty() { "unnamed lanes".into() } else { shortened(&names.join(" + "), 120).into_owned() }
}

pub fn has_transports(network: &Network) -> bool {
    network.ucx_version.is_some() || !network.settings.is_empty()
}

/// What was asked for.
pub fn settings(summary: &Summary) -> Option<String> {
    let settings = summary.network.settings.iter().take(24).map(|setting| {
        let some = (setting.ranks < summary.run.rank_count)
            .then(|| format!(" (on {})", counted(setting.ranks.into(), "rank")));
        format!("{}={}{}", setting.name, shell_word(&shortened(&setting.value, 80)), some.unwrap_or_default())
    });
    let settings = settings.collect::<Vec<_>>().join(" ");
    (!settings.is_empty()).then(|| format!("Transport settings: {settings}"))
}

/// What UCX chose for the pairs that used it; None if the ranks did not start it.
pub fn choices_in_words(network: &Network) -> Option<String> {
    const MOST: usize = 3;
    let version = shortened(network.ucx_version.as_ref()?, 20);
    let used: Vec<&Choice> = network.choices.iter().filter(|choice| choice.used_pairs > 0).collect();
    if used.is_empty() {
        let what = if network.endpoints_left_out > 0 {
            "its endpoints' peers are unknown"
        } else {
            "no rank sent to another through it"
        };
        return Some(format!("UCX {version} was started, but {what}."));
    }
    let phrase = |choice: &&Choice| {
        format!(
            "{} ({}) for {}",
            names(&choice.names),
            medium(choice.medium),
            counted(choice.used_pairs, "sender-receiver pair")
        )
    };
    let mut phrases: Vec<String> = used.iter().take(MOST).map(phrase).collect();
    phrases.extend((used.len() > MOST).then(|| counted((used.len() - MOST) as u64, "more choice")));
    let left_out = match network.endpoints_left_out {
        0 => String::new(),
        count => format!(" Not counted: {}.", counted(count, "more endpoint")),
    };
    Some(format!("UCX {version} chose {}.{left_out}", phrases.join("; ")))
}

/// The bottleneck, and what is not known.
pub(crate) fn bottleneck(report: &LinkReport) -> String {
    let mut sentence = match report.links.first() {
        None => "No data crosses a link: all that was sent stayed within a host.".into(),
        Some(link) => {
            let time = match link.bound_s.zip(link.bandwidth_bytes_per_s) {
                Some((bound, rate)) => {
                    format!(", which takes at least {} at {}.", units::time(bound), units::bandwidth(rate))
                }
                None => ". For bounds in seconds, pass --link-bandwidth.".into(),
            };
            let (from, to) = (shortened(&link.from, 60), shortened(&link.to, 60));
            format!("The bottleneck is the link from {from} to {to}, with {}{time}", units::bytes(link.bytes))
        }
    };
    if report.unattributed_bytes > 0 {
        let bytes = units::bytes(report.unattributed_bytes);
        sentence += &format!(" Left out: {bytes} of collectives whose receivers the trace does not tell.");
    }
    sentence
}

/// The terminal's lines on transports, with every lane if `in_full`.
pub(crate) fn print_transports(screen: &mut Screen, summary: &Summary, in_full: bool) {
    let network = &summary.network;
    let is_detour = |choice: &Choice| choice.used_pairs > 0 && choice.medium == Medium::NetworkWithinHost;
    let tone = if network.choices.iter().any(is_detour) { Tone::Warning } else { Tone::Muted };
    let sentences: Vec<String> = choices_in_words(network).into_iter().chain(settings(summary)).collect();
    if !sentences.is_empty() {
        screen.paragraph("", tone, &sentences.join(" "));
    }
    if in_full && !summary.transports.is_empty() {
        screen.table(&lanes(summary, 64).shown());
        screen.gap();
    }
}

pub(crate) fn print_links(screen: &mut Screen, summary: &Summary, most_rows: usize) {
    let Some(report) = &summary.network.topology else { return };
    screen.gap();
    screen.paragraph("", Tone::Strong, &bottleneck(report));
    let exchanges = exchanges(summary).select(&[
        "exchange",
        "site",
        "count",
        "link",
        "link_bytes",
        "bound_s",
        "time_s",
        "time_over_bound",
    ]);
    for table in [exchanges, links(summary)].into_iter().filter(|table| table.row_count() > 0) {
        screen.gap();
        screen.table(&table.shown().top(most_rows));
    }
}

/// For CSV; those without rows are left out.
pub fn tables(summary: &Summary) -> impl Iterator<Item = Table> {
    let settings = Table::of("transport_settings", &summary.network.settings)
        .column("name", "Name", |row| Cell::text(&row.name))
        .column("value", "Value", |row| Cell::text(&row.value))
        .column("ranks", "Ranks", |row| Cell::Count(row.ranks.into()));
    [
        settings.build(),
        transports(summary),
        lanes(summary, usize::MAX),
        implied(summary),
        implied_groups(summary),
        links(summary),
        exchanges(summary),
    ]
    .into_iter()
    .filter(|table| table.row_count() > 0)
}

fn id(number: u32) -> Cell {
    Cell::Id(number.into())
}

pub fn bandwidth(bytes_per_s: f64) -> Cell {
    Cell::Written(bytes_per_s, units::bandwidth(bytes_per_s))
}

pub(crate) fn choices(summary: &Summary) -> Table {
    Table::of("transport_choices", &summary.network.choices)
        .column("names", "Lanes", |row| Cell::text(names(&row.names)))
        .column("medium", "Medium", |row| Cell::text(medium(row.medium)))
        .column("pairs", "Pairs", |row| Cell::Count(row.pairs))
        .help("Senders and receivers with such an endpoint; each direction counts")
        .column("used_pairs", "Used by", |row| Cell::Count(row.used_pairs))
        .help("An endpoint does not prove use: MPICH makes one for every rank")
        .build()
}

fn transports(summary: &Summary) -> Table {
    Table::of("transports", &summary.transports)
        .column("from", "From", |row| id(row.from.0))
        .column("to", "To", |row| id(row.to.0))
        .column("names", "Lanes", |row| Cell::text(row.names.join(" ")))
        .column("medium", "Medium", |row| Cell::Text(json_name(row.medium)))
        .column("used", "Used", |row| Cell::Flag(row.used))
        .build()
}

/// A row for each lane of each endpoint, up to `most`; the pairs that were used come first.
pub fn lanes(summary: &Summary, most: usize) -> Table {
    let pairs = [true, false]
        .into_iter()
        .flat_map(|used| summary.transports.iter().filter(move |pair| pair.used == used));
    let endpoints = pairs.flat_map(|pair| pair.endpoints.iter().map(move |endpoint| (pair, endpoint)));
    let rows = endpoints.flat_map(|(pair, endpoint)| {
        let lanes = (0..).zip(&summary.network.routes[endpoint.route as usize].lanes);
        lanes.map(move |(number, lane)| (pair, endpoint, number, lane))
    });
    Table::of("lanes", rows.take(most))
        .column("from", "From", |row| id(row.0.from.0))
        .column("to", "To", |row| id(row.0.to.0))
        .column("context", "Context", |row| row.1.context.map(id))
        .column("worker", "Worker", |row| id(row.1.worker))
        .column("endpoint", "Endpoint", |row| id(row.1.endpoint))
        .column("lane", "Lane", |row| id(row.2))
        .column("transport", "Transport", |row| Cell::text(&row.3.transport))
        .column("device", "Device", |row| Cell::text(&row.3.device))
        .column("roles", "Roles", |row| Cell::text(row.3.roles.join(" ")))
        .column("used", "Used", |row| row.3.used.map(Cell::Flag))
        .build()
}

fn ascending(group: &[Rank]) -> BTreeSet<u32> {
    group.iter().map(|rank| rank.0).collect()
}

/// Listed once each: in every row of [`implied`], a scattered group would take the square of its size.
fn implied_groups(summary: &Summary) -> Table {
    Table::of("implied_groups", (0..).zip(&summary.network.implied.groups))
        .column("group", "Group", |row| id(row.0))
        .column("ranks", "Ranks", |row| Cell::Text(text::all_ranges(ascending(row.1))))
        .build()
}

fn implied(summary: &Summary) -> Table {
    let implied = &summary.network.implied;
    let groups: Vec<String> = implied.groups.iter().map(|group| text::ranges(ascending(group))).collect();
    Table::of("implied", &implied.flows)
        .column("from", "From", |row| id(row.from.0))
        .column("to", "To", |row| match row.to {
            Receivers::Rank(rank) => Cell::Text(rank.to_string()),
            Receivers::Group(group) => Cell::text(&groups[group as usize]),
        })
        .column("calls", "Calls", |row| Cell::Count(row.calls))
        .column("bytes", "Bytes for each", |row| Cell::Bytes(row.bytes))
        .column("to.group", "Group", |row| match row.to {
            Receivers::Rank(_) => Cell::Blank,
            Receivers::Group(group) => id(group),
        })
        .build()
}

pub fn links(summary: &Summary) -> Table {
    Table::of("links", summary.network.topology.iter().flat_map(|report| &report.links))
        .column("from", "Link from", |row| Cell::text(&row.from))
        .column("to", "To", |row| Cell::text(&row.to))
        .column("bytes", "Bytes", |row| Cell::Bytes(row.bytes))
        .bars()
        .column("implied_bytes", "Of them implied", |row| Cell::Bytes(row.implied_bytes))
        .help("The least that any algorithm must send for the collectives")
        .column("bandwidth_bytes_per_s", "Bandwidth", |row| row.bandwidth_bytes_per_s.map(bandwidth))
        .column("bound_s", "Busy for", |row| row.bound_s.map(Cell::Time))
        .build()
}

pub fn exchanges(summary: &Summary) -> Table {
    let name = |row: &Exchange| match row.longest_message_bytes {
        Some(longest) => format!("{} of {}", row.function, units::bytes(longest)),
        None => row.function.clone(),
    };
    let ratio = |ratio: f64| match ratio < 100.0 {
        true => Cell::Written(ratio, format!("{ratio:.2}x")),
        false => Cell::Written(ratio, ">100x".into()),
    };
    Table::of("exchanges", summary.network.topology.iter().flat_map(|report| &report.exchanges))
        .column("exchange", "Exchange", |row| Cell::Text(name(row)))
        .help("A collective, or the send of the longest message")
        .for_people()
        .detail("function", |row| Cell::text(&row.function))
        .detail("longest_message_bytes", |row| row.longest_message_bytes.map_or(Cell::Blank, Cell::Bytes))
        .column("site", "Site", |row| Cell::text(&row.site))
        .column("count", "Times", |row| Cell::Count(row.count))
        .column("link", "Busiest link", |row| Cell::Text(format!("{} > {}", row.link_from, row.link_to)))
        .for_people()
        .detail("link_from", |row| Cell::text(&row.link_from))
        .detail("link_to", |row| Cell::text(&row.link_to))
        .column("link_bytes", "On it", |row| Cell::Bytes(row.link_bytes))
        .column("bound_s", "Bound", |row| row.bound_s.map(Cell::Time))
        .column("time_s", "Took", |row| Cell::Time(row.time_s))
        .help("The mean, from the first rank's start to the last one's end")
        .column("time_over_bound", "Over bound", |row| row.time_over_bound.map(ratio))
        .column("best_time_over_bound", "At best", |row| row.best_time_over_bound.map(ratio))
        .build()
}
