//! Runs a command in a process group of its own, with a limit on its time.

use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fs::File, thread};

use tempfile::NamedTempFile;

const LIMIT: Duration = Duration::from_secs(180);

pub struct Job {
    child: Child,
    output: [NamedTempFile; 2],
    command: String,
    start: Instant,
}

#[derive(Debug)]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    pub seconds: f64,
    command: String,
}

pub fn run(command: &mut Command) -> Outcome {
    Job::start(command).finish()
}

impl Job {
    pub fn start(command: &mut Command) -> Self {
        let output = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let [out, err] = output.each_ref().map(|file| File::options().append(true).open(file).unwrap());
        let start = Instant::now();
        let child = command.stdin(Stdio::null()).stdout(out).stderr(err).process_group(0).spawn();
        let command = format!("{command:?}");
        Self { child: child.unwrap_or_else(|error| panic!("{command}: {error}")), output, command, start }
    }

    fn text(&mut self, stream: usize) -> String {
        let mut bytes = Vec::new();
        self.output[stream].rewind().and_then(|()| self.output[stream].read_to_end(&mut bytes)).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn await_output(&mut self, text: &str) {
        while !self.text(0).contains(text) {
            let is_alive = self.child.try_wait().unwrap().is_none() && self.start.elapsed() < LIMIT;
            assert!(
                is_alive || self.text(0).contains(text),
                "{} never printed {text}: {}",
                self.command.clone(),
                self.text(1)
            );
            thread::sleep(Duration::from_millis(10));
        }
    }

    pub fn process_id(&self) -> u32 {
        self.child.id()
    }

    /// Sends a signal, by name, to the command alone.
    pub fn signal(&self, name: &str) {
        kill(name, &self.child.id().to_string());
    }

    /// Sends a signal to the command and its children, as a terminal does.
    pub fn signal_group(&self, name: &str) {
        kill(name, &format!("-{}", self.child.id()));
    }

    pub fn finish(mut self) -> Outcome {
        let status = loop {
            match self.child.try_wait().unwrap() {
                Some(status) => break status,
                None if self.start.elapsed() > LIMIT => panic!("{} did not end", self.command),
                None => thread::sleep(Duration::from_millis(1).max(self.start.elapsed() / 500)),
            }
        };
        let seconds = self.start.elapsed().as_secs_f64();
        Outcome { status, stdout: self.text(0), stderr: self.text(1), seconds, command: self.command.clone() }
    }
}

/// A failed test leaves no ranks spinning.
impl Drop for Job {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.signal_group("TERM");
        }
    }
}

fn kill(signal: &str, target: &str) {
    Command::new("sh").args(["-c", r#"kill -s "$0" -- "$1""#, signal, target]).status().unwrap();
}

impl Outcome {
    /// Its stdout.
    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.status.success(), "{}: {}\n{}{}", self.command, self.status, self.stdout, self.stderr);
        self.stdout
    }
}
