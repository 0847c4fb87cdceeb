//! Reads a `.prv` file's lines and deals them out to threads. A line is a state (`1:`), events (`2:`), a
//! message (`3:`) or a communicator (`c:`, `i:`).

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use rustc_hash::FxHashMap;

use super::header::Header;
use super::spool::Spool;
use super::thread::{Event, Part, Share, Thread};
use crate::files::input;
use crate::limits::{self, Budget, Exceeded, LARGEST_AMOUNT};
use crate::model::{CommId, Communicator, Rank, ThreadId};
use crate::{Error, Result};

pub struct Records {
    pub header: Header,
    pub spool: Spool,
    pub threads: FxHashMap<(Rank, ThreadId), Thread>,
    pub messages: u64,
    pub communicators: Vec<Communicator>,
    /// By application and number.
    pub communicator_ids: FxHashMap<(u64, u64), CommId>,
    /// Why the file was not read to its end.
    pub damage: Option<String>,
    members: Budget,
}

/// Why a line cannot be taken.
enum Fault {
    Corrupt,
    Exceeded(Exceeded),
}

pub fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "gz")
}

/// A negative number keeps its bits.
fn number(text: &[u8]) -> Option<u64> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    let add =
        |sum: u64, &digit: &u8| sum.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into());
    let size = digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())?;
    Some(if digits.len() < text.len() { size.wrapping_neg() } else { size })
}

impl Records {
    /// Up to the file's end or its first damage.
    pub fn read(path: &Path) -> Result<Self> {
        let file = input::open_regular(path).map_err(Error::io(path))?;
        let file_bytes = file.metadata().map_err(Error::io(path))?.len().max(1 << 16);
        let is_packed = is_compressed(path);
        let source: Box<dyn Read> =
            if is_packed { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        let (mut source, mut text_bytes) = (BufReader::with_capacity(256 << 10, source), 0);
        let mut next_line = |line: &mut Vec<u8>| {
            line.clear();
            let outcome = source.by_ref().take(limits::PARAVER_LINE.most + 1).read_until(b'\n', line);
            text_bytes += line.len() as u64;
            let ratio = if is_packed { text_bytes / file_bytes } else { 1 };
            let allowed = limits::PARAVER_LINE.check(line.len()).and(limits::GZIP_RATIO.check(ratio));
            allowed.map(|()| outcome).map_err(Exceeded::by(path))
        };

        let (mut line, mut fields) = (Vec::new(), Vec::new());
        next_line(&mut line)?.map_err(Error::io(path))?;
        let header = Header::parse(String::from_utf8_lossy(&line).trim_end());
        let mut records = Self::new(header.map_err(|problem| Error::bad_input(path, problem))?);
        for number in 2_u64.. {
            records.damage = match next_line(&mut line)? {
                Ok(0) => break,
                Ok(_) if !line.ends_with(b"\n") => Some(format!("it is truncated in line {number}")),
                Ok(_) => match records.add(line.trim_ascii(), &mut fields) {
                    Ok(()) => None,
                    Err(Fault::Corrupt) => Some(format!("line {number} is corrupt")),
                    Err(Fault::Exceeded(exceeded)) => return Err(Error::bad_input(path, exceeded)),
                },
                Err(error) => Some(format!("it cannot be read from line {number} on: {error}")),
            };
            records.spool.check()?;
            if records.damage.is_some() {
                break;
            }
        }
        Ok(records)
    }

    fn new(header: Header) -> Self {
        let (threads, communicators, communicator_ids) = Default::default();
        let (spool, members) = (Spool::new(header.thread_count()), Budget::new(limits::MEMBERS));
        Self { header, spool, threads, messages: 0, communicators, communicator_ids, damage: None, members }
    }

    fn add(&mut self, line: &[u8], fields: &mut Vec<u64>) -> Result<(), Fault> {
        let (kind, rest) = match line {
            [kind @ (b'1'..=b'3' | b'c' | b'i'), b':', rest @ ..] => (*kind, rest),
            [] | [b'#', ..] | [b'4', b':', ..] => return Ok(()),
            _ => return Err(Fault::Corrupt),
        };
        fields.clear();
        for field in rest.split(|&byte| byte == b':') {
            fields.push(number(field).ok_or(Fault::Corrupt)?);
        }
        match kind {
            b'1' => self.add_state(fields).ok_or(Fault::Corrupt),
            b'2' => self.add_events(fields).ok_or(Fault::Corrupt),
            b'3' => {
                self.add_message(fields).ok_or(Fault::Corrupt)?;
                limits::PARAVER_MESSAGES.check(self.messages).map_err(Fault::Exceeded)
            }
            _ => {
                let (key, communicator) = self.communicator(kind, fields).ok_or(Fault::Corrupt)?;
                self.add_communicator(key, communicator).map_err(Fault::Exceeded)
            }
        }
    }

    fn add_state(&mut self, fields: &[u64]) -> Option<()> {
        let &[_cpu, application, task, thread, start, end, state] = fields else { return None };
        let (start, end) = (self.header.time(start)?, self.header.time(end)?);
        let thread = self.threads.entry(self.header.thread(application, task, thread)?).or_default();
        thread.add_state(start, end, state, &mut self.spool);
        Some(())
    }

    fn add_events(&mut self, fields: &[u64]) -> Option<()> {
        let (&[_cpu, application, task, thread, time], events) = fields.split_first_chunk()?;
        let (time, (events, [])) = (self.header.time(time)?, events.as_chunks()) else { return None };
        let thread = self.threads.entry(self.header.thread(application, task, thread)?).or_default();
        thread.application = application;
        for &[kind, value] in events {
            thread.add_event(time, Event { kind, value }, &mut self.spool);
        }
        Some(())
    }

    fn add_message(&mut self, fields: &[u64]) -> Option<()> {
        let (&[send, receive], &[bytes, tag]) =
            (fields.as_chunks::<6>().0.first_chunk()?, fields.get(12..)?.first_chunk()?);
        // The logical time is when the operation was started, and the physical when it was over.
        let end = |[_cpu, application, task, thread, logical, physical]: [u64; 6]| {
            let header = &self.header;
            Some((header.thread(application, task, thread)?, header.time(logical)?, header.time(physical)?))
        };
        let ((sender, sent, _), (receiver, posted, received)) = (end(send)?, end(receive)?);
        let (message, tag, bytes) = (self.messages as u32, tag as i32, bytes.min(LARGEST_AMOUNT));
        let mut share = |owner, (peer, _), time, part| {
            let share = Share { time, part, message, peer, tag, bytes };
            self.threads.entry(owner).or_default().shares.push(&share, &mut self.spool);
        };
        share(sender, receiver, sent, Part::Send);
        if posted < received {
            share(receiver, sender, posted, Part::Post);
        }
        share(receiver, sender, received, Part::Receive);
        self.messages += 1;
        Some(())
    }

    /// With its application and number.
    fn communicator(&self, kind: u8, fields: &[u64]) -> Option<((u64, u64), Communicator)> {
        let (members, second_group) = match (kind, fields) {
            (b'c', &[application, _id, _count, ref tasks @ ..]) => {
                (tasks.iter().map(|&task| self.header.rank(application, task)).collect::<Option<_>>()?, None)
            }
            (b'i', &[application, _id, first, _leader, second, _other_leader]) => {
                let group = |id| {
                    Some(&self.communicators[self.communicator_ids.get(&(application, id))?.index()].members)
                };
                let (first, second) = (group(first)?, group(second)?);
                (first.iter().chain(second.iter()).copied().collect(), Some(first.len() as u32))
            }
            _ => return None,
        };
        let communicator = Communicator { members, second_group, sources: Vec::new() };
        (communicator.members.len() <= self.header.tasks.len())
            .then(|| ((fields[0], fields[1]), communicator))
    }

    fn add_communicator(&mut self, key: (u64, u64), communicator: Communicator) -> Result<(), Exceeded> {
        self.members.spend(communicator.members.len())?;
        self.communicator_ids.insert(key, CommId(self.communicators.len() as u32));
        self.communicators.push(communicator);
        limits::COMMUNICATORS.check(self.communicators.len())
    }
}
