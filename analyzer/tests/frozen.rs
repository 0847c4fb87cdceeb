//! The trace and the study in `traces/` are format version 1, and must open with these numbers for good.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use ptrace_analyzer::{diagnose, read, scaling};
use tempfile::TempDir;

/// The files under `folder` that were recorded, in order.
fn recorded(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_none_or(|extension| extension != "ptrace-index"));
    paths.sort();
    paths.into_iter().flat_map(|path| if path.is_dir() { recorded(&path) } else { vec![path] }).collect()
}

/// A copy, as reading leaves an index behind; and a hash of its bytes.
fn example(name: &str) -> (TempDir, u64) {
    let (original, copy) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("../traces").join(name), TempDir::new().unwrap());
    let mut bytes = Vec::new();
    for file in recorded(&original) {
        let path = copy.path().join(file.strip_prefix(&original).unwrap());
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::copy(&file, &path)).unwrap();
        // Names may be added on a machine that has the same libraries.
        if !file.ends_with("names.json") {
            bytes.extend(fs::read(file).unwrap());
        }
    }
    (copy, ptrace_format::stable_hash(bytes))
}

#[test]
fn the_trace_opens_with_the_same_numbers() -> std::fmt::Result {
    let (folder, hash) = example("mt2d");
    let summary = diagnose::summarize(&*read::open(folder.path()).unwrap()).unwrap();
    let (messages, efficiency) = (&summary.messages, &summary.efficiency);
    let mut text = format!("files {hash:016x}\ncomplete {}, {:.6} s\n", summary.complete, summary.elapsed_s);
    writeln!(text, "{} calls, {} messages, {} bytes", summary.run.calls, messages.matched, messages.bytes)?;
    let factors =
        [efficiency.parallel, efficiency.load_balance, efficiency.serialization, efficiency.transfer];
    writeln!(text, "parallel, load balance, serialization, transfer: {:.4?}", factors.map(Option::unwrap))?;
    for rank in &summary.ranks {
        let times = [rank.compute_s, rank.communication_s, rank.synchronization_s].map(Option::unwrap);
        writeln!(text, "rank {}: compute, communication, waiting {times:.6?} s", rank.rank)?;
    }
    let sites = summary.sites.iter().map(|site| {
        let (name, calls, bytes) = (&site.function, site.calls, site.payload_bytes);
        format!(
            "{name} at {}: {calls} calls, {bytes} bytes, {:.6} s, waiting {:.6} s",
            site.site, site.time_s, site.wait_s
        )
    });
    let waits = summary
        .waits
        .iter()
        .map(|wait| format!("rank {} waits for {:?}: {:.6} s", wait.rank, wait.kind, wait.time_s));
    let hot = summary
        .hotspots
        .iter()
        .take(3)
        .map(|spot| format!("samples in {}: {:.3} s", spot.function, spot.time_s));
    let mut lines: Vec<_> = sites.chain(waits).chain(hot).collect();
    lines.sort();
    insta::assert_snapshot!(text + &lines.join("\n"));
    Ok(())
}

#[test]
fn the_study_opens_with_the_same_numbers() -> std::fmt::Result {
    let (folder, hash) = example("study");
    let study = scaling::open(&[folder.path().to_owned()], &scaling::Options::default()).unwrap();
    let mut text = format!("files {hash:016x}\n");
    for series in &study.series {
        writeln!(text, "{}", series.label)?;
        for point in &series.points {
            let (time, imbalance) = (point.time_s.unwrap(), point.loss.as_ref().map(|loss| loss.imbalance_s));
            write!(
                text,
                "  {} ranks, {} runs: {time:.6} s, speedup {:.4}",
                point.ranks, point.repeats, point.speedup
            )?;
            writeln!(text, ", efficiency {:.4}, imbalance {imbalance:.6?} s", point.efficiency)?;
        }
    }
    insta::assert_snapshot!(text);
    Ok(())
}

#[test]
fn a_later_version_of_either_is_refused_by_name() {
    let refusal = "it has format version 2, and this ptrace-run reads version 1. Use a newer one";
    let ((trace, _), (study, _)) = (example("mt2d"), example("study"));
    for file in ["rank-0.trace", "rank-1.trace"].map(|name| trace.path().join(name)) {
        let bytes = fs::read(&file).unwrap();
        fs::write(file, [b"ptracerk\x02\0\0\0", bytes.strip_prefix(b"ptracerk\x01\0\0\0").unwrap()].concat())
            .unwrap();
    }
    assert!(read::open(trace.path()).is_err_and(|error| error.to_string().ends_with(refusal)));

    let manifest = study.path().join("study.json");
    fs::write(&manifest, fs::read_to_string(&manifest).unwrap().replace("\"format\": 1,", "\"format\": 2,"))
        .unwrap();
    let opened = scaling::open(&[manifest], &scaling::Options::default());
    assert!(opened.is_err_and(|error| error.to_string().ends_with(refusal)));
}
