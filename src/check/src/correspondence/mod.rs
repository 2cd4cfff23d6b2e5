//! The correspondence checker.
