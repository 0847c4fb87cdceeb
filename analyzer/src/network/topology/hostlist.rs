//! Slurm's lists of names: `login,rack[1-2]n[01-04,07]`.

/// Far more than any machine has; it keeps a mistyped range from filling the memory.
pub const MOST_NAMES: usize = 1 << 20;
const LONGEST_NAME: usize = 255;

/// The names, of which there may be `room`; or what is wrong.
pub fn expand(list: &str, room: usize) -> Result<Vec<String>, String> {
    let mut in_brackets = false;
    let items = list.split(|letter| {
        in_brackets = letter == '[' || (in_brackets && letter != ']');
        letter == ',' && !in_brackets
    });
    let mut names = Vec::new();
    for item in items.filter(|item| !item.is_empty()) {
        names.extend(expand_one(item, room - names.len())?);
    }
    Ok(names)
}

fn expand_one(item: &str, room: usize) -> Result<Vec<String>, String> {
    let malformed = || format!("\"{item}\" is not a name or a list such as n[01-04,07]");
    let too_many = || format!("it lists more than {MOST_NAMES} names");
    let is_plain =
        |text: &str| text.chars().all(|letter| letter.is_alphanumeric() || "-_.:".contains(letter));
    let (mut names, mut rest) = (vec![String::new()], item);
    while !rest.is_empty() {
        let (text, tail) = rest.split_once('[').map_or((rest, None), |(text, tail)| (text, Some(tail)));
        let mut numbers = vec![String::new()];
        rest = "";
        if let Some(tail) = tail {
            let ranges;
            (ranges, rest) = tail.split_once(']').ok_or_else(malformed)?;
            numbers.clear();
            for range in ranges.split(',') {
                let (first, last) = range.split_once('-').unwrap_or((range, range));
                let ends = first.parse::<u64>().ok().zip(last.parse::<u64>().ok());
                let (low, high) =
                    ends.filter(|(low, high)| low <= high && first.len() < 20).ok_or_else(malformed)?;
                if high - low >= room.saturating_sub(numbers.len()) as u64 {
                    return Err(too_many());
                }
                numbers.extend((low..=high).map(|number| format!("{number:0width$}", width = first.len())));
            }
        }
        if !is_plain(text) || names[0].len() + text.len() > LONGEST_NAME {
            return Err(malformed());
        }
        if names.len() * numbers.len() > room {
            return Err(too_many());
        }
        names = names
            .iter()
            .flat_map(|name| numbers.iter().map(move |number| format!("{name}{text}{number}")))
            .collect();
    }
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_keep_their_zeros_and_multiply() {
        let names = expand("login,r[1-2]n[09-10,3]x,n[9-10],", MOST_NAMES).unwrap();
        assert_eq!(names.join(" "), "login r1n09x r1n10x r1n3x r2n09x r2n10x r2n3x n9 n10");
    }

    #[test]
    fn malformed_and_huge_lists_are_refused() {
        for list in
            ["n[1-", "n[3-1]", "n[]", "n[a-b]", "n1]", "a;b", "n[0-99999999999]", "a[0-9999]b[0-9999]"]
        {
            assert!(expand(list, MOST_NAMES).is_err(), "{list}");
        }
    }
}
