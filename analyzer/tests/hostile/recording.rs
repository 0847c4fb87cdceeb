//! Writes small traces in our own format, as the tracer would or as it never would.

use std::fs;
use std::path::Path;

use ptrace_format::folder::{LAUNCH_FILE, Launch, NAMES_FILE, record_file};
use ptrace_format::inside::{Code, Inside, Owner, Resources, Sample, Samples, SpanKind};
use ptrace_format::items::{ANY, Codec, Field, Fields, Item, Status, Ticks};
use ptrace_format::notes::{Anchor, Communicator, Group, Host, Module, Note, Process, Site, Usage};
use ptrace_format::storage::{ChunkHeader, SLOT_CAPACITY, file_header};
use ptrace_format::transport::{Lane, Route, Transfer, TransportNote};
use serde_json::json;

/// What a call takes, and the compute before it on rank 0. A tick is a nanosecond.
pub const STEP: Ticks = 100_000;

/// The streams after the notes.
const MAIN: usize = 1;
const WORKER: usize = 2;
const SPANS: usize = 3;
const QUEUE: usize = 4;

/// One rank's streams. Its host, its program, and each of its sites and spans are named after `text`.
pub struct Recording {
    pub rank: u32,
    pub streams: [Vec<u8>; 5],
    pub now: Ticks,
    text: String,
    codecs: [Codec; 5],
    sites: u32,
}

fn module(text: &str) -> Module {
    Module { path: format!("/nowhere/{text}"), build_id: "00".into() }
}

fn anchor(time: Ticks) -> Note {
    Note::Anchor(Anchor { time, monotonic: time, calendar: time })
}

impl Recording {
    /// A rank that has left `MPI_Init`. The world is communicator 1.
    pub fn new(rank: u32, world_size: u32, text: &str) -> Self {
        let (streams, codecs) = Default::default();
        let mut this = Self { rank, streams, now: 1, text: text.into(), codecs, sites: 0 };
        let some = Some(text.to_owned());
        let (os, cpu_model, cores) = (some.clone(), some.clone(), Some(2));
        let name = format!("{text}{rank}");
        let host = Host {
            name,
            key: rank.into(),
            os,
            cpu_model,
            logical_cores: cores,
            physical_cores: cores,
            memory_bytes: None,
        };
        let process = Process {
            world_size,
            host,
            affinity: vec![0],
            mpi_library: some,
            call_cost: 30.0,
            poll_cost: 10.0,
        };
        this.note(Note::Process(Box::new(process))).note(anchor(1)).note(Note::Module(module(text)));
        let group = Group::of(0..world_size.min(1 << 16) as i32);
        this.note(Note::Communicator(Communicator { id: 1, group, ..Communicator::default() }));
        let time = this.call("MPI_Init", &[], &[]).now;
        this.note(anchor(time)).note(Note::Started { time, stream: MAIN as u32 });
        this.note(Note::ClockOffset { local: time, reference: time, round_trip: 10 });
        this
    }

    pub fn note(&mut self, note: Note) -> &mut Self {
        self.streams[0].extend(note.encode());
        self
    }

    fn inside(&mut self, note: Inside) -> &mut Self {
        self.note(Note::Inside(note))
    }

    fn items(&mut self, stream: usize, items: &[Item]) -> &mut Self {
        items.iter().for_each(|&item| self.codecs[stream].encode(&mut self.streams[stream], item));
        self
    }

    /// Enters a call on the world, at a site of its own. Higher ranks compute for longer.
    fn enter_on(&mut self, stream: usize, name: &str, fields: &[(Field, i64)], items: &[Item]) -> &mut Self {
        let function = ptrace_format::functions::all().find(|function| function.name == name).unwrap();
        let ((role, shape), site) = (function.meaning(), self.sites);
        self.note(Note::Site(Site {
            function: name.into(),
            role,
            shape,
            module: Some(0),
            address: site.into(),
        }));
        (self.sites, self.now) = (site + 1, self.now + STEP * (1 + u64::from(self.rank)));
        self.items(stream, &[Item::Enter { site, time: self.now }]);
        let mut known = Fields::default();
        for &(field, value) in [(Field::Comm, 1)].iter().chain(fields) {
            self.codecs[stream].set(&mut self.streams[stream], &mut known, field, value);
        }
        self.now += STEP * (2 - u64::from(self.rank.min(1)));
        self.items(stream, items)
    }

    pub fn enter(&mut self, name: &str, fields: &[(Field, i64)], items: &[Item]) -> &mut Self {
        self.enter_on(MAIN, name, fields, items)
    }

    pub fn call(&mut self, name: &str, fields: &[(Field, i64)], items: &[Item]) -> &mut Self {
        let time = self.enter(name, fields, items).now;
        self.items(MAIN, &[Item::Leave { time }])
    }

    /// Many calls from one site.
    pub fn repeat(&mut self, name: &str, count: usize) -> &mut Self {
        let site = self.call(name, &[], &[]).sites - 1;
        for _ in 1..count {
            self.now += 2 * STEP;
            self.items(MAIN, &[Item::Enter { site, time: self.now - STEP }, Item::Leave { time: self.now }]);
        }
        self
    }

    /// Each kind of call once, with the other of two ranks.
    pub fn every_call(&mut self) -> &mut Self {
        use Field::*;
        let other = i64::from(1 - self.rank);
        let (to, from) =
            ([(Peer, other), (Tag, 7), (Bytes, 64), (Count, 1)], [(Source, other), (SourceTag, 7)]);
        let [first, second, peer] = [1, 2, other as u64].map(Item::Handle);
        let status = Item::Status(Status { position: 0, source: other as i32, tag: 7 });
        self.call("MPI_Irecv", &[(Source, ANY), (SourceTag, ANY)], &[first]).call(
            "MPI_Issend",
            &to,
            &[second],
        );
        let (polled, start) = (Item::Polled { site: 1, count: 9, inside: 50 }, self.now);
        self.items(MAIN, &[polled, Item::Fold { first: start, last: start + 90, work: 0 }]);
        self.call("MPI_Waitall", &[], &[first, second, status]).call(
            "MPI_Sendrecv",
            &[&to[..], &from].concat(),
            &[],
        );
        self.call("MPI_Bsend", &to, &[]).call("MPI_Mprobe", &from, &[first]).call("MPI_Mrecv", &[], &[first]);
        self.call("MPI_Psend_init", &to, &[first]).call("MPI_Precv_init", &from, &[second]);
        self.call("MPI_Startall", &[], &[first, second]).call("MPI_Pready", &[(Count, 1)], &[first]);
        self.call("MPI_Request_free", &[], &[first]).call("MPI_Wait", &[], &[second]);
        self.call("MPI_Bcast", &[(Bytes, 8)], &[]).call("MPI_Scan", &[(Bytes, 8)], &[]);
        self.call("MPI_Ialltoallv", &[(Bytes, 3)], &[first, second, first]).call("MPI_Wait", &[], &[first]);
        let ring = Communicator {
            id: 2,
            group: Group::of(0..2),
            remote_group: None,
            sources: Some(vec![other as u32]),
        };
        self.note(Note::Communicator(ring)).note(Note::Duplicate { id: 3, of: 2 });
        let (group, remote_group) = (Group::of([self.rank as i32]), Some(Group::of([other as i32])));
        self.note(Note::Communicator(Communicator { id: 4, group, remote_group, sources: None }));
        self.call("MPI_Neighbor_alltoall", &[(Comm, 3), (Bytes, 8)], &[]).call(
            "MPI_Allreduce",
            &[(Comm, 4)],
            &[],
        );
        self.call("MPI_Win_post", &[], &[peer]).call("MPI_Win_start", &[], &[peer]).call("MPI_Put", &to, &[]);
        self.call("MPI_Win_complete", &[], &[]).call("MPI_Win_wait", &[], &[]).call(
            "MPI_Win_fence",
            &[],
            &[],
        );
        self.call("MPI_Win_lock", &to, &[]).call("MPI_Win_unlock", &to, &[]).call("MPI_File_write", &to, &[]);
        self.call("MPI_Pcontrol", &[], &[]).call("MPI_Barrier", &[], &[]).call(
            "MPI_Pcontrol",
            &[(Count, 1)],
            &[],
        );
        let time = self.enter_on(WORKER, "MPI_Barrier", &[(Comm, 2)], &[]).now;
        self.items(WORKER, &[Item::Leave { time }])
    }

    /// Spans, samples, resource use and transports for the time so far.
    pub fn every_note(&mut self) -> &mut Self {
        let (text, end, code) = (self.text.clone(), self.now, Code { module: 1, address: 1 });
        self.inside(Inside::Module(module(&text))).inside(Inside::MainThread(9));
        self.inside(Inside::SpanStream { stream: SPANS as u32, owner: Owner::Thread(9) });
        self.inside(Inside::SpanStream { stream: QUEUE as u32, owner: Owner::Queue(0) });
        for (site, kind) in
            (0..).zip([SpanKind::Region, SpanKind::Parallel, SpanKind::Work, SpanKind::Barrier])
        {
            self.inside(Inside::SpanName {
                kind,
                text: text.clone(),
                code: Vec::from_iter((site == 1).then_some(code)),
            });
            self.items(SPANS, &[Item::Enter { site, time: end / 8 * u64::from(site + 1) }]);
        }
        self.inside(Inside::SpanName { kind: SpanKind::Kernel, text: text.clone(), code: Vec::new() });
        self.items(SPANS, &[Item::Leave { time: end }; 4]);
        self.items(QUEUE, &[Item::Handle(8), Item::Command { name: 4, end, length: STEP }]);
        let samples = vec![Sample { after: end / 7, caller: Sample::FIRST_CALLER, code, core: 0 }; 6];
        self.inside(Inside::Caller { caller: Sample::OUTERMOST, code });
        self.inside(Inside::Samples(Samples { thread: 9, period_ns: STEP as u32, samples }));
        for time in [1, end] {
            let (cpu, count) = (time / 2, Some(time));
            self.note(Note::Usage(Usage {
                time,
                cpu,
                main_cpu: cpu,
                main_runnable: count,
                in_mpi: false,
                resident_bytes: 9,
            }));
            let resources =
                Resources { time, user_ns: cpu, cycles: count, instructions: count, ..Resources::default() };
            self.inside(Inside::Resources(Box::new(resources)));
        }
        let lane =
            Lane { transport: text.clone(), device: text.clone(), roles: vec!["am".into(), text.clone()] };
        for note in [
            TransportNote::Setting { name: "UCX_TLS".into(), value: text.clone() },
            TransportNote::Context { ucx_version: Some(text) },
            TransportNote::Worker { context: Some(0), uid: Some(self.rank.into()) },
            TransportNote::Route(Route { lanes: vec![lane], rendezvous_bytes: Some((8, 9)) }),
            TransportNote::Endpoint { number: 0, worker: 0, peer: Some((1 - self.rank).into()), route: 0 },
            TransportNote::Used {
                endpoint: 0,
                transfer: Transfer::Message { least_bytes: 1, most_bytes: 64 },
            },
        ] {
            self.note(Note::Transport(note));
        }
        self
    }

    pub fn finalize(&mut self) -> &mut Self {
        let entry = self.now + STEP * (1 + u64::from(self.rank));
        self.call("MPI_Finalize", &[], &[]).note(Note::Finalizing { time: entry })
    }

    /// The record file of a rank that exits in good order.
    pub fn file(&self) -> Vec<u8> {
        let streams = (0..).zip(self.streams.iter().map(Vec::as_slice));
        record(streams.chain([(0, &Note::Closed.encode()[..])]), self.now)
    }

    /// With the command, and the functions and source lines of the sites.
    pub fn save(&self, folder: &Path) {
        let text = &self.text;
        let name =
            |line: u32| (line.to_string(), json!({"function": text, "source": {"file": text, "line": line}}));
        let names = json!([[module(text), serde_json::Map::from_iter((0..self.sites).step_by(2).map(name))]]);
        let launch = Launch { command: vec![text.clone(), "-n".into()], date: 1, key: String::new() };
        fs::create_dir_all(folder).unwrap();
        fs::write(folder.join(NAMES_FILE), names.to_string()).unwrap();
        fs::write(folder.join(LAUNCH_FILE), json!(launch).to_string()).unwrap();
        fs::write(record_file(folder, self.rank), self.file()).unwrap();
    }
}

/// A record file with these parts of streams, in which no time is later than `time`.
pub fn record<'a>(parts: impl IntoIterator<Item = (u32, &'a [u8])>, time: Ticks) -> Vec<u8> {
    let mut file = file_header();
    for (stream, part) in parts {
        for bytes in part.chunks(SLOT_CAPACITY) {
            let length = bytes.len() as u32;
            file.extend(ChunkHeader { stream, stored: length, length, time }.encode());
            file.extend(bytes);
        }
    }
    file
}

/// Two ranks on two hosts that have done all that a trace can hold.
pub fn everything(text: &str) -> [Recording; 2] {
    [0, 1].map(|rank| {
        let mut recording = Recording::new(rank, 2, text);
        recording.every_call().every_note().finalize();
        recording
    })
}
