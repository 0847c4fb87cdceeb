//! Quantities as people read and type them. Times are seconds, sizes bytes and shares run from 0 to 1.

/// What stands for a value that could not be determined.
pub const UNKNOWN: &str = "unknown";

const TIME: &[(f64, &str)] =
    &[(1e-9, "ns"), (1e-6, "µs"), (1e-3, "ms"), (1.0, "s"), (60.0, "min"), (3600.0, "h")];
const SIZE: &[(f64, &str)] =
    &[(1.0, "B"), (KI, "KiB"), (KI * KI, "MiB"), (KI * KI * KI, "GiB"), (KI * KI * KI * KI, "TiB")];
const RATE: &[(f64, &str)] = &[(1.0, "B/s"), (1e3, "kB/s"), (1e6, "MB/s"), (1e9, "GB/s"), (1e12, "TB/s")];
const KI: f64 = 1024.0;
/// Less is the rounding error of a difference.
const LEAST_TIME_S: f64 = 5e-13;

/// Three significant digits: `1.90 s`, `312 ms`.
pub fn time(seconds: f64) -> String {
    if seconds.abs() < LEAST_TIME_S { "0 s".into() } else { scaled(seconds, TIME, significant) }
}

/// A change of time, always with its sign: `+1.90 s`.
pub fn time_change(seconds: f64) -> String {
    format!("{}{}", if seconds >= LEAST_TIME_S { "+" } else { "" }, time(seconds))
}

/// A moment on an axis whose marks lie `step` apart, with just the digits that tell them apart.
pub fn moment(seconds: f64, step: f64) -> String {
    let magnitude = seconds.abs().max(step);
    let (size, name) = TIME[..4].iter().rfind(|(size, _)| magnitude >= *size).unwrap_or(&TIME[0]);
    let decimals = (-(step / size).log10() - 1e-6).ceil().clamp(0.0, 9.0) as usize;
    if seconds == 0.0 { "0".into() } else { format!("{:.decimals$} {name}", seconds / size) }
}

/// Binary units, since messages come in powers of two: `800 B`, `64 KiB`.
pub fn bytes(bytes: u64) -> String {
    scaled(bytes as f64, SIZE, number)
}

/// Decimal units, as networks are sold: `12.5 GB/s`.
pub fn bandwidth(bytes_per_second: f64) -> String {
    scaled(bytes_per_second, RATE, number)
}

/// Every digit: `1,234,567`.
pub fn count(count: u64) -> String {
    let digits = count.to_string();
    let mut text = String::new();
    for (place, digit) in digits.chars().enumerate() {
        if place > 0 && (digits.len() - place).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 rank`, `1,024 ranks`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// `31%`, `4.2%`, `99.7%`. A share that is not quite none or all is never rounded to it.
pub fn percent(share: f64) -> String {
    let value = share * 100.0;
    match value.abs() {
        size if !size.is_finite() => UNKNOWN.into(),
        0.0 => "0%".into(),
        ..0.05 if value > 0.0 => "<0.1%".into(),
        ..0.05 => "-0.0%".into(),
        ..9.95 | 99.5..99.95 => format!("{value:.1}%"),
        99.95..99.999_999 if value > 0.0 => ">99.9%".into(),
        _ => format!("{value:.0}%"),
    }
}

/// A relative change, always with its sign: `+12%`.
pub fn percent_change(share: f64) -> String {
    match share * 100.0 {
        value if value.abs() < 0.05 => "0%".into(),
        value if value.abs() < 9.95 => format!("{value:+.1}%"),
        value => format!("{value:+.0}%"),
    }
}

/// A factor: `1.8x`.
pub fn ratio(factor: f64) -> String {
    format!("{}x", number(factor))
}

/// Three significant digits at most, without trailing zeros: `0.25`, `3.1e-10`.
pub fn number(value: f64) -> String {
    let trimmed = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    match format!("{value:.2e}").split_once('e') {
        _ if value == 0.0 => "0".into(),
        Some((digits, power)) if value.abs() < 1e-6 => format!("{}e{power}", trimmed(digits)),
        _ => trimmed(&significant(value)),
    }
}

/// A moment in seconds since 1970, as `2024-03-09 14:05 UTC`.
pub fn date(unix_seconds: u64) -> String {
    // Years are counted from March, which puts the leap day last.
    let days = unix_seconds / 86_400 + 719_468;
    let (era, day_of_era) = (days / 146_097, days % 146_097);
    let year_of_era = (day_of_era - day_of_era / 1_460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
    let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
    let from_march = (5 * day_of_year + 2) / 153;
    let day = day_of_year - (153 * from_march + 2) / 5 + 1;
    let month = (from_march + 2) % 12 + 1;
    let year = era * 400 + year_of_era + u64::from(month <= 2);
    format!("{year}-{month:02}-{day:02} {:02}:{:02} UTC", unix_seconds / 3600 % 24, unix_seconds / 60 % 60)
}

fn significant(value: f64) -> String {
    if !value.is_finite() {
        return UNKNOWN.into();
    }
    // 0.9996 rounds up to 1.00, which needs one decimal less than 0.999.
    let magnitude = if value == 0.0 { 0.0 } else { (value.abs() / 0.9995).log10().floor() };
    format!("{value:.*}", (2.0 - magnitude).clamp(0.0, 9.0) as usize)
}

/// Uses the smallest unit that needs at most three digits before the point.
fn scaled(value: f64, units: &[(f64, &str)], digits: fn(f64) -> String) -> String {
    if !value.is_finite() {
        return UNKNOWN.into();
    }
    let (size, name) = units
        .iter()
        .find(|(size, _)| value.abs() / size < if units == SIZE { KI - 0.5 } else { 999.5 })
        .unwrap_or(&units[units.len() - 1]);
    format!("{} {name}", digits(value / size))
}

/// Reads `5us`, `1.5 ms` or `2min` as seconds. A bare number is seconds.
pub fn parse_time(text: &str) -> Result<f64, String> {
    let size = |unit: &str| match unit {
        "" => Some(1.0),
        "us" | "μs" => Some(1e-6),
        _ => size_of_unit(TIME, unit),
    };
    parse(text, size)
        .ok_or_else(|| "expected a time such as 5us, 20ms or 1.5s (units: ns, us, ms, s, min, h)".into())
}

/// Reads `10GB/s`, `1GiB/s` or `100Gbit/s` as bytes per second. A bare number is bytes per second.
pub fn parse_bandwidth(text: &str) -> Result<f64, String> {
    let size = |unit: &str| {
        let unit = unit.strip_suffix("/s").or(unit.strip_suffix("ps")).unwrap_or(unit).replace("KB", "kB");
        match unit.strip_suffix("bit").or(unit.strip_suffix('b')) {
            Some(prefix) => size_of_unit(RATE, &format!("{prefix}B/s")).map(|size| size / 8.0),
            None if unit.is_empty() => Some(1.0),
            None => size_of_unit(RATE, &format!("{unit}/s")).or(size_of_unit(SIZE, &unit)),
        }
    };
    parse(text, size)
        .filter(|rate| *rate > 0.0)
        .ok_or_else(|| "expected a bandwidth above zero, such as 10GB/s, 500MB/s or 100Gbit/s".into())
}

/// Reads `5%` or `5` as 0.05.
pub fn parse_percent(text: &str) -> Result<f64, String> {
    parse(text, |unit| matches!(unit, "" | "%").then_some(0.01))
        .ok_or_else(|| "expected a percentage such as 5%".into())
}

fn size_of_unit(units: &[(f64, &str)], unit: &str) -> Option<f64> {
    units.iter().find(|(_, name)| *name == unit).map(|(size, _)| *size)
}

fn parse(text: &str, size_of: impl Fn(&str) -> Option<f64>) -> Option<f64> {
    let text = text.trim();
    let digits = text.trim_end_matches(|letter: char| !letter.is_ascii_digit() && letter != '.');
    let value = digits.parse::<f64>().ok()? * size_of(text[digits.len()..].trim_start())?;
    (value.is_finite() && value >= 0.0).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_keep_three_digits_across_unit_boundaries() {
        let shown = [0.0, 4.2e-8, 0.000_999_6, 0.312, 1.9, 9.996, 999.0, 1200.0, -0.02, f64::NAN].map(time);
        let expected = [
            "0 s", "42.0 ns", "1.00 ms", "312 ms", "1.90 s", "10.0 s", "999 s", "20.0 min", "-20.0 ms",
            UNKNOWN,
        ];
        assert_eq!(shown, expected);
    }

    #[test]
    fn moments_tell_neighbors_apart() {
        assert_eq!(moment(1.5, 0.5), "1.5 s");
        assert_eq!(moment(0.2, 0.1), "200 ms");
        assert_eq!(moment(12.000_02, 1e-5), "12.00002 s");
    }

    #[test]
    fn sizes_counts_and_dates() {
        assert_eq!([1023, 1536, 65_536, 3 << 30].map(bytes), ["1023 B", "1.5 KiB", "64 KiB", "3 GiB"]);
        assert_eq!([0, 999, 1000, 1_234_567].map(count), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!(bandwidth(1.25e10), "12.5 GB/s");
        assert_eq!([0, 1_709_215_500].map(date), ["1970-01-01 00:00 UTC", "2024-02-29 14:05 UTC"]);
    }

    #[test]
    fn a_tiny_number_is_not_shown_as_zero() {
        assert_eq!([3.1e-10, -2e-12, 2.5e-6, -0.0].map(number), ["3.1e-10", "-2e-12", "0.0000025", "0"]);
        assert_eq!([1e-17, 2e-9].map(time_change), ["0 s", "+2.00 ns"]);
    }

    #[test]
    fn a_share_is_not_rounded_to_none_or_all() {
        let shown = [0.0, 1e-5, 0.042, 0.31, 0.997, 0.9999, 1.0].map(percent);
        assert_eq!(shown, ["0%", "<0.1%", "4.2%", "31%", "99.7%", ">99.9%", "100%"]);
    }

    #[test]
    fn typed_quantities() {
        for (text, seconds) in
            [("5us", 5e-6), ("1.5 ms", 1.5e-3), ("2", 2.0), ("1e-6", 1e-6), ("2min", 120.0)]
        {
            assert!((parse_time(text).unwrap() / seconds - 1.0).abs() < 1e-12, "{text}");
        }
        for (text, rate) in
            [("10GB/s", 1e10), ("100Gbit/s", 1.25e10), ("8Mbps", 1e6), ("1KiB/s", 1024.0), ("1e9", 1e9)]
        {
            assert_eq!(parse_bandwidth(text), Ok(rate), "{text}");
        }
        for text in ["", "fast", "-1s", "5 parsecs", "inf", "NaN", "1e999"] {
            assert!(parse_time(text).is_err() && parse_bandwidth(text).is_err(), "{text}");
        }
        assert!(parse_bandwidth("0").is_err());
    }
}
