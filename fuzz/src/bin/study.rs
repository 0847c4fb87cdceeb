//! A study's list of runs. Those whose folder is `run` have a trace.
#![no_main]

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use ptrace_fuzz::{project_file, recording, scratch, seed, uses};
use serde_json::{Value, json};

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut study: Value = serde_json::from_slice(&project_file("traces/study/study.json")).unwrap();
    study["runs"].as_array_mut().unwrap().truncate(6);
    seed(&[study.to_string()]);
    for (nth, run) in study["runs"].as_array_mut().unwrap().iter_mut().enumerate() {
        run["folder"] = json!("run");
        run["params"][0] = json!({"name": "n", "value": (1 + nth / 3).to_string()});
        run["env"] = json!([{"name": "OMP_NUM_THREADS", "value": "2"}, {"name": uses::HOSTILE, "value": uses::HOSTILE}]);
    }
    (study["command"][0], study["runs"][5]["failure"]) = (json!(uses::HOSTILE), json!(uses::HOSTILE));
    seed(&[study.to_string()]);
    study["weak"] = json!(true);
    seed(&[study.to_string()]);

    let folder = scratch("study");
    recording::everything(uses::HOSTILE).iter().for_each(|rank| rank.save(&folder.join("run/trace")));
    folder
});

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&FOLDER), |input: &[u8]| {
    fs::write(FOLDER.join("study.json"), input).unwrap();
    uses::study(&FOLDER, false).ok();
});
