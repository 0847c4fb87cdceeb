//! An intercepted call's arguments, as the words that the stub left on the stack.

use std::ffi::c_void;
use std::mem::transmute;

use ptrace_format::functions::Function;

use crate::arch::{RETURN_ADDRESS_WORD, argument_word};

/// Where in a frame an argument lies, or that the function has no such argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place(u8);

impl Place {
    const ABSENT: Self = Self(u8::MAX);

    pub const fn at(position: usize) -> Self {
        Self(argument_word(position) as u8)
    }

    /// The place of the first of `names` that `function` has.
    pub fn of(function: &Function, names: &[&str]) -> Self {
        Self::maybe(function.position(names))
    }

    pub fn maybe(position: Option<usize>) -> Self {
        position.map_or(Self::ABSENT, Self::at)
    }

    #[inline(always)]
    pub fn exists(self) -> bool {
        self != Self::ABSENT
    }
}

/// Valid while the intercepted call lasts. Only places that exist may be read.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Frame(pub *mut usize);

type W = usize;
type Takes7 = unsafe extern "C-unwind" fn(W, W, W, W, W, W, W) -> W;
type Takes14 = unsafe extern "C-unwind" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> W;

impl Frame {
    /// Enough words for any call, on any processor.
    pub const WORDS: usize = 16;

    /// Makes a frame for a call that came through no stub.
    pub fn with<T>(arguments: &[usize], call: impl FnOnce(Self) -> T) -> T {
        let mut words = [0; Self::WORDS];
        for (position, &argument) in arguments.iter().enumerate() {
            words[argument_word(position)] = argument;
        }
        call(Self(words.as_mut_ptr()))
    }

    #[inline(always)]
    pub fn address_of(self, place: Place) -> *mut usize {
        self.0.wrapping_add(place.0.into())
    }

    #[inline(always)]
    pub fn word(self, place: Place) -> usize {
        unsafe { *self.address_of(place) }
    }

    /// The upper half of an `int`'s word holds anything.
    #[inline(always)]
    pub fn int(self, place: Place) -> i32 {
        self.word(place) as i32
    }

    /// The `int` that an argument points to.
    #[inline(always)]
    pub fn int_behind(self, place: Place) -> i32 {
        unsafe { *(self.word(place) as *const i32) }
    }

    #[inline(always)]
    pub fn replace(self, place: Place, word: usize) {
        unsafe { *self.address_of(place) = word }
    }

    #[inline(always)]
    pub fn return_address(self) -> usize {
        unsafe { *self.0.add(RETURN_ADDRESS_WORD) }
    }

    /// Calls `function`, which takes at most seven arguments. Words beyond its own are the caller's
    /// stack: readable, and ignored.
    #[inline(always)]
    pub fn forward_short(self, function: *const c_void) -> usize {
        let a = |position| self.word(Place::at(position));
        unsafe { transmute::<*const c_void, Takes7>(function)(a(0), a(1), a(2), a(3), a(4), a(5), a(6)) }
    }

    /// Calls any function of MPI: the longest, Fortran's `MPI_Rget_accumulate`, takes fourteen words.
    #[inline(always)]
    pub fn forward(self, function: *const c_void) -> usize {
        let a = |position| self.word(Place::at(position));
        let function = unsafe { transmute::<*const c_void, Takes14>(function) };
        unsafe {
            function(a(0), a(1), a(2), a(3), a(4), a(5), a(6), a(7), a(8), a(9), a(10), a(11), a(12), a(13))
        }
    }
}
