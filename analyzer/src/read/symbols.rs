//! Makes the names of functions and source files short and readable.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

/// C++ names refer back to their own parts, so that a short one can unfold to any length.
const LONGEST_DEMANGLED: usize = 64 << 10;

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 += text;
        if self.0.len() <= LONGEST_DEMANGLED { Ok(()) } else { Err(fmt::Error) }
    }
}

/// A Rust or C++ symbol as its source spells it, and any other as it is.
pub fn demangled(symbol: &str) -> String {
    let mut name = Bounded(String::new());
    let written = match rustc_demangle::try_demangle(symbol) {
        Ok(rust) => write!(name, "{rust:#}").ok(),
        // Without the prefix, a region called `f` would be taken for the type `float`.
        Err(_) if !symbol.starts_with('_') => None,
        Err(_) => (cpp_demangle::Symbol::new(symbol).ok())
            .and_then(|cpp| cpp.structured_demangle(&mut name, &Default::default()).ok()),
    };
    written.map_or_else(|| symbol.to_owned(), |()| name.0)
}

/// All before the first list of parameters: for a lambda, the function that it stands in.
pub fn outermost_function(function: &str) -> &str {
    let parameters = function.match_indices('(').find(|&(at, _)| !function[at..].starts_with("(anonymous"));
    parameters.map_or(function, |(at, _)| &function[..at])
}

/// Drops the last list of parameters and what follows it. Those of enclosing functions stay.
pub fn without_parameters(function: &str) -> &str {
    let Some(end) = function.rfind(')').filter(|&end| !function[end..].contains([':', '>', '}'])) else {
        return function;
    };
    let mut depth = 0;
    let start = function[..=end].rfind(|letter| {
        depth += i32::from(letter == ')') - i32::from(letter == '(');
        depth == 0
    });
    start.filter(|&start| start > 0).map_or(function, |start| &function[..start])
}

/// The last `count` components of a path.
pub fn path_ending(path: &str, count: usize) -> &str {
    path.rmatch_indices('/').nth(count - 1).map_or(path, |(at, _)| &path[at + 1..])
}

/// Each file's name, with as many folders as tell it from the others, and with `src/` if it is there.
pub fn short_paths<'a>(paths: impl IntoIterator<Item = &'a str>) -> FxHashMap<&'a str, &'a str> {
    let mut paths = Vec::from_iter(BTreeSet::from_iter(paths));
    // In this order, a path shares its longest ending with a neighbor.
    paths.sort_by(|one, other| one.rsplit('/').cmp(other.rsplit('/')));
    let short = |(at, &path): (usize, &&'a str)| {
        let shared =
            |other: &&str| path.rsplit('/').zip(other.rsplit('/')).take_while(|(a, b)| a == b).count();
        let neighbors = paths[..at].last().into_iter().chain(paths.get(at + 1));
        let least = if path_ending(path, 2).starts_with("src/") { 2 } else { 1 };
        (path, path_ending(path, neighbors.map(|other| shared(other) + 1).fold(least, usize::max)))
    };
    paths.iter().enumerate().map(short).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_as_short_as_stays_clear() {
        let paths = ["/home/a/io.c", "/home/a/src/solve.c", "/home/a/ocean/halo.c", "/home/a/ice/halo.c"];
        let short = short_paths(paths);
        assert_eq!(paths.map(|path| short[path]), ["io.c", "src/solve.c", "ocean/halo.c", "ice/halo.c"]);
    }

    #[test]
    fn a_label_drops_the_parameters() {
        assert_eq!(
            outermost_function("(anonymous namespace)::Grid::swap(int, void (*)())"),
            "(anonymous namespace)::Grid::swap"
        );
    }

    #[test]
    fn a_function_loses_only_its_own_parameters() {
        for (full, short) in [
            ("Grid::swap(int, void (*)()) const", "Grid::swap"),
            ("run(int)::{lambda(int)#1}::operator()(int) const", "run(int)::{lambda(int)#1}::operator()"),
            ("(anonymous namespace)::step", "(anonymous namespace)::step"),
            ("core::ptr::drop_in_place<(u8, u8)>", "core::ptr::drop_in_place<(u8, u8)>"),
            ("solve(double*) [clone ._omp_fn.0]", "solve"),
        ] {
            assert_eq!(without_parameters(full), short);
        }
    }

    #[test]
    fn only_mangled_names_are_demangled() {
        assert_eq!(["_ZN4Grid4swapEi", "f", "io"].map(demangled), ["Grid::swap(int)", "f", "io"]);
    }

    #[test]
    fn a_name_that_doubles_at_each_step_stays_mangled() {
        let steps = |count| "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY".chars().take(count);
        let name =
            |count| steps(count).fold("_Z1f1AIiiE".to_owned(), |name, n| format!("{name}S_IS{n}_S{n}_E"));
        assert_eq!(demangled(&name(1)), "f(A<int, int>, A<A<int, int>, A<int, int> >)");
        assert_eq!(demangled(&name(35)), name(35));
    }
}
