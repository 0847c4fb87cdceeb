//! The names of spans, numbered for the whole process and cached by each thread.

use std::sync::{LazyLock, Mutex};

use ptrace_format::inside::{Code, Inside, SpanKind};
use rustc_hash::FxHashMap;

use super::{code, note};
use crate::process::{State, guarded, is, lock};

/// Some programs put a step's number into a name.
const MOST_TEXTS: usize = 4096;
const LONGEST_TEXT: usize = 256;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Definition {
    kind: SpanKind,
    text: String,
    code: Vec<Code>,
}

#[derive(Default)]
struct Registry {
    numbers: FxHashMap<Definition, u32>,
    /// Before `MPI_Init` there is no file to write them to.
    unwritten: Vec<Definition>,
}

static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(Mutex::default);

fn define(mut definition: Definition) -> u32 {
    let mut registry = lock(&REGISTRY);
    let next = registry.numbers.len();
    if next >= MOST_TEXTS && definition.code.is_empty() && !registry.numbers.contains_key(&definition) {
        definition.text = "(further names)".into();
    }
    let number = *registry.numbers.entry(definition.clone()).or_insert(next as u32);
    if number as usize == next {
        registry.unwritten.push(definition);
    }
    drop(registry);
    publish();
    number
}

pub fn publish() {
    if is(State::Recording) {
        for Definition { kind, text, code } in lock(&REGISTRY).unwritten.drain(..) {
            note(Inside::SpanName { kind, text, code });
        }
    }
}

#[derive(Default)]
pub struct Names {
    texts: FxHashMap<Box<[u8]>, (SpanKind, u32)>,
    places: FxHashMap<(SpanKind, usize), u32>,
}

impl Names {
    /// By the text's contents, as a program may reuse its buffer.
    #[inline(always)]
    pub fn of_text(&mut self, kind: SpanKind, text: &[u8]) -> Option<u32> {
        let text = &text[..text.len().min(LONGEST_TEXT)];
        match self.texts.get(text) {
            Some(&(known, number)) if known == kind => Some(number),
            _ => self.learn_text(kind, text),
        }
    }

    #[cold]
    fn learn_text(&mut self, kind: SpanKind, text: &[u8]) -> Option<u32> {
        guarded(|| {
            let number =
                define(Definition { kind, text: String::from_utf8_lossy(text).into(), code: vec![] });
            if self.texts.len() < 2 * MOST_TEXTS {
                self.texts.insert(text.into(), (kind, number));
            }
            Some(number)
        })
    }

    /// `addresses` gives the code that `key` stands for, innermost first.
    #[inline(always)]
    pub fn of_code(
        &mut self,
        kind: SpanKind,
        key: usize,
        addresses: impl FnOnce() -> Vec<usize>,
    ) -> Option<u32> {
        self.places.get(&(kind, key)).copied().or_else(|| {
            guarded(|| {
                let code = addresses().into_iter().map(code::at).collect();
                let number = define(Definition { kind, text: String::new(), code });
                self.places.insert((kind, key), number);
                Some(number)
            })
        })
    }
}
