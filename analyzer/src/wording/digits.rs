//! A study's figures are copied into papers and compared with thresholds, so they get more digits than a
//! summary's, and its times keep one unit.

/// Four significant digits: `2483 s`, `0.05310 s`.
pub fn seconds(value: f64) -> String {
    let magnitude = if value == 0.0 { 3.0 } else { (value.abs() / 0.99995).log10().floor() };
    format!("{} s", fixed(value, (3.0 - magnitude).clamp(0.0, 12.0) as usize))
}

/// With the decimals that [`seconds`] gives `scale`, so that a column lines up.
pub fn seconds_beside(value: f64, scale: f64) -> String {
    let decimals = seconds(scale).split_once('.').map_or(0, |(_, rest)| rest.len() - " s".len());
    format!("{} s", fixed(value, decimals))
}

pub fn speedup(value: f64) -> String {
    fixed(value, 2)
}

pub fn efficiency(share: f64) -> String {
    format!("{}%", fixed(100.0 * share, 1))
}

/// A serial fraction, which matters even where it is tiny: `4.33%`, `0.0012%`.
pub fn fraction(share: f64) -> String {
    let percent = 100.0 * share;
    let decimals =
        if percent.abs() < 5e-5 { 2.0 } else { (1.0 - percent.abs().log10().floor()).clamp(2.0, 5.0) };
    format!("{}%", fixed(percent, decimals as usize))
}

/// Never `-0.0`.
fn fixed(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$}");
    if text.contains(|digit| ('1'..='9').contains(&digit)) { text } else { text.replace('-', "") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_the_digits_that_matter() {
        assert_eq!([2482.7, 9.99996, 0.0531].map(seconds), ["2483 s", "10.00 s", "0.05310 s"]);
        assert_eq!([0.0123, -1e-9].map(|value| seconds_beside(value, 5.0)), ["0.012 s", "0.000 s"]);
        assert_eq!([0.0433, 1.2e-5, -1e-17, -0.1591].map(fraction), ["4.33%", "0.0012%", "0.00%", "-15.91%"]);
        assert_eq!(efficiency(0.7965), "79.7%");
    }
}
