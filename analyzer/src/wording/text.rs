//! Keeps the user's text (commands, paths, symbols, host names) plain text wherever it is shown.

use std::borrow::Cow;
use std::fmt::Display;

/// For terminals and labels: control characters and changes of writing direction become visible escapes.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return text.into();
    }
    let mut shown = String::new();
    for letter in text.chars() {
        if is_hidden(letter) { shown.extend(letter.escape_default()) } else { shown.push(letter) }
    }
    shown.into()
}

/// The same for a text whose line ends are meant.
pub fn printable_lines(text: &str) -> String {
    text.split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

fn is_hidden(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// For HTML and SVG, in elements and in quoted attributes. XML forbids control characters.
pub fn markup(text: &str) -> impl Display {
    let Ok(escaped) = askama::filters::escape(printable_lines(text), askama::filters::Html);
    escaped
}

/// For JSON, whose writers escape only the control characters below the space.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    let is_left = |letter: char| letter > ' ' && is_hidden(letter);
    if !json.contains(is_left) {
        return json.into();
    }
    let shown =
        |letter: char| if is_left(letter) { format!("\\u{:04x}", u32::from(letter)) } else { letter.into() };
    json.chars().map(shown).collect::<String>().into()
}

/// For CSV: a leading apostrophe keeps spreadsheets from running the text as a formula.
pub fn spreadsheet(text: &str) -> Cow<'_, str> {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}").into() } else { text.into() }
}

/// One word of a command line that can be pasted into a shell and is safe to print.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let is_plain = |letter: char| letter.is_alphanumeric() || "_-+=.,/:@%".contains(letter);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    if !word.contains(is_hidden) {
        return format!("'{}'", word.replace('\'', r"'\''")).into();
    }
    let escaped = |byte: u8| match byte {
        b' '..=b'~' if !br"\'".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("$'{}'", word.bytes().map(escaped).collect::<String>()).into()
}

/// A path as one word of a command line, which is never taken for an option.
pub fn shell_path(path: &std::path::Path) -> String {
    let path = path.to_string_lossy();
    shell_word(&if path.starts_with('-') { format!("./{path}") } else { path.into_owned() }).into_owned()
}

pub fn shell_line(words: &[impl AsRef<str>]) -> String {
    words.iter().map(|word| shell_word(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters. The middle goes, as a path's end and a command's start say the most.
pub fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    let length = text.chars().count();
    if length <= limit {
        return text.into();
    }
    let head = limit.saturating_sub(1) / 3;
    let tail = limit.saturating_sub(head + 1);
    text.chars().take(head).chain(['…']).chain(text.chars().skip(length - tail)).collect::<String>().into()
}

/// Ascending numbers as `0-3, 8, 10-12`; past six ranges, the rest are only counted.
pub fn ranges(numbers: impl IntoIterator<Item = u32>) -> String {
    first_ranges(numbers, 6)
}

/// Like [`ranges`], with none left out.
pub fn all_ranges(numbers: impl IntoIterator<Item = u32>) -> String {
    first_ranges(numbers, usize::MAX)
}

fn first_ranges(numbers: impl IntoIterator<Item = u32>, shown: usize) -> String {
    let mut runs: Vec<(u32, u32)> = Vec::new();
    for number in numbers {
        match runs.last_mut() {
            Some((_, last)) if last.checked_add(1) == Some(number) => *last = number,
            _ => runs.push((number, number)),
        }
    }
    let word = |&(first, last): &(u32, u32)| {
        if first == last { first.to_string() } else { format!("{first}-{last}") }
    };
    let text = runs.iter().take(shown).map(word).collect::<Vec<_>>().join(", ");
    match runs.iter().skip(shown).map(|(first, last)| u64::from(last - first) + 1).sum() {
        0 => text,
        rest => format!("{text} and {} more", super::units::count(rest)),
    }
}

/// `rank 3` or `ranks 0-2, 5`.
pub fn ranks(ranks: impl IntoIterator<Item = crate::model::Rank>) -> String {
    let mut numbers: Vec<u32> = ranks.into_iter().map(|rank| rank.0).collect();
    numbers.sort_unstable();
    numbers.dedup();
    format!("rank{} {}", if numbers.len() == 1 { "" } else { "s" }, ranges(numbers))
}

/// The text with its first letter in upper case, to start a sentence.
pub fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_codes_tags_and_formulas_stay_text() {
        assert_eq!(printable("a\x1b[2Jb\n"), r"a\u{1b}[2Jb\n");
        assert!(!markup("<b a=\"'\">").to_string().contains(['<', '>', '"', '\'']));
        assert_eq!(["=1+1", " @x", "a=b"].map(spreadsheet), ["'=1+1", "' @x", "a=b"]);
    }

    #[test]
    fn a_shell_reads_back_the_words() {
        let words = ["plain/path.c", "", "my trace", "it's", "$(date) `id` *", "é\x1b[0m\n'\\"];
        let line = shell_line(&words);
        assert_eq!(printable(&line), line);
        let script = format!(r"printf '%s\0' {line}");
        let echoed = std::process::Command::new("bash").args(["-c", &script]).output().unwrap().stdout;
        assert_eq!(String::from_utf8(echoed).unwrap().split_terminator('\0').collect::<Vec<_>>(), words);
    }

    #[test]
    fn long_things_are_cut() {
        assert_eq!(shortened("src/deep/down/solve.c:88", 16), "src/d…solve.c:88");
        assert_eq!(ranges([0, 1, 2, 3, 8, 10, 11]), "0-3, 8, 10-11");
        assert_eq!(ranges((0..20).step_by(2)), "0, 2, 4, 6, 8, 10 and 4 more");
    }
}
