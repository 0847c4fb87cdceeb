//! Numbers the modules that samples and spans lie in.

use std::sync::Mutex;

use ptrace_format::inside::{Code, Inside};
use ptrace_format::notes;

use super::note;
use crate::loader::Module;
use crate::process::lock;

static MODULES: Mutex<Vec<notes::Module>> = Mutex::new(Vec::new());

pub fn module_number(module: notes::Module) -> u32 {
    let mut modules = lock(&MODULES);
    let index = modules.iter().position(|known| *known == module).unwrap_or_else(|| {
        note(Inside::Module(module.clone()));
        modules.push(module);
        modules.len() - 1
    });
    index as u32 + 1
}

pub fn at(address: usize) -> Code {
    Module::containing(address).map_or(Code::default(), |module| Code {
        module: module_number(module.describe()),
        address: (address - module.base) as u64,
    })
}
