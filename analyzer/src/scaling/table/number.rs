//! Numbers and durations as people write them: `12,5`, `1.234,5`, `1 234.5`, `80 ms`, `1:02.5`, `1m2.5s`.

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    fn mark(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }
}

/// A cell's number, and the seconds in its unit if it names one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Amount {
    pub number: f64,
    pub unit: Option<f64>,
}

/// What a cell means under each decimal mark.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Unreadable,
    /// The same under both, such as `12`.
    Plain(Amount),
    /// Readable under one alone, such as `12,5`.
    Shows(Decimal, Amount),
    /// Such as `1,234`, where `written` is the comma.
    Ambiguous {
        written: Decimal,
        as_decimal: Amount,
        as_thousands: Amount,
    },
}

pub fn read(cell: &str) -> Reading {
    // Most cells are as a program printed them, and only three decimals could be a group of thousands.
    if let Some(number) = cell.parse().ok().filter(|number: &f64| number.is_finite()) {
        let amount = Amount { number, unit: None };
        match cell.split_once('.') {
            None => return Reading::Plain(amount),
            Some((_, decimals)) if decimals.len() != 3 => return Reading::Shows(Decimal::Point, amount),
            Some(_) => {}
        }
    }
    match (amount(cell, Decimal::Point), amount(cell, Decimal::Comma)) {
        (None, None) => Reading::Unreadable,
        (Some(point), None) => Reading::Shows(Decimal::Point, point),
        (None, Some(comma)) => Reading::Shows(Decimal::Comma, comma),
        (Some(point), Some(comma)) if point == comma => Reading::Plain(point),
        (Some(point), Some(comma)) if cell.contains('.') => {
            Reading::Ambiguous { written: Decimal::Point, as_decimal: point, as_thousands: comma }
        }
        (Some(point), Some(comma)) => {
            Reading::Ambiguous { written: Decimal::Comma, as_decimal: comma, as_thousands: point }
        }
    }
}

pub fn is_number(cell: &str) -> bool {
    read(cell) != Reading::Unreadable
}

/// The seconds in a unit of time, given in lower case.
pub fn seconds_in(unit: &str) -> Option<f64> {
    Some(match unit {
        "ns" | "nsec" | "nanosecond" | "nanoseconds" => 1e-9,
        "us" | "µs" | "μs" | "usec" | "usecs" | "microsecond" | "microseconds" => 1e-6,
        "ms" | "msec" | "msecs" | "millis" | "millisecond" | "milliseconds" | "毫秒" => 1e-3,
        "s" | "sec" | "secs" | "second" | "seconds" | "sek" | "sekunden" | "seg" | "秒" => 1.0,
        "m" | "min" | "mins" | "minute" | "minutes" | "minuten" => 60.0,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3600.0,
        _ => return None,
    })
}

fn amount(cell: &str, decimal: Decimal) -> Option<Amount> {
    if !cell.starts_with(|first: char| first.is_ascii_digit() || "+-.,".contains(first)) {
        return None;
    }
    if cell.contains(':') {
        return clock(cell, decimal).map(|number| Amount { number, unit: Some(1.0) });
    }
    // A speedup is often written as `3.4x`.
    match number(cell.trim_end_matches(['x', '×']).trim_end(), decimal) {
        Some(number) => Some(Amount { number, unit: None }),
        None => with_units(cell, decimal).map(|number| Amount { number, unit: Some(1.0) }),
    }
}

/// `80 ms`, `1e-3 s` or `1m2.5s`, in seconds.
fn with_units(text: &str, decimal: Decimal) -> Option<f64> {
    let in_unit = |letter: char| letter.is_alphabetic();
    let (mut rest, mut seconds) = (text, 0.0);
    while !rest.is_empty() {
        let (digits, after) = rest.split_at(rest.find(|letter| in_unit(letter) && !"eE".contains(letter))?);
        let (unit, after) = after.split_at(after.find(|letter| !in_unit(letter)).unwrap_or(after.len()));
        seconds += number(digits.trim(), decimal)? * seconds_in(&unit.to_lowercase())?;
        rest = after.trim_start();
    }
    Some(seconds)
}

/// `M:SS`, `H:MM:SS` or Slurm's `D-HH:MM:SS`, in seconds.
fn clock(text: &str, decimal: Decimal) -> Option<f64> {
    let (days, time) = text.split_once('-').unwrap_or(("0", text));
    let (larger, seconds) = time.rsplit_once(':')?;
    let whole = |part: &str| part.parse::<u32>().ok().map(f64::from);
    let minutes = match larger.split_once(':') {
        Some((hours, minutes)) => whole(hours)? * 60.0 + whole(minutes)?,
        None => whole(larger)?,
    };
    let seconds = number(seconds, decimal).filter(|seconds| (0.0..60.0).contains(seconds))?;
    Some(whole(days)? * 86_400.0 + minutes * 60.0 + seconds)
}

fn number(text: &str, decimal: Decimal) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once(decimal.mark()).unwrap_or((mantissa, ""));
    let is_grouping =
        |mark: char| mark == decimal.other().mark() || mark.is_whitespace() || "'’".contains(mark);
    let groups: Vec<&str> = whole.split(is_grouping).collect();
    if let [first, thousands @ ..] = &groups[..]
        && !thousands.is_empty()
    {
        let first = first.trim_start_matches(['+', '-']);
        let well_grouped = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && thousands.iter().all(|group| group.len() == 3);
        if !well_grouped || mantissa.len() < text.len() {
            return None;
        }
    }
    format!("{}.{fraction}e{exponent}", groups.concat())
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
}
