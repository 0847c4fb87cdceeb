//! Maps values to positions and chooses round marks.

use crate::present::units;

/// How an axis writes its marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Number,
    /// Whole numbers.
    Count,
    /// Seconds.
    Time,
    Bytes,
    /// Bytes per second.
    Bandwidth,
    /// From 0 to 1, shown in percent.
    Share,
}

impl Format {
    /// The label of a mark that lies `step` from its neighbor.
    pub fn label(self, value: f64, step: f64) -> String {
        match self {
            Self::Number if value >= 1000.0 => units::count(value.round() as u64),
            Self::Number => units::number(value),
            Self::Count if step >= 5e5 && value > 0.0 => format!("{}M", units::number(value / 1e6)),
            Self::Count => units::count(value.round() as u64),
            Self::Time => units::moment(value, step),
            Self::Bytes => units::bytes(value.round() as u64),
            Self::Bandwidth => units::bandwidth(value),
            Self::Share => format!("{}%", units::number(value * 100.0)),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub title: String,
    pub min: f64,
    pub max: f64,
    pub is_log: bool,
    /// Each mark's value and label.
    pub marks: Vec<(f64, String)>,
}

/// The smallest of 1, 2 and 5 times a power of ten that is at least `least`.
pub fn round_step(least: f64) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|factor| factor * power)
        .find(|step| *step >= least * 0.999_999)
        .unwrap_or(10.0 * power)
}

impl Axis {
    /// From `min` to `max` exactly.
    pub fn exact(title: &str, format: Format, min: f64, max: f64) -> Self {
        let max = if max > min { max } else { min + 1.0 };
        let step = Self::step(format, max - min);
        let marks = ((min / step - 1e-6).ceil() as i64..=(max / step + 1e-6).floor() as i64)
            .map(|index| (index as f64 * step, format.label(index as f64 * step, step)))
            .collect();
        Self { title: title.into(), min, max, is_log: false, marks }
    }

    /// Covers zero and the values, out to round ends.
    pub fn linear(title: &str, format: Format, values: impl IntoIterator<Item = f64>) -> Self {
        let (min, max) = extent(values.into_iter().chain([0.0]));
        let step = Self::step(format, if max > min { max - min } else { 1.0 });
        Self::exact(title, format, (min / step + 1e-6).floor() * step, (max / step - 1e-6).ceil() * step)
    }

    /// Covers the positive values, with marks at powers of `base`.
    pub fn log(title: &str, format: Format, base: f64, values: impl IntoIterator<Item = f64>) -> Self {
        let (min, max) = extent(values.into_iter().filter(|value| *value > 0.0));
        let (min, max) = if min <= max { (min, max) } else { (1.0, base) };
        let first = (min.log(base) + 1e-9).floor() as i32;
        let last = ((max.log(base) - 1e-9).ceil() as i32).max(first + 1);
        let marks = (first..=last)
            .step_by(((last - first) as usize).div_ceil(8))
            .map(|power| (base.powi(power), format.label(base.powi(power), base.powi(power))))
            .collect();
        Self { title: title.into(), min: base.powi(first), max: base.powi(last), is_log: true, marks }
    }

    /// Where `value` lies, from 0 at the start to 1 at the end.
    pub fn fraction(&self, value: f64) -> f64 {
        if self.is_log {
            (value / self.min).ln() / (self.max / self.min).ln()
        } else {
            (value - self.min) / (self.max - self.min)
        }
    }

    fn step(format: Format, length: f64) -> f64 {
        let least = length / 7.0;
        match format {
            Format::Bytes => least.log2().ceil().exp2().max(1.0),
            Format::Count => round_step(least).max(1.0),
            _ => round_step(least),
        }
    }
}

fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values
        .filter(|value| value.is_finite())
        .fold((f64::MAX, f64::MIN), |(min, max), value| (min.min(value), max.max(value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis) -> Vec<&str> {
        axis.marks.iter().map(|(_, label)| label.as_str()).collect()
    }

    #[test]
    fn marks_are_round() {
        assert_eq!(
            labels(&Axis::linear("", Format::Time, [0.3, 1.7])),
            ["0", "500 ms", "1.0 s", "1.5 s", "2.0 s"]
        );
        assert_eq!(labels(&Axis::log("", Format::Number, 2.0, [1.0, 6.0])), ["1", "2", "4", "8"]);
    }

    #[test]
    fn an_axis_without_values_still_has_a_length() {
        for axis in [Axis::linear("", Format::Number, [f64::NAN]), Axis::log("", Format::Number, 10.0, [0.0])]
        {
            assert!(axis.fraction(1.0).is_finite());
        }
    }
}
