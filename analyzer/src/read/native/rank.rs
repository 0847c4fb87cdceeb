//! What one rank's notes say, and how its record ends.

use std::io;
use std::path::Path;

use ptrace_format::items::Ticks;
use ptrace_format::notes::{Anchor, Module, Note, Process, Site};

use super::fabric::RankFabric;
use super::files::{RankFiles, Stream};
use super::inside::Outline;
use super::thread;
use crate::model::Fate;
use crate::{Error, Result};

pub struct RankRecord {
    pub files: RankFiles,
    pub process: Process,
    pub modules: Vec<Module>,
    pub sites: Vec<Site>,
    /// Its `Communicator` and `Duplicate` notes.
    pub communicators: Vec<Note>,
    pub fabric: RankFabric,
    /// The first and the last.
    pub anchors: [Anchor; 2],
    pub offsets: Vec<ClockOffset>,
    pub inside: Outline,
    main_stream: Option<u32>,
    pub started: Option<Ticks>,
    pub finalizing: Option<Ticks>,
    pub last_seen: Ticks,
    pub fate: Fate,
}

#[derive(Clone, Copy)]
pub struct ClockOffset {
    pub local: Ticks,
    pub reference: Ticks,
    pub round_trip: Ticks,
}

impl RankRecord {
    /// `some_were_cut_short` says that recording failed on some rank of the run.
    pub fn read(folder: &Path, rank: u32, some_were_cut_short: bool) -> Result<Self> {
        let files = RankFiles::locate(folder, rank)?;
        let (mut process, mut is_closed, mut started, mut finalizing) = (None, false, None, None);
        let (mut modules, mut sites, mut communicators, mut anchors, mut offsets) =
            (vec![], vec![], vec![], vec![], vec![]);
        let mut inside = Outline::default();
        let mut fabric = RankFabric::default();
        for note in Note::decode_all(&files.notes()?) {
            match note {
                Note::Process(note) => process = Some(*note),
                Note::Module(module) => modules.push(module),
                Note::Site(site) => sites.push(site),
                Note::Communicator(_) | Note::Duplicate { .. } => communicators.push(note),
                Note::Anchor(anchor) => anchors.push(anchor),
                Note::ClockOffset { local, reference, round_trip } => {
                    offsets.push(ClockOffset { local, reference, round_trip })
                }
                Note::Started { time, stream } => started = Some((time, stream)),
                Note::Finalizing { time } => finalizing = Some(time),
                Note::Inside(note) => inside.add(note),
                Note::Closed => is_closed = true,
                Note::Usage(_) => {}
                Note::Transport(note) => fabric.add(note),
            }
        }
        let (Some(process), &[first, .., last]) = (process, &anchors[..]) else {
            return Err(Error::bad_input(&files.record_path, "it ends before the rank describes itself"));
        };
        fabric.trim(process.world_size);
        let mut record = Self {
            last_seen: files
                .threads()
                .map(|(_, stream)| stream.time)
                .fold(files.note_stream().time, Ticks::max),
            files,
            process,
            modules,
            sites,
            communicators,
            fabric,
            anchors: [first, last],
            offsets,
            inside,
            main_stream: started.map(|(_, stream)| stream),
            started: started.map(|(time, _)| time),
            finalizing,
            fate: Fate::Finalized,
        };
        record.settle_fate(is_closed, some_were_cut_short)?;
        // Beyond this, differences of ticks wrap around, and times would run backward.
        let mut ticks =
            record.offsets.iter().map(|offset| offset.local).chain([first.time, record.last_seen]);
        if ticks.any(|ticks| i64::try_from(ticks).is_err()) {
            return Err(Error::bad_input(&record.files.record_path, "its clock readings are damaged"));
        }
        Ok(record)
    }

    /// The streams that hold calls, with their numbers, in the order of `ThreadId`.
    pub fn call_streams(&self) -> Vec<(u32, &Stream)> {
        let holds_calls = |&(number, stream): &(u32, &Stream)| {
            (stream.length > 0 || stream.slot.is_some()) && !self.inside.span_streams.contains_key(&number)
        };
        let mut streams: Vec<_> = self.files.threads().filter(holds_calls).collect();
        streams.sort_by_key(|&(number, _)| Some(number) != self.main_stream);
        streams
    }

    fn settle_fate(&mut self, is_closed: bool, some_were_cut_short: bool) -> Result<()> {
        let slot = self.files.note_stream().slot.as_deref();
        let stop = slot
            .map(|slot| (slot.stopped_at.get(), slot.stopped_by.get() as i32))
            .filter(|&(time, _)| time != 0);
        let is_torn = match slot {
            None => some_were_cut_short || !self.files.has_live_file(),
            Some(_) => false,
        } || self.files.lacks_bytes(self.main_stream.unwrap_or(0));
        self.fate = match (stop, self.finalizing) {
            (Some((time, errno)), finalizing) if finalizing.is_none_or(|finalizing| finalizing > time) => {
                self.last_seen = time;
                Fate::CutShort(if errno == 0 {
                    "the tracer failed".into()
                } else {
                    io::Error::from_raw_os_error(errno).to_string()
                })
            }
            _ if is_torn && !is_closed && !self.files.is_running => {
                self.last_seen = thread::last_readable_time(self)?.max(self.anchors[0].time);
                Fate::CutShort("its file is incomplete".into())
            }
            (_, Some(_)) => Fate::Finalized,
            _ if self.files.is_running => Fate::Running,
            _ => Fate::Ended,
        };
        self.started = self.started.filter(|&time| time <= self.last_seen);
        self.finalizing =
            self.finalizing.filter(|&time| self.fate == Fate::Finalized && time <= self.last_seen);
        Ok(())
    }
}
