//! Placeholders in a sweep's command: `{ranks}`, `{NAME}`, and products such as `{n*ranks}`.
//!
//! Other braces, such as those of JSON or of a shell's `${HOME}`, are left as they are, and `{{NAME}}`
//! gives `{NAME}`.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    /// Names and whole numbers to be multiplied; most often a single name.
    Product(Vec<&'a str>),
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter))
}

pub fn pieces(word: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut done = 0;
    for (open, _) in word.match_indices('{') {
        let Some(close) = word[open..].find('}').map(|length| open + length) else { break };
        let factors: Vec<&str> = word[open + 1..close].split('*').collect();
        let is_placeholder = factors.iter().any(|factor| is_name(factor))
            && factors.iter().all(|factor| is_name(factor) || factor.parse::<u64>().is_ok());
        if !is_placeholder || word[..open].ends_with('$') {
            continue;
        }
        if word[done..open].ends_with('{') && word[close + 1..].starts_with('}') {
            pieces.extend([Piece::Text(&word[done..open - 1]), Piece::Text(&word[open..=close])]);
            done = close + 2;
        } else {
            pieces.extend([Piece::Text(&word[done..open]), Piece::Product(factors)]);
            done = close + 1;
        }
    }
    pieces.push(Piece::Text(&word[done..]));
    pieces
}

/// A value is put in as it is: braces in it are no placeholders.
pub fn expand(word: &str, value_of: impl Fn(&str) -> Option<String>) -> Result<String, String> {
    let value = |factor: &str| {
        match is_name(factor) {
        true => value_of(factor).ok_or_else(|| {
            let option = if factor == "ranks" { "--ranks 1,2,4".into() } else { format!("--param {factor}=A,B") };
            format!("the command has {{{factor}}}, which has no values; give them with {option}, or write {{{{{factor}}}}} for the text itself")
        }),
        false => Ok(factor.to_owned()),
    }
    };
    let text = |piece: Piece| match piece {
        Piece::Text(text) => Ok(text.to_owned()),
        Piece::Product(factors) if factors.len() == 1 => value(factors[0]),
        Piece::Product(factors) => {
            let product = factors.iter().try_fold(1_u64, |product, factor| {
                let value = value(factor)?;
                let product = value.parse().ok().and_then(|number| product.checked_mul(number));
                product.ok_or_else(|| {
                    format!(
                        "cannot work out {{{}}} with \"{value}\": it takes whole numbers",
                        factors.join("*")
                    )
                })
            });
            product.map(|product| product.to_string())
        }
    };
    pieces(word).into_iter().map(text).collect()
}
