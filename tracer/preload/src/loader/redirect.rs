//! Puts wrappers between loaded libraries and functions that this library does not export.

use super::imports::Table;
use super::{Module, Symbol, look_up, look_up_in};

/// Points each import of a symbol at its wrapper, unless that import leads to some other definition.
pub fn redirect_imports(wrappers: &[(&Symbol, usize)]) {
    for module in Module::all() {
        for import in module.imports(Table::Addresses).chain(module.imports(Table::Calls)) {
            let name = import.name();
            let Some(&(symbol, wrapper)) = wrappers.iter().find(|(symbol, _)| symbol.name == name) else {
                continue;
            };
            // Until its first call, a slot leads to its own module's resolver.
            let target = match module.contains(import.target()) {
                true => look_up(libc::RTLD_DEFAULT, name).or_else(|| look_up_in(&module, name)),
                false => Some(import.target() as *mut _),
            };
            if target.is_some() && target.map(|target| target.cast_const()) == symbol.find() {
                module.overwrite(import.slot, wrapper);
            }
        }
    }
}
