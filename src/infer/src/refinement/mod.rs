//! refinement.
