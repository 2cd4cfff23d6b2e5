//! Schedules that no search gives, and that the checker must not take on trust.

use cgra_tv_check::tokens::{CutPoint, Path, Plan, Schedule, Serial};
use cgra_tv_ir::error::Place;
use cgra_tv_ir::tokens::{Operator, Rule, TokenNetwork};

/// Whether a schedule may stop at once, where one operator gives its own tokens to itself.
fn may_stop(initial: Vec<u64>) -> bool {
    let mut network = TokenNetwork::default();
    let channel = network.add_channel("ring".into(), 8, None);
    network.channels[channel].initial = initial;
    let rule = Rule::new(&network.terms, vec![channel], vec![(channel, network.channels[channel].head)]);
    network.add_operator(Operator::new("copy".into(), &Place::default(), vec![rule]));
    let start = CutPoint { words: Vec::new(), state: Path::start(&network), plan: Plan::default() };
    Serial::check(&network, &Schedule { points: vec![start] }).is_ok()
}

#[test]
fn a_schedule_stops_only_where_nothing_can_fire() {
    assert!(may_stop(Vec::new()));
    assert!(!may_stop(vec![1]));
}
