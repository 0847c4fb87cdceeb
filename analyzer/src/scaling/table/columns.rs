//! Decides which column is the count, which the time, and which tell series apart.

use super::TableOptions;
use super::heading::{CountKind, Heading, Meaning, TimeKind};
use crate::scaling::measurements::Quantity;

/// Positions in a row.
#[derive(Debug)]
pub struct Columns {
    /// One at least of `ranks` and `threads` is there.
    pub ranks: Option<usize>,
    pub threads: Option<usize>,
    pub values: Vec<usize>,
    pub quantity: Quantity,
    /// Whether several `values` are repeats, and not series.
    pub repeats: bool,
    pub size: Option<usize>,
    pub series: Vec<usize>,
    /// Those that nothing is known about.
    pub unknown: Vec<usize>,
}

struct Chooser<'a> {
    headings: &'a [Heading],
    /// None for a column that has been given its role.
    free: Vec<Option<Meaning>>,
}

impl Columns {
    /// `is_empty` says which columns hold nothing. The error is the problem, worded for the user.
    pub fn choose(
        headings: &[Heading],
        is_empty: impl Fn(usize) -> bool,
        options: &TableOptions,
    ) -> Result<Self, String> {
        let free = headings
            .iter()
            .enumerate()
            .map(|(column, heading)| (!is_empty(column)).then(|| heading.meaning()));
        let mut chooser = Chooser { headings, free: free.collect() };
        let mut named =
            |names: &[String]| names.iter().map(|name| chooser.named(name)).collect::<Result<Vec<_>, _>>();
        let ranks = named(options.ranks.as_slice())?.pop();
        let threads = named(options.threads.as_slice())?.pop();
        let size = named(options.size.as_slice())?.pop();
        let (times, speedups) = (named(&options.time)?, named(options.speedup.as_slice())?);
        let mut series = named(&options.series)?;
        if ranks.is_some_and(|ranks| times.contains(&ranks) || speedups.contains(&ranks)) {
            return Err("one column cannot be both the rank count and the time".to_owned());
        }

        let threads = chooser.one_unless(threads, Meaning::Threads, "thread count", "--threads-column")?;
        let mut ranks = ranks;
        for kind in [CountKind::Ranks, CountKind::Cores, CountKind::Nodes, CountKind::N] {
            // Beside threads, cores are their total and `n` is the size.
            if threads.is_none() || matches!(kind, CountKind::Ranks | CountKind::Nodes) {
                ranks = chooser.one_unless(ranks, Meaning::Count(kind), "rank count", "--ranks-column")?;
            }
        }
        let size = size.or_else(|| {
            let sizes =
                [Meaning::Size, Meaning::Count(CountKind::N)].map(|meaning| chooser.take(meaning)).concat();
            series.extend(sizes.iter().skip(1));
            sizes.first().copied()
        });
        let (values, quantity, repeats) = match (times.is_empty(), speedups.is_empty()) {
            (false, _) => (times, Quantity::Seconds, false),
            (true, false) => (speedups, Quantity::Speedup, false),
            (true, true) => chooser.values()?,
        };
        let missing = match (ranks.or(threads).is_none(), values.is_empty()) {
            (true, true) => {
                Some("the rank count and the time; choose them with --ranks-column and --time-column")
            }
            (true, false) => Some("the rank count; choose it with --ranks-column"),
            (false, true) => Some("the time; choose it with --time-column (or --speedup-column)"),
            (false, false) => None,
        };
        if let Some(missing) = missing {
            return Err(format!("cannot tell which of the columns {} gives {missing}", chooser.list_all()));
        }
        series.extend(chooser.take(Meaning::Series));
        Ok(Self {
            ranks,
            threads,
            values,
            quantity,
            repeats,
            size,
            series,
            unknown: chooser.take(Meaning::Unknown),
        })
    }
}

impl Chooser<'_> {
    /// A column by its heading, or by its position from 1.
    fn named(&mut self, name: &str) -> Result<usize, String> {
        let matching = |matches: &dyn Fn(&Heading) -> bool| -> Vec<usize> {
            (0..self.headings.len()).filter(|&column| matches(&self.headings[column])).collect()
        };
        let mut found = matching(&|heading| heading.text == name);
        if found.is_empty() {
            found = matching(&|heading| heading.is_called(name));
        }
        let position =
            name.parse::<usize>().ok().filter(|position| (1..=self.headings.len()).contains(position));
        let column = match (&found[..], position) {
            ([column], _) => *column,
            (_, Some(position)) => position - 1,
            ([], None) => {
                return Err(format!("no column is called \"{name}\"; there are {}", self.list_all()));
            }
            (_, None) => {
                return Err(format!("several columns are called \"{name}\"; give its position, from 1"));
            }
        };
        self.free[column] = None;
        Ok(column)
    }

    fn take(&mut self, meaning: Meaning) -> Vec<usize> {
        let slots = self.free.iter_mut().enumerate();
        slots.filter_map(|(column, slot)| slot.take_if(|found| *found == meaning).map(|_| column)).collect()
    }

    fn one_unless(
        &mut self,
        chosen: Option<usize>,
        meaning: Meaning,
        role: &str,
        option: &str,
    ) -> Result<Option<usize>, String> {
        if chosen.is_some() {
            return Ok(chosen);
        }
        match self.take(meaning)[..] {
            [] => Ok(None),
            [column] => Ok(Some(column)),
            ref several => Err(format!(
                "each of the columns {} could be the {role}; choose with {option}",
                self.list(several)
            )),
        }
    }

    fn values(&mut self) -> Result<(Vec<usize>, Quantity, bool), String> {
        // The repeats say more than their mean beside them.
        let repeats = self.take(Meaning::Time(TimeKind::Repeat));
        if !repeats.is_empty() {
            return Ok((repeats, Quantity::Seconds, true));
        }
        let mut time = None;
        for kind in [TimeKind::Whole, TimeKind::Qualified] {
            let option = "--time-column, which may be given several times to compare them";
            time = self.one_unless(time, Meaning::Time(kind), "time", option)?;
        }
        let value = self.one_unless(time, Meaning::Speedup, "speedup", "--speedup-column")?;
        Ok((Vec::from_iter(value), if time.is_some() { Quantity::Seconds } else { Quantity::Speedup }, false))
    }

    fn list(&self, columns: &[usize]) -> String {
        const SHOWN: usize = 20;
        let name = |&column: &usize| format!("\"{}\"", super::excerpt(&self.headings[column].text));
        let names: Vec<String> = columns.iter().take(SHOWN).map(name).collect();
        names.join(", ") + if columns.len() > SHOWN { ", ..." } else { "" }
    }

    fn list_all(&self) -> String {
        self.list(&Vec::from_iter(0..self.headings.len()))
    }
}
