//! What passes a limit is refused by name, before time or memory is spent on it.

use std::io::Write;

use flate2::write::GzEncoder;
use ptrace_analyzer::export::{self, Format};
use ptrace_analyzer::limits::*;
use ptrace_analyzer::network::topology::Topology;
use ptrace_format::notes::{Communicator, Group, Host, Note, Process};

use super::*;

#[track_caller]
fn assert_exceeds<T>(outcome: Result<T>, limit: Limit) {
    assert_refused(outcome, &Exceeded(limit).to_string());
    assert!(
        include_str!("../../../docs/limits.md").contains(&format!("| {limit} |")),
        "{limit} is not documented"
    );
}

/// Takes no room on the disk.
fn huge(name: &str, limit: Limit) -> (TempDir, PathBuf) {
    let (folder, path) = file(name, "");
    fs::File::create(&path).and_then(|file| file.set_len(limit.most + 1)).unwrap();
    (folder, path)
}

fn open_with(world_size: u32, text: &str, change: impl FnOnce(&mut Recording)) -> Result<()> {
    let mut recording = Recording::new(0, world_size, text);
    change(&mut recording);
    recording.finalize();
    read::open(saved(&[recording]).path()).map(drop)
}

#[test]
fn of_our_own_traces() {
    assert_exceeds(open_with(RANKS.most as u32 + 1, "app", |_| {}), RANKS);
    assert_exceeds(open_with(RANKS_WITHOUT_FILES.most as u32 + 2, "app", |_| {}), RANKS_WITHOUT_FILES);
    assert_exceeds(open_with(1, &"a".repeat(NAME.most as usize + 1), |_| {}), NAME);
    assert_exceeds(open_with(1, "app", |rank| rank.now = LENGTH.most), LENGTH);
    assert_exceeds(open_with(1000, "app", |rank| rank.now = LENGTH.most / 4 * 3), LENGTH_IN_ALL);
    let host = Host { logical_cores: Some(u32::MAX), ..Host::default() };
    let process = Box::new(Process { world_size: 1, host, ..Process::default() });
    assert_exceeds(open_with(1, "app", |rank| _ = rank.note(Note::Process(process))), CORES);
    let crowd = Communicator { group: Group::of(0..=RANKS.most as i32), ..Communicator::default() };
    assert_exceeds(open_with(1, "app", |rank| _ = rank.note(Note::Communicator(crowd))), RANKS);
}

#[test]
fn of_otf2() {
    let archive = |change: &dyn Fn(&mut ptrace_analyzer::model::Run)| {
        let mut trace = ptrace_analyzer::builder::TraceBuilder::with_ranks(1).build();
        change(&mut trace.run);
        let folder = TempDir::new().unwrap();
        export::write(&trace, &Default::default(), Format::Otf2, folder.path(), &|_| {}).unwrap();
        folder
    };
    // Each is a few bytes that define a further thread of the first process.
    let folder = archive(&|_| {});
    let mut definitions = fs::read(folder.path().join("traces.def")).unwrap();
    let ending = definitions.split_off(definitions.len() - 2);
    for id in 1000..=1000 + THREADS.most as u32 {
        let [low, middle, high, _] = id.to_le_bytes();
        definitions.extend([14, 9, 3, low, middle, high, 0, 1, 1, 1, 0]);
    }
    fs::write(folder.path().join("traces.def"), [definitions, ending].concat()).unwrap();
    assert_exceeds(read::open(folder.path()), THREADS);
}

#[test]
fn of_paraver() {
    let open = |name: &str, bytes: &[u8]| read::open(&file(name, bytes).1);
    let with_header = |length: &str, tasks: &str| {
        open("a.prv", format!("#Paraver (date):{length}:1(1):1:1({tasks})\n1:1:1:1:1:0:5:1\n").as_bytes())
    };
    assert!(with_header("5", "1:1").is_ok());
    assert_exceeds(with_header("99999999999999", "1:1"), LENGTH);
    assert_exceeds(with_header("5", "70000:1"), THREADS);
    assert_exceeds(with_header("5", &["65000:1"; 100].join(",")), THREADS_IN_ALL);
    assert_exceeds(with_header("5", &vec!["1:1"; RANKS.most as usize + 1].join(",")), RANKS);
    assert_exceeds(read::open(&huge("a.prv", PARAVER_LINE).1), PARAVER_LINE);

    let gzip = |text: &str| {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::best());
        encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).unwrap()
    };
    let bomb = [gzip(PARAVER_RECORDS), gzip(&("#".repeat(1 << 18) + "\n")).repeat(100)].concat();
    assert_exceeds(open("a.prv.gz", &bomb), GZIP_RATIO);

    let (folder, _) = huge("a.pcf", NAMES);
    fs::write(folder.path().join("a.prv"), PARAVER_RECORDS).unwrap();
    assert_exceeds(read::open(&folder.path().join("a.prv")), NAMES);
}

#[test]
fn of_tables_and_studies() {
    let open = |text: String| uses::study(&file("times.csv", text).1, false);
    assert_exceeds(uses::study(&huge("times.csv", TABLE).1, false), TABLE);
    assert_exceeds(uses::study(Path::new("/dev/zero"), false), TABLE);
    assert_exceeds(open(format!("ranks,time\n{}", "1,2\n".repeat(TABLE_LINES.most as usize))), TABLE_LINES);
    assert_exceeds(open(format!("ranks,time{}\n1,2\n", ",a".repeat(1000))), TABLE_COLUMNS);
    assert_exceeds(open(format!("ranks,time{}\n{}", ",a".repeat(900), "1,2\n".repeat(2000))), TABLE_CELLS);
    assert_exceeds(open(format!("ranks{}\n{}", ",1".repeat(2000), "a,2\n".repeat(900))), TABLE_CELLS);
    assert_exceeds(uses::study(&huge("study.json", STUDY).1, false), STUDY);
}

#[test]
fn of_topologies() {
    let open = |text: String| Topology::read(&file("topology.conf", text).1, None);
    assert_exceeds(Topology::read(&huge("topology.conf", TOPOLOGY).1, None), TOPOLOGY);
    assert_exceeds(open("SwitchName=s Nodes=a[0-9999]b[0-9999]".into()), TOPOLOGY_NAMES);
    assert_exceeds(open(format!("SwitchName=s Nodes=a[0-999999]{}", "[1]".repeat(300))), TOPOLOGY_NAME);
    let chain: String = (0..300).map(|nth| format!("SwitchName=s{nth} Switches=s{}\n", nth + 1)).collect();
    assert_refused(open(chain + "SwitchName=s300"), &format!("more than {TOPOLOGY_LEVELS}"));
}
