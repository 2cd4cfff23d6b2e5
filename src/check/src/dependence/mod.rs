//! The dependence checker.
