//! Planted samples and spans, whose sums are known.
