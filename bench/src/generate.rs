//! Writes the trace of a run that is too large to make here: a stencil on a ring of ranks, with an
//! allreduce each step and a load that grows with the rank.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use ptrace_format::folder::{LAUNCH_FILE, Launch, record_file};
use ptrace_format::items::{Codec, Field, Fields, Item, Ticks};
use ptrace_format::notes::{Anchor, Communicator, Group, Host, Module, Note, Process, Site, Usage};
use ptrace_format::storage::{ChunkHeader, SLOT_CAPACITY, file_header};
use ptrace_format::{functions, stable_hash};

const SITES: [&str; 6] =
    ["MPI_Init", "MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Allreduce", "MPI_Finalize"];
const CALLS_PER_STEP: u64 = 4;
const RANKS_PER_HOST: u32 = 100;
const NANOS_PER_TICK: u64 = 3;
const START: Ticks = 1_000_000;
const STEP: Ticks = 4000;

pub fn write(folder: &Path, ranks: u32, calls: u64) {
    fs::create_dir(folder).unwrap();
    let launch = Launch { command: vec!["generated".into()], date: 1_800_000_000, key: String::new() };
    fs::write(folder.join(LAUNCH_FILE), serde_json::to_vec(&launch).unwrap()).unwrap();
    for rank in 0..ranks {
        let mut file = BufWriter::new(File::create_new(record_file(folder, rank)).unwrap());
        file.write_all(&file_header()).unwrap();
        Generator {
            file,
            rank,
            ranks,
            steps: calls / u64::from(ranks) / CALLS_PER_STEP,
            writer: Writer::default(),
        }
        .write();
    }
}

struct Generator {
    file: BufWriter<File>,
    rank: u32,
    ranks: u32,
    steps: u64,
    writer: Writer,
}

#[derive(Default)]
struct Writer {
    codec: Codec,
    bytes: Vec<u8>,
    fields: [Fields; SITES.len()],
}

impl Writer {
    fn call(&mut self, site: u32, enter: Ticks, leave: Ticks, fields: &[(Field, i64)], handles: &[u64]) {
        self.codec.encode(&mut self.bytes, Item::Enter { site, time: enter });
        for &(field, value) in fields {
            self.codec.set(&mut self.bytes, &mut self.fields[site as usize], field, value);
        }
        handles.iter().for_each(|&handle| self.codec.encode(&mut self.bytes, Item::Handle(handle)));
        self.codec.encode(&mut self.bytes, Item::Leave { time: leave });
    }
}

impl Generator {
    fn write(mut self) {
        let end = START + self.steps * STEP + 100;
        let notes: Vec<u8> = self.notes(end).iter().flat_map(Note::encode).collect();
        self.append(0, &notes, end);
        self.writer.call(0, START / 2, START, &[], &[]);
        for step in 0..self.steps {
            self.step(step);
            if self.writer.bytes.len() > SLOT_CAPACITY - 1000 {
                self.flush();
            }
        }
        self.writer.call(5, end - 50, end, &[], &[]);
        self.flush();
    }

    /// When a rank has done a step's computing.
    fn arrival(&self, rank: u32, step: u64) -> Ticks {
        let noise = stable_hash(step.to_le_bytes().into_iter().chain(rank.to_le_bytes())) >> 55;
        START + step * STEP + 2000 + 1000 * u64::from(rank) / u64::from(self.ranks) + noise
    }

    fn step(&mut self, step: u64) {
        let (left, right) = ((self.rank + self.ranks - 1) % self.ranks, (self.rank + 1) % self.ranks);
        let (own, world) = (self.arrival(self.rank, step), (Field::Comm, 1));
        let received = (own + 60).max(self.arrival(left, step) + 150);
        self.writer.call(1, own, own + 15, &[world, (Field::Source, left.into())], &[1]);
        self.writer.call(
            2,
            own + 20,
            own + 45,
            &[world, (Field::Peer, right.into()), (Field::Bytes, 4096)],
            &[2],
        );
        self.writer.call(3, own + 50, received, &[], &[1, 2]);
        self.writer.call(4, received + 20, START + (step + 1) * STEP - 200, &[world, (Field::Bytes, 8)], &[]);
    }

    fn notes(&self, end: Ticks) -> Vec<Note> {
        let host_number = self.rank / RANKS_PER_HOST;
        let host = Host {
            name: format!("node{host_number:03}"),
            key: host_number.into(),
            logical_cores: Some(RANKS_PER_HOST),
            ..Host::default()
        };
        let anchor = |time| {
            Note::Anchor(Anchor { time, monotonic: time * NANOS_PER_TICK, calendar: time * NANOS_PER_TICK })
        };
        let site = |(number, name): (u64, &str)| {
            let (role, shape) = functions::all().find(|function| function.name == name).unwrap().meaning();
            Note::Site(Site {
                function: name.into(),
                role,
                shape,
                module: Some(0),
                address: 0x1000 + 0x40 * number,
            })
        };
        let usage = |part: u64| {
            let time = START + (end - START) * part / 8;
            let cpu = time * NANOS_PER_TICK;
            Note::Usage(Usage { time, cpu, main_cpu: cpu, resident_bytes: 50 << 20, ..Usage::default() })
        };
        let mut notes = vec![
            Note::Process(Box::new(Process {
                world_size: self.ranks,
                host,
                call_cost: 30.0,
                poll_cost: 15.0,
                ..Process::default()
            })),
            anchor(0),
            anchor(end),
            Note::ClockOffset { local: START, reference: START, round_trip: 0 },
            Note::Module(Module { path: "stencil".into(), ..Module::default() }),
            Note::Communicator(Communicator {
                id: 1,
                group: Group::of(0..self.ranks as i32),
                ..Communicator::default()
            }),
            Note::Started { time: START, stream: 1 },
            Note::Finalizing { time: end - 50 },
        ];
        notes.extend((0..).zip(SITES).map(site).chain((0..=8).map(usage)).chain([Note::Closed]));
        notes
    }

    fn flush(&mut self) {
        let bytes = std::mem::take(&mut self.writer.bytes);
        self.append(1, &bytes, self.writer.codec.time());
    }

    fn append(&mut self, stream: u32, bytes: &[u8], time: Ticks) {
        let length = bytes.len() as u32;
        self.file.write_all(&ChunkHeader { stream, stored: length, length, time }.encode()).unwrap();
        self.file.write_all(bytes).unwrap();
    }
}
