//! The names of spans, numbered for the whole process and cached by each thread.

use std::sync::{LazyLock, Mutex};

use ptrace_format::inside::{Code, Inside, SpanKind};
use rustc_hash::FxHashMap;

use super::{code, note};
use crate::hash::place_among;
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

const RECENT: usize = 32;

/// A kind, a length, and words that cover all of a short text.
#[derive(Clone, Copy)]
struct Packed([u64; 5]);

impl Packed {
    #[inline(always)]
    fn new(kind: SpanKind, text: &[u8]) -> Option<Self> {
        let length = text.len();
        let word = |at: usize| Some(u64::from_ne_bytes(*text.get(at.min(length - 8)..)?.first_chunk()?));
        let half = |bytes: &[u8; 4]| u64::from(u32::from_ne_bytes(*bytes));
        let [a, b, c, d] = match length {
            0..4 => [*text.first()?, text[length / 2], *text.last()?, 0].map(u64::from),
            4..8 => [half(text.first_chunk()?), half(text.last_chunk()?), 0, 0],
            8..=32 => [word(0)?, word(8)?, word(16)?, word(24)?],
            _ => return None,
        };
        Some(Self([(length as u64) << 8 | kind as u64, a, b, c, d]))
    }

    #[inline(always)]
    fn equals(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).fold(0, |differences, (ours, theirs)| differences | ours ^ theirs) == 0
    }
}

#[derive(Default)]
pub struct Names {
    /// By the address of the text. It spares most regions the hash table and a call to `memcmp`.
    recent: [Option<(Packed, u32)>; RECENT],
    texts: FxHashMap<Box<[u8]>, (SpanKind, u32)>,
    places: FxHashMap<(SpanKind, usize), u32>,
}

impl Names {
    /// By the text's contents, as a program may reuse its buffer.
    #[inline(always)]
    pub fn of_text(&mut self, kind: SpanKind, text: &[u8]) -> Option<u32> {
        let place = place_among(text.as_ptr() as usize, RECENT);
        let packed = Packed::new(kind, text);
        if let (Some(packed), Some((known, number))) = (&packed, &self.recent[place])
            && packed.equals(known)
        {
            return Some(*number);
        }
        let number = self.look_up(kind, text)?;
        self.recent[place] = packed.map(|packed| (packed, number));
        Some(number)
    }

    #[inline(never)]
    fn look_up(&mut self, kind: SpanKind, text: &[u8]) -> Option<u32> {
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
