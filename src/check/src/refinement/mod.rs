//! The refinement checker.
