//! The table of MPI's functions.

/// One traced function. Its large-count variant and its Fortran bindings are recorded under its name.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    pub name: &'static str,
    flags: &'static str,
    parameters: &'static str,
}

pub fn all() -> impl Iterator<Item = Function> {
    include_str!("functions.txt").lines().filter(|line| !line.starts_with('#')).map(|line| {
        let mut columns = line.splitn(3, ' ');
        let mut next = || columns.next().unwrap_or_default();
        Function { name: next(), flags: next(), parameters: next() }
    })
}

impl Function {
    /// The position in the C binding of the first of `names` that is a parameter.
    pub fn position(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.parameters.split(' ').position(|parameter| parameter == *name))
    }

    pub fn has_large_variant(&self) -> bool {
        self.flags.contains('L')
    }

    /// The symbols under which MPI libraries export this function's Fortran bindings.
    pub fn fortran_symbols(&self) -> Vec<String> {
        let takes_buffer = self.flags.contains('B');
        let large = self.has_large_variant();
        let suffixes = [
            ("_", true),
            ("_f08_", true),
            ("_f08ts_", takes_buffer),
            ("_c_f08_", large),
            ("_c_f08ts_", large && takes_buffer),
            // MPICH 4.0 named the large-count variants before the standard did.
            ("_f08_large_", large && !takes_buffer),
            ("_f08ts_large_", large && takes_buffer),
            ("_cptr_", self.position(&["baseptr"]).is_some()),
        ];
        let stem = self.name.to_lowercase();
        let exported = suffixes.into_iter().filter(|&(_, exists)| exists && self.flags.contains('F'));
        exported.map(|(suffix, _)| format!("{stem}{suffix}")).collect()
    }
}
