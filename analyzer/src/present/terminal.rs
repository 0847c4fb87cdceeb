//! Lays out text for a terminal. Whatever goes in is made [`printable`] first.

use super::palette::{self, Color};
use super::table::Table;
use super::text::{printable, shortened};

/// What the terminal can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    pub width: usize,
    pub color: bool,
}

impl Default for Style {
    fn default() -> Self {
        Self { width: 100, color: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Muted,
    Good,
    Warning,
    Bad,
}

impl From<Color> for Tone {
    fn from(color: Color) -> Self {
        match color {
            palette::MUTED => Self::Muted,
            palette::GOOD => Self::Good,
            palette::WARNING => Self::Warning,
            palette::BAD => Self::Bad,
            _ => Self::Plain,
        }
    }
}

impl Style {
    /// Colors text that is already printable.
    pub fn paint(self, tone: Tone, text: &str) -> String {
        let code = match tone {
            _ if !self.color || text.is_empty() => return text.into(),
            Tone::Plain => return text.into(),
            Tone::Strong => "1",
            Tone::Muted => "2",
            Tone::Good => "32",
            Tone::Warning => "33",
            Tone::Bad => "31",
        };
        format!("\x1b[{code}m{text}\x1b[0m")
    }
}

/// A page of terminal text in the making.
pub struct Screen {
    pub style: Style,
    text: String,
}

impl Screen {
    pub fn new(style: Style) -> Self {
        Self { style, text: String::new() }
    }

    /// Separates what follows by one empty line.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// One line in several tones. It is never wrapped, so a command in it can be copied.
    pub fn line(&mut self, pieces: &[(Tone, &str)]) {
        for (tone, piece) in pieces {
            self.text += &self.style.paint(*tone, &printable(piece));
        }
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
    }

    /// Wrapped text that starts with `lead` and hangs under its end.
    pub fn paragraph(&mut self, lead: &str, tone: Tone, text: &str) {
        let indent = " ".repeat(lead.chars().count());
        let room = self.style.width.saturating_sub(indent.len());
        let mut lines: Vec<String> = Vec::new();
        for word in printable(text).split(' ') {
            match lines.last_mut() {
                Some(line) if line.chars().count() + 1 + word.chars().count() <= room => {
                    *line += &format!(" {word}")
                }
                _ => lines.push(word.into()),
            }
        }
        for (number, line) in lines.iter().enumerate() {
            self.line(&[(tone, if number == 0 { lead } else { &indent }), (tone, line)]);
        }
    }

    /// Aligned columns under their titles. The widest text gives way where the screen is too narrow.
    pub fn table(&mut self, table: &Table) {
        const GUTTER: usize = 2;
        const NARROWEST_TEXT: usize = 14;
        let texts: Vec<Vec<String>> = (table.columns.iter())
            .map(|column| {
                [column.title.to_string()]
                    .into_iter()
                    .chain(column.cells.iter().map(|cell| cell.readable()))
                    .collect()
            })
            .collect();
        let numeric: Vec<bool> = table.columns.iter().map(|column| column.is_numeric()).collect();
        let mut widths: Vec<usize> = texts
            .iter()
            .map(|column| column.iter().map(|text| text.chars().count()).max().unwrap_or(0))
            .collect();
        while widths.iter().map(|width| width + GUTTER).sum::<usize>() > self.style.width + GUTTER {
            let can_shrink = |&index: &usize| !numeric[index] && widths[index] > NARROWEST_TEXT;
            let Some(widest) = (0..widths.len()).filter(can_shrink).max_by_key(|&index| widths[index]) else {
                break;
            };
            widths[widest] -= 1;
        }
        for row in 0..=table.row_count() {
            let fields = texts.iter().zip(&widths).zip(&numeric).map(|((column, &width), &is_numeric)| {
                let text = shortened(&column[row], width);
                if is_numeric { format!("{text:>width$}") } else { format!("{text:width$}") }
            });
            let line = fields.collect::<Vec<_>>().join(&" ".repeat(GUTTER));
            self.line(&[(if row == 0 { Tone::Strong } else { Tone::Plain }, line.trim_end())]);
        }
    }

    pub fn finish(self) -> String {
        self.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::present::table::Cell;

    #[test]
    fn tables_and_paragraphs_fit_the_width() {
        let mut screen = Screen::new(Style { width: 26, color: false });
        let rows = [("a/very/long/path/to/solve.c:88", 1.5), ("\x1b[2J", 0.02)];
        let table = Table::of("sites", rows).column("site", "Site", |row| Cell::text(row.0)).column(
            "time_s",
            "Time",
            |row| Cell::Time(row.1),
        );
        screen.table(&table.build());
        screen.paragraph("1. ", Tone::Plain, "Spread that work more evenly.");
        let expected = [
            "Site                  Time",
            "a/ver…/solve.c:88   1.50 s",
            r"\u{1b}[2J          20.0 ms",
            "1. Spread that work more",
            "   evenly.",
        ];
        assert_eq!(screen.finish().lines().collect::<Vec<_>>(), expected);
    }
}
