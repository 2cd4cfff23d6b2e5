//! What is known of our own memory tile, to shorten the search.

use cgra_tv_import::configuration::MAX_CYCLE;
use cgra_tv_ir::system::configuration::Problem;

#[derive(Default)]
pub struct Hint {
    /// The settings of a later tier are tried only when the earlier do not suffice.
    pub tier: usize,
    /// What the setting is tried with first, and second.
    pub guesses: [Option<u64>; 2],
}

/// One for each setting.
pub fn of(problem: &Problem) -> Vec<Hint> {
    // One step is the set-up, and a read takes another.
    let first_read = problem.transfers.first().map_or(0, |first| first.output.step.saturating_sub(2) as u64);
    let hint = |name: &str| Hint { tier: level(name).unwrap_or(0), guesses: guesses(name, first_read) };
    problem.settings.iter().map(|own| if problem.is_our_tile { hint(&own.name) } else { Hint::default() }).collect()
}

/// The loop of a controller that a setting belongs to, from the innermost.
fn level(name: &str) -> Option<usize> {
    name.split_once("_port.")?.1.rsplit('_').next()?.parse().ok()
}

/// Most orders can be read from a memory that stores the word of each cycle in turn, and most with a read in each cycle.
fn guesses(name: &str, first_read: u64) -> [Option<u64>; 2] {
    match name.strip_prefix("storage.").and_then(|name| name.split_once("_port.")) {
        Some(("write", "cycle_step_0" | "value_step_0")) => [Some(1); 2],
        Some(("write", "last_0")) => [Some(MAX_CYCLE as u64); 2],
        Some(("write", _)) => [Some(0); 2],
        Some((_, "first_cycle")) => [Some(first_read), None],
        Some((_, field)) if field.starts_with("cycle_step") => [Some(1), None],
        _ => [None; 2],
    }
}
