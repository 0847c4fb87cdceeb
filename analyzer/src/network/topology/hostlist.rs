//! Slurm's lists of names: `login,rack[1-2]n[01-04,07]`.

use std::ops::RangeInclusive;

use crate::limits::{self, Budget};

/// Some text, and the ranges in the brackets after it, each with the width of its numbers.
type Piece<'a> = (&'a str, Vec<(RangeInclusive<u64>, usize)>);

/// The names, which are counted against `room` before any is made; or what is wrong.
pub fn expand(list: &str, room: &mut Budget) -> Result<Vec<String>, String> {
    let mut in_brackets = false;
    let items = list.split(|letter| {
        in_brackets = letter == '[' || (in_brackets && letter != ']');
        letter == ',' && !in_brackets
    });
    let mut names = Vec::new();
    for item in items.filter(|item| !item.is_empty()) {
        let malformed = || format!("\"{item}\" is not a name or a list such as n[01-04,07]");
        let pieces = pieces(item).ok_or_else(malformed)?;
        limits::TOPOLOGY_NAME.check(pieces.iter().map(longest).sum::<usize>())?;
        room.spend(pieces.iter().map(count).fold(1, u64::saturating_mul))?;
        add_names(&pieces, &mut String::new(), &mut names);
    }
    Ok(names)
}

fn pieces(item: &str) -> Option<Vec<Piece<'_>>> {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_.:".contains(letter);
    let range = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some((first.parse().ok()?..=last.parse().ok()?, first.len())).filter(|(range, _)| !range.is_empty())
    };
    let piece = |piece| match str::strip_suffix(piece, ']') {
        None => Some((piece, Vec::new())),
        Some(open) => {
            let (text, ranges) = open.split_once('[')?;
            Some((text, ranges.split(',').map(range).collect::<Option<_>>()?))
        }
    };
    item.split_inclusive(']').map(|text| piece(text).filter(|(text, _)| text.chars().all(is_plain))).collect()
}

fn longest((text, ranges): &Piece) -> usize {
    text.len()
        + ranges.iter().map(|(range, width)| range.end().to_string().len().max(*width)).max().unwrap_or(0)
}

fn count((_, ranges): &Piece) -> u64 {
    let lengths = ranges.iter().map(|(range, _)| (range.end() - range.start()).saturating_add(1));
    lengths.fold(0, u64::saturating_add).max(1)
}

/// Each piece adds to the name, so the limit on that bounds the depth.
fn add_names(pieces: &[Piece], name: &mut String, names: &mut Vec<String>) {
    let Some(((text, ranges), rest)) = pieces.split_first() else { return names.push(name.clone()) };
    *name += text;
    if ranges.is_empty() {
        return add_names(rest, name, names);
    }
    let stem = name.len();
    for (range, width) in ranges {
        for number in range.clone() {
            name.replace_range(stem.., &format!("{number:0width$}"));
            add_names(rest, name, names);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_keep_their_zeros_and_multiply() {
        let names =
            expand("login,r[1-2]n[09-10,3]x,n[9-10],", &mut Budget::new(limits::TOPOLOGY_NAMES)).unwrap();
        assert_eq!(names.join(" "), "login r1n09x r1n10x r1n3x r2n09x r2n10x r2n3x n9 n10");
    }

    #[test]
    fn malformed_and_huge_lists_are_refused() {
        for list in
            ["n[1-", "n[3-1]", "n[]", "n[a-b]", "n1]", "a;b", "n[0-99999999999]", "a[0-9999]b[0-9999]"]
        {
            assert!(expand(list, &mut Budget::new(limits::TOPOLOGY_NAMES)).is_err(), "{list}");
        }
    }
}
