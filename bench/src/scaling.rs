//! How fast `scaling` answers once its runs have been analyzed.

use ptrace_tests::{Scratch, run};

use crate::generate::Pattern;
use crate::measure::{at_most, interleaved, seconds};

pub fn hundred_runs() {
    let scratch = Scratch::default();
    let mut arguments = vec!["scaling".to_owned()];
    for (ranks, repeat) in (1..=10).flat_map(|power| (0..10).map(move |repeat| (1 << power, repeat))) {
        let name = format!("run-{ranks}-{repeat}");
        Pattern::Stencil.write(&scratch.path(&name), ranks, 100_000);
        arguments.push(name);
    }
    run(&mut scratch.tool(&arguments)).success();
    let [time] = interleaved(5, [&mut || seconds(&mut scratch.tool(&arguments))]);
    at_most("scaling on 100 analyzed runs", time, 1.0, "s", "2 to 1,024 ranks, 100,000 calls each");
}
