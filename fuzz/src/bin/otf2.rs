//! An OTF2 archive. The seeds are our own export, also dressed as Score-P's and EZTrace's.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use ptrace_analyzer::export::{self, Format};
use ptrace_analyzer::read;
use ptrace_fuzz::{folder_of, parts, recording, scratch, seed_trace, use_trace};

/// As long as the region by which EZTrace is known.
const TEXT: &str = "=<hostile>\x1b[2J..";

/// A location's own definitions: a mapping of regions and two clock offsets.
const LOCAL: &[u8] = b"\x03\x42\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x05\x08\x03\x01\x01\x01\x01\x63\x01\x02\
    \x06\x0a\0\0\0\0\0\0\0\0\x01\x05\x06\x0a\0\0\0\x01\0\0\0\0\x01\x09\x02\x01";

fn replace(bytes: &mut [u8], old: &str, new: &str) {
    for at in memchr::memmem::find_iter(bytes, old).collect::<Vec<_>>() {
        bytes[at..][..new.len()].copy_from_slice(new.as_bytes());
    }
}

static FILES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let (trace, archive) = (scratch("trace"), scratch("archive"));
    recording::everything(TEXT).iter().for_each(|rank| rank.save(&trace));
    export::write(&*read::open(&trace).unwrap(), &Default::default(), Format::Otf2, &archive, &|_| {})
        .unwrap();
    let locations = fs::read_dir(archive.join("traces")).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = locations.map(|name| format!("traces/{}", name.display())).collect();
    names.sort();
    names.splice(..0, ["traces.otf2".into(), "traces.def".into()]);

    let mut files: Vec<_> = names.iter().map(|name| fs::read(archive.join(name)).unwrap()).collect();
    seed_trace(&files);
    replace(&mut files[1], "ptrace-run::run", "-");
    replace(&mut files[0], "ptrace-run", "Score-P");
    files[2] = LOCAL.into();
    seed_trace(&files);
    replace(&mut files[1], TEXT, "EZTrace finalize");
    seed_trace(&files);
    names
});

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&FILES), |input: &[u8]| {
    let names: Vec<&str> = FILES.iter().map(String::as_str).collect();
    use_trace(&folder_of(&names, parts(input).skip(1)), input);
});
