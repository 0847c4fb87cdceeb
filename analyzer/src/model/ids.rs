//! The field's quantities, each with a type of its own.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub, SubAssign};

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident($int:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub $int);

        impl $name {
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id!(/** A rank in `MPI_COMM_WORLD`; indexes `Run::ranks`. */ Rank(u32));
id!(/** A thread of one rank. Thread 0 initialized MPI. */ ThreadId(u16));
id!(/** Indexes `Run::hosts`. */ HostId(u32));
id!(/** Indexes `Run::functions`. */ FunctionId(u16));
id!(/** Indexes `Run::sites`. */ SiteId(u32));
id!(/** Indexes `Run::communicators`. */ CommId(u32));
id!(/** Indexes `Run::span_names`. */ SpanId(u32));
id!(/** Indexes `Code::functions`. */ CodeId(u32));
id!(/** Indexes `Code::places`. */ PlaceId(u32));
id!(
    /** An operation in flight on one rank. Small, and reused once the operation has ended. */
    RequestId(u32)
);

/// A length of time, or a moment on the trace's axis. The axis starts at or before the first call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Nanos(pub i64);

impl Nanos {
    pub const ZERO: Self = Self(0);

    pub const fn micros(count: i64) -> Self {
        Self(count * 1_000)
    }

    pub const fn millis(count: i64) -> Self {
        Self(count * 1_000_000)
    }

    pub fn from_seconds(seconds: f64) -> Self {
        Self((seconds * 1e9).round() as i64)
    }

    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e9
    }
}

impl Add for Nanos {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Sub for Nanos {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl AddAssign for Nanos {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl SubAssign for Nanos {
    fn sub_assign(&mut self, other: Self) {
        self.0 -= other.0;
    }
}

impl Sum for Nanos {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::ZERO, Add::add)
    }
}
