//! Writes to the terminal, or to whatever stands in for it.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use console::Term;
use ptrace_analyzer::present::terminal::Style;
use ptrace_analyzer::present::text::printable_json;
use ptrace_analyzer::present::text::shell_path;
use ptrace_analyzer::present::units;

/// Lines longer than this are hard to read, however wide the terminal.
const WIDEST: usize = 110;

pub fn stdout_style() -> Style {
    style(&Term::stdout(), console::colors_enabled())
}

pub fn stderr_style() -> Style {
    style(&Term::stderr(), console::colors_enabled_stderr())
}

/// How many lines fit on the screen beside the prompt. A log gets as many as a tall terminal.
pub fn screen_lines() -> usize {
    let size = Term::stdout().size_checked().or(Term::stderr().size_checked());
    size.map_or(40, |(rows, _)| usize::from(rows).clamp(24, 50) - 1)
}

fn style(terminal: &Term, color: bool) -> Style {
    let width = terminal.size_checked().map(|(_, columns)| usize::from(columns).clamp(40, WIDEST));
    Style { width: width.unwrap_or(Style::default().width), color }
}

pub fn print(text: &str) -> anyhow::Result<()> {
    to_stdout(|out| out.write_all(text.as_bytes()))
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    to_stdout(|out| {
        serde_json::to_writer_pretty(PrintableJson(&mut *out), value)?;
        writeln!(out)
    })
}

/// JSON is written in pieces that are whole texts.
struct PrintableJson<W>(W);

impl<W: Write> Write for PrintableJson<W> {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        let text = str::from_utf8(piece).map_err(io::Error::other)?;
        self.0.write_all(printable_json(text).as_bytes()).map(|()| piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A line on stderr. If that is closed, there is nobody left to tell.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", text.trim_end_matches('\n'));
}

/// Says that `files`, each of them a `noun`, are now in `folder`.
pub fn note_written(files: &[PathBuf], noun: &str, folder: &Path) {
    note(&format!("Wrote {} into {}", units::counted(files.len() as u64, noun), shell_path(folder)));
}

/// A reader that has had enough, as `head` does, is no error.
fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}
