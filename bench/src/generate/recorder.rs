//! Writes one rank's file, as the tracer would.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use ptrace_format::folder::record_file;
use ptrace_format::inside::{Code, Inside, Sample, Samples};
use ptrace_format::items::{Codec, Field, Fields, Item, Status, Ticks};
use ptrace_format::notes::{Anchor, Communicator, Group, Host, Module, Note, Process, Site, Usage};
use ptrace_format::storage::{ChunkHeader, SLOT_CAPACITY, file_header};
use ptrace_format::{functions, stable_hash};

/// Each is called at one site.
#[derive(Clone, Copy, Debug)]
pub enum Function {
    Init,
    Irecv,
    Isend,
    Waitall,
    Allreduce,
    Finalize,
    Send,
    Recv,
}

const FUNCTIONS: [Function; 8] = {
    use Function::*;
    [Init, Irecv, Isend, Waitall, Allreduce, Finalize, Send, Recv]
};
const RANKS_PER_HOST: u32 = 100;
const NANOS_PER_TICK: u64 = 3;
const NOTES: u32 = 0;
const CALLS: u32 = 1;
const SAMPLES_PER_SECOND: u64 = 200;

pub const SECOND: Ticks = 1_000_000_000 / NANOS_PER_TICK;
/// When every rank leaves `MPI_Init`.
pub const START: Ticks = 1_000_000;

pub struct Recorder {
    pub rank: u32,
    pub ranks: u32,
    file: BufWriter<File>,
    codec: Codec,
    bytes: Vec<u8>,
    fields: [Fields; FUNCTIONS.len()],
}

impl Recorder {
    pub fn new(folder: &Path, rank: u32, ranks: u32) -> Self {
        let mut file = BufWriter::new(File::create_new(record_file(folder, rank)).unwrap());
        file.write_all(&file_header()).unwrap();
        let (codec, bytes, fields) = Default::default();
        let mut recorder = Self { rank, ranks, file, codec, bytes, fields };
        recorder.describe();
        recorder.enter(Function::Init, START / 2, &[]).leave(START);
        recorder
    }

    /// A call on `MPI_COMM_WORLD`.
    pub fn enter(&mut self, function: Function, time: Ticks, fields: &[(Field, i64)]) -> &mut Self {
        self.put(Item::Enter { site: function as u32, time });
        for &(field, value) in [(Field::Comm, 1)].iter().chain(fields) {
            self.codec.set(&mut self.bytes, &mut self.fields[function as usize], field, value);
        }
        self
    }

    pub fn requests(&mut self, handles: impl IntoIterator<Item = u64>) -> &mut Self {
        handles.into_iter().for_each(|handle| self.put(Item::Handle(handle)));
        self
    }

    pub fn received_from(&mut self, source: u32) -> &mut Self {
        self.put(Item::Status(Status { source: source as i32, ..Status::default() }));
        self
    }

    pub fn leave(&mut self, time: Ticks) {
        self.put(Item::Leave { time });
    }

    pub fn finalize(mut self, time: Ticks) {
        self.enter(Function::Finalize, time, &[]).leave(time + 50);
        self.note(Note::Finalizing { time }, time);
        self.end(time + 50);
    }

    /// Ends the record, with a reading and a batch of samples for each second that it has lasted.
    pub fn end(mut self, end: Ticks) {
        self.flush();
        let (seconds, length) = ((end - START) / SECOND, end - START);
        let readings = seconds.max(8);
        for time in (0..=readings).map(|reading| START + length / readings * reading) {
            let cpu = time * NANOS_PER_TICK;
            let usage = Usage { time, cpu, main_cpu: cpu, resident_bytes: 50 << 20, ..Usage::default() };
            self.note(Note::Usage(usage), time);
        }
        (0..seconds).for_each(|second| self.sample(START + second * SECOND));
        self.note(anchor(end), end);
        self.note(Note::Closed, end);
    }

    fn sample(&mut self, from: Ticks) {
        let sample = |nth: u64| Sample {
            after: if nth == 0 { from } else { SECOND / SAMPLES_PER_SECOND },
            caller: Sample::OUTERMOST,
            code: Code { module: 1, address: 0x8000 + (stable_hash((from + nth).to_le_bytes()) >> 52) },
            core: (self.rank % RANKS_PER_HOST) as u16,
        };
        let (period_ns, samples) =
            ((1_000_000_000 / SAMPLES_PER_SECOND) as u32, (0..SAMPLES_PER_SECOND).map(sample).collect());
        self.note(Note::Inside(Inside::Samples(Samples { thread: 1, period_ns, samples })), from);
    }

    fn describe(&mut self) {
        let host_number = self.rank / RANKS_PER_HOST;
        let host = Host {
            name: format!("node{host_number:03}"),
            key: host_number.into(),
            logical_cores: Some(RANKS_PER_HOST),
            ..Host::default()
        };
        let process =
            Process { world_size: self.ranks, host, call_cost: 30.0, poll_cost: 15.0, ..Process::default() };
        let module = Module { path: "generated".into(), ..Module::default() };
        let world = Communicator { id: 1, group: Group::of(0..self.ranks as i32), ..Communicator::default() };
        let site = |called: Function| {
            let function = format!("MPI_{called:?}");
            let (role, shape) = functions::all().find(|known| known.name == function).unwrap().meaning();
            Note::Site(Site {
                function,
                role,
                shape,
                module: Some(0),
                address: 0x1000 + 0x40 * called as u64,
            })
        };
        let notes = [
            Note::Process(Box::new(process)),
            anchor(0),
            Note::ClockOffset { local: START, reference: START, round_trip: 0 },
            Note::Module(module.clone()),
            Note::Inside(Inside::Module(module)),
            Note::Inside(Inside::MainThread(1)),
            Note::Communicator(world),
            Note::Started { time: START, stream: CALLS },
        ];
        let bytes: Vec<u8> = notes.iter().chain(&FUNCTIONS.map(site)).flat_map(Note::encode).collect();
        self.append(NOTES, &bytes, START);
    }

    fn put(&mut self, item: Item) {
        self.codec.encode(&mut self.bytes, item);
        if self.bytes.len() > SLOT_CAPACITY - 1000 {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let bytes = std::mem::take(&mut self.bytes);
        self.append(CALLS, &bytes, self.codec.time());
    }

    fn note(&mut self, note: Note, time: Ticks) {
        self.append(NOTES, &note.encode(), time);
    }

    fn append(&mut self, stream: u32, bytes: &[u8], time: Ticks) {
        let length = bytes.len() as u32;
        self.file.write_all(&ChunkHeader { stream, stored: length, length, time }.encode()).unwrap();
        self.file.write_all(bytes).unwrap();
    }
}

fn anchor(time: Ticks) -> Note {
    Note::Anchor(Anchor { time, monotonic: time * NANOS_PER_TICK, calendar: time * NANOS_PER_TICK })
}
