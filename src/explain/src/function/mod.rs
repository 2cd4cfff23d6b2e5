//! Shows where one function fails to refine another, in the user's names.

mod counterexample;
mod problem;

pub use counterexample::Input;
pub use problem::problem;
