//! dependence.
