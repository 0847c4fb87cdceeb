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

pub const SECOND: Ticks = 1_000_000_000 / NANOS_PER_TICK;
/// When every rank leaves `MPI_Init`.
pub const START: Ticks = 1_000_000;

pub struct Recorder {
    pub rank: u32,
    pub ranks: u32,
    file: BufWriter<File>,
    codec: Codec,
    /// By stream: what is not yet in a chunk.
    pending: [Vec<u8>; 2],
    fields: [Fields; FUNCTIONS.len()],
}

impl Recorder {
    pub fn new(folder: &Path, rank: u32, ranks: u32) -> Self {
        let mut file = BufWriter::new(File::create_new(record_file(folder, rank)).unwrap());
        file.write_all(&file_header()).unwrap();
        let (codec, pending, fields) = Default::default();
        let mut recorder = Self { rank, ranks, file, codec, pending, fields };
        recorder.describe();
        recorder.enter(Function::Init, START / 2, &[]).leave(START);
        recorder
    }

    /// A call on `MPI_COMM_WORLD`.
    pub fn enter(&mut self, function: Function, time: Ticks, fields: &[(Field, i64)]) -> &mut Self {
        self.put(Item::Enter { site: function as u32, time });
        for &(field, value) in [(Field::Comm, 1)].iter().chain(fields) {
            self.codec.set(
                &mut self.pending[CALLS as usize],
                &mut self.fields[function as usize],
                field,
                value,
            );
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
        self.note(&Note::Finalizing { time });
        self.end(time + 50);
    }

    /// Samples the whole run as often as the tracer would, which is less often as it lasts.
    pub fn sample(&mut self, end: Ticks) {
        for second in 0..(end - START) / SECOND {
            let (from, count) = (START + second * SECOND, 208 >> (second / 8).max(1).ilog(4).min(4));
            let sample = |nth: u64| Sample {
                after: if nth == 0 { from } else { SECOND / count },
                caller: Sample::OUTERMOST,
                code: Code { module: 1, address: 0x8000 + (stable_hash((from + nth).to_le_bytes()) >> 52) },
                core: (self.rank % RANKS_PER_HOST) as u16,
            };
            let (period_ns, samples) = ((1_000_000_000 / count) as u32, (0..count).map(sample).collect());
            self.note(&Note::Inside(Inside::Samples(Samples { thread: 1, period_ns, samples })));
        }
    }

    /// Ends the record, with a reading of its CPU time for each second that it has lasted.
    pub fn end(mut self, end: Ticks) {
        let readings = ((end - START) / SECOND).max(8);
        for time in (0..=readings).map(|reading| START + (end - START) / readings * reading) {
            let cpu = time * NANOS_PER_TICK;
            self.note(&Note::Usage(Usage {
                time,
                cpu,
                main_cpu: cpu,
                resident_bytes: 50 << 20,
                ..Usage::default()
            }));
        }
        self.note(&anchor(end));
        self.note(&Note::Closed);
        self.flush(CALLS, end);
        self.flush(NOTES, end);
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
        notes.iter().chain(&FUNCTIONS.map(site)).for_each(|note| self.note(note));
    }

    fn put(&mut self, item: Item) {
        self.codec.encode(&mut self.pending[CALLS as usize], item);
        self.flush_if_full(CALLS);
    }

    fn note(&mut self, note: &Note) {
        self.pending[NOTES as usize].extend(note.encode());
        self.flush_if_full(NOTES);
    }

    fn flush_if_full(&mut self, stream: u32) {
        if self.pending[stream as usize].len() > SLOT_CAPACITY - 4000 {
            self.flush(stream, self.codec.time());
        }
    }

    fn flush(&mut self, stream: u32, time: Ticks) {
        let bytes = &mut self.pending[stream as usize];
        let length = bytes.len() as u32;
        self.file.write_all(&ChunkHeader { stream, stored: length, length, time }.encode()).unwrap();
        self.file.write_all(bytes).unwrap();
        bytes.clear();
    }
}

fn anchor(time: Ticks) -> Note {
    Note::Anchor(Anchor { time, monotonic: time * NANOS_PER_TICK, calendar: time * NANOS_PER_TICK })
}
