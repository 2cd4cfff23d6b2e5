//! Explains failures and writes reports. Nothing here is trusted, and nothing here can make a verdict better.

pub mod condition;
mod facts;
pub mod report;
