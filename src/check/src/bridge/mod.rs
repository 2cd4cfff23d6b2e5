//! The bridge checker.
