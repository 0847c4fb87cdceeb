//! A Paraver trace. Now and then it is compressed, here, so that gzip's checksum hides nothing.
#![no_main]

use std::io::Read;

use flate2::Compression;
use flate2::read::GzEncoder;
use ptrace_fuzz::{folder_of, parts, project_file, seed_trace, use_trace, uses};

fn seeds() {
    let [records, labels] =
        ["prv", "pcf"].map(|kind| project_file(&format!("analyzer/tests/hostile/samples/small.{kind}")));
    let nodes = format!("LEVEL NODE SIZE 2\n{}\nsecond\n", uses::HOSTILE).into_bytes();
    seed_trace(&[&records, &labels, &nodes]);
    let more = "c:1:2:1:1\nc:1:3:1:2\ni:1:4:2:1:3:2\n2:1:1:1:2:900:50000002:7:50100004:4\n2:1:1:1:1:950:40000003:1\n";
    let threaded = String::from_utf8(records).unwrap().replace("(1:1,", "(2:1,") + more;
    seed_trace(&[threaded.as_bytes(), &labels]);
}

libfuzzer_sys::fuzz_target!(init: seeds(), |input: &[u8]| {
    let (mut records, mut name) = (parts(input).nth(1).unwrap().to_vec(), "a.prv");
    if input.len().is_multiple_of(16) {
        let plain = std::mem::take(&mut records);
        GzEncoder::new(&plain[..], Compression::fast()).read_to_end(&mut records).unwrap();
        name = "a.prv.gz";
    }
    let folder = folder_of(&[name, "a.pcf", "a.row"], [&records[..]].into_iter().chain(parts(input).skip(2)));
    use_trace(&folder.join(name), input);
});
