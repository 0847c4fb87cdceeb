//! Reads a column of counts or times, settling what `1,234` means by the cells around it.

use super::excerpt;
use super::grid::{Cell, Separator};
use super::number::{self, Amount, Decimal, Reading};
use crate::scaling::fit::MOST_RANKS;

/// Times outside this range, in seconds, are no measurements, and would overflow the fits.
const PLAUSIBLE: std::ops::RangeInclusive<f64> = 1e-12..=1e15;

/// Beside whole numbers that are all below this, `1,917` is not nearly two thousand.
const FAR_FROM_THOUSANDS: f64 = 10.0;

/// What the whole table says about its decimal mark.
#[derive(Clone, Copy)]
pub struct Convention {
    pub chosen: Option<Decimal>,
    pub shown: Option<Decimal>,
    pub separator: Separator,
}

/// The one decimal mark that these cells show beyond doubt.
pub fn shown_by(readings: impl Iterator<Item = Reading>) -> Option<Decimal> {
    let mut marks = readings.filter_map(|reading| match reading {
        Reading::Shows(mark, _) => Some(mark),
        _ => None,
    });
    let first = marks.next()?;
    marks.all(|mark| mark == first).then_some(first)
}

pub fn counts(cells: &[&Cell], heading: &str) -> Result<Vec<u32>, String> {
    let readings: Vec<Reading> = cells.iter().map(|cell| number::read(&cell.text)).collect();
    // `1.000` is a thousand among whole numbers, and one among numbers that all have decimals.
    let has_decimals = !readings.iter().any(|reading| matches!(reading, Reading::Plain(_)));
    let count = |(cell, reading): (&&Cell, Reading)| {
        let amount = match reading {
            Reading::Unreadable => None,
            Reading::Plain(amount) | Reading::Shows(_, amount) => Some(amount),
            Reading::Ambiguous { as_decimal, .. } if has_decimals && as_decimal.number.fract() == 0.0 => {
                Some(as_decimal)
            }
            Reading::Ambiguous { as_thousands, .. } => Some(as_thousands),
        };
        let whole = amount.filter(|amount| amount.unit.is_none() && amount.number.fract() == 0.0);
        match whole.map(|amount| amount.number) {
            Some(count) if (1.0..=f64::from(MOST_RANKS)).contains(&count) => Ok(count as u32),
            _ => Err(complaint(cell, heading, &format!("is not a whole number from 1 to {MOST_RANKS}"))),
        }
    };
    cells.iter().zip(readings).map(count).collect()
}

/// Positive numbers. Those that name no unit of their own are multiplied by `unit`.
pub fn positive(
    cells: &[&Cell],
    heading: &str,
    unit: f64,
    convention: Convention,
) -> Result<Vec<f64>, String> {
    let readings: Vec<Reading> = cells.iter().map(|cell| number::read(&cell.text)).collect();
    let known = convention.chosen.or_else(|| shown_by(readings.iter().copied())).or(convention.shown);
    let whole = readings
        .iter()
        .filter_map(|reading| if let Reading::Plain(whole) = reading { Some(whole.number) } else { None });
    let largest_whole = whole.reduce(f64::max);
    // Semicolons separate where the comma is the decimal mark, and then a point may group thousands.
    let is_surely_decimal = |written: Decimal| match (written, convention.separator == Separator::Mark(b';'))
    {
        (Decimal::Point, false) | (Decimal::Comma, true) => true,
        (Decimal::Point, true) => largest_whole.is_none_or(|whole| whole < FAR_FROM_THOUSANDS),
        (Decimal::Comma, false) => largest_whole.is_some_and(|whole| whole < FAR_FROM_THOUSANDS),
    };
    let value = |(cell, reading): (&&Cell, Reading)| {
        let Amount { number, unit: own_unit } = match reading {
            Reading::Unreadable => {
                return Err(complaint(cell, heading, "is not a number; correct it or remove the row"));
            }
            Reading::Plain(amount) | Reading::Shows(_, amount) => amount,
            Reading::Ambiguous { written, as_thousands, .. } if known == Some(written.other()) => {
                as_thousands
            }
            Reading::Ambiguous { written, as_decimal, .. }
                if known.is_some() || is_surely_decimal(written) =>
            {
                as_decimal
            }
            Reading::Ambiguous { as_decimal, as_thousands, .. } => {
                let (small, large) = (as_decimal.number, as_thousands.number);
                let problem =
                    format!("could be {small} or {large}; say which with --decimal comma or --decimal point");
                return Err(complaint(cell, heading, &problem));
            }
        };
        match number * own_unit.unwrap_or(unit) {
            value if value <= 0.0 => {
                Err(complaint(cell, heading, "must be above zero; correct it or remove the row"))
            }
            value if !PLAUSIBLE.contains(&value) => {
                Err(complaint(cell, heading, "is too large or too small to be real"))
            }
            value => Ok(value),
        }
    };
    cells.iter().zip(readings).map(value).collect()
}

fn complaint(cell: &Cell, heading: &str, problem: &str) -> String {
    let (line, heading) = (cell.line, excerpt(heading));
    match cell.text.as_str() {
        "" => format!("line {line}: column \"{heading}\" is empty; fill it in or remove the row"),
        text => format!("line {line}: \"{}\" in column \"{heading}\" {problem}", excerpt(text)),
    }
}
