//! A topology, held against a run on the hosts `n0` and `n1`.
#![no_main]

use std::sync::LazyLock;

use ptrace_analyzer::analysis::Selection;
use ptrace_analyzer::diagnose::summarize;
use ptrace_analyzer::model::Trace;
use ptrace_analyzer::network::topology::Topology;
use ptrace_analyzer::read;
use ptrace_analyzer::summary::Summary;
use ptrace_fuzz::{folder_of, recording, scratch, seed, uses};

const TOPOLOGIES: [&str; 3] = [
    "SwitchName=top Switches=leaf[0-1] LinkSpeed=100Mbit/s\nSwitchName=leaf0 Nodes=n0 LinkSpeed=1GB/s\n\
     SwitchName=leaf1 Nodes=n[1-3,07] LinkSpeed=1e9B/s\n",
    "# one\r\nswitchname = =<hostile>\x1b[2J nodes=\"n[0-1].site, \\\r\n r[1-2]n[01-02]\"\r\n",
    "SwitchName=<hostile> Nodes=n0 Switches=b LinkSpeed=10\nSwitchName=b Nodes=N1 LinkSpeed=2.5\n",
];

static RUN: LazyLock<(Box<dyn Trace>, Summary)> = LazyLock::new(|| {
    TOPOLOGIES.iter().for_each(|text| seed(&[text]));
    let folder = scratch("trace");
    recording::everything("n").iter().for_each(|rank| rank.save(&folder));
    let trace = read::open(&folder).unwrap();
    let summary = summarize(&*trace).unwrap();
    (trace, summary)
});

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&RUN), |input: &[u8]| {
    let (path, bandwidth) = (folder_of(&["topology.conf"], [input]).join("topology.conf"), input.len().is_multiple_of(2));
    let topology = Topology::read(&path, bandwidth.then_some(1e9));
    if let Ok(links) = topology.and_then(|topology| topology.measure(&*RUN.0, &Selection::default(), &|_| {})) {
        let mut summary = RUN.1.clone();
        summary.network.topology = Some(links);
        uses::summary(&summary);
    }
});
