//! A failure of a token network, in the user's names: the wrong word, the two firings that race, or who waits for whom.

mod deadlock;
pub mod marked;
mod waveform;

use cgra_tv_check::evidence::{Evidence, Order, WrongValue};
use cgra_tv_check::mapping::{Input, Output};
use cgra_tv_check::tokens::{Fault, Outcome, Replay, Setting};
use cgra_tv_check::{Refutation, Verdict};
use cgra_tv_ir::program::automaton::interpreter::Log;
use cgra_tv_ir::tokens::run::{Stalls, Touch, Trace};
use cgra_tv_ir::tokens::{OperatorId, TokenNetwork};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::mapping::Layout;

use deadlock::chain;
pub use deadlock::{left_behind, waits};
use waveform::{Change, dump};

/// `None` unless the network fails on `input` under the stalls of the replay's setting. `others` are stalls under which it may not.
pub fn verdict(replay: &mut Replay, input: &Input, steps: usize, others: &[Stalls]) -> Option<Verdict> {
    let (network, source) = (replay.simulator.network, &replay.source(input, steps)?);
    let setting = &Setting { keeps_firings: true, ..replay.setting.clone() };
    let Outcome { trace, fault, first } = replay.outcome(input, source, setting);
    let (layout, name) = (Layout::new(replay.host, input), |own: OperatorId| network.operators[own].name.clone());
    let (mut evidence, mut order) =
        (WrongValue { inputs: Some(layout.inputs()), ..WrongValue::default() }, Order::default());
    let (log, fault) = (replay.log(&trace), fault?);
    evidence.arguments = layout.arguments(&[source, &log][..if matches!(fault, Fault::Overrun) { 1 } else { 2 }]);
    let mut site = describe(network, &trace, fault, &layout, &mut evidence);
    if matches!(fault, Fault::Stuck) || matches!(fault, Fault::Wrong(..)) && site.is_none() {
        let stuck = waits(&mut replay.simulator, &trace.state, &setting.depths, &mut order);
        site = site.or(stuck.map(|own| (own, trace.cycles)));
        order.needs = deadlock::needs(replay, input, source, setting);
    }
    if let Some(first) = &first {
        order.left_behind = left_behind(network, &first.state, &replay.rest);
        evidence.rule = Some("a call must leave no token behind that changes the next".into());
        evidence.options.push("--calls=2".into());
    }
    let option = match setting.stalls {
        Stalls::None => None,
        Stalls::Random(seed) => Some((format!("at random, by the seed {seed}"), format!("--stalls={seed}"))),
        Stalls::Slow(own) => {
            Some((format!("{} goes on only when nothing else can", name(own)), format!("--slow={}", name(own))))
        }
    };
    let (stalls, option) = option.unzip();
    evidence.options.extend(option);
    order.stalls = stalls;
    order.race =
        right_run(replay, input, source, setting, others).and_then(|right| race(network, [&right, &trace], &layout));
    (evidence.unit, evidence.cycle) = site.map(|(own, cycle)| (name(own), cycle)).unzip();
    evidence.order = Some(order.into());
    let place = site.map_or(&network.place, |own| &network.operators[own.0].place).clone();
    let waveform = Some(waveform::of_trace(network, &trace));
    Some(Verdict::from(Refutation { waveform, ..Refutation::new(Evidence::Value(evidence)) }).at(place))
}

/// Gives the operator and the cycle at which the fault shows, if something fires there.
fn describe(
    network: &TokenNetwork,
    trace: &Trace,
    fault: Fault,
    layout: &Layout,
    evidence: &mut WrongValue,
) -> Option<(OperatorId, usize)> {
    let (rule, site) = match fault {
        Fault::Wrong(output, words) => {
            layout.describe(evidence, output, words);
            return match output {
                Output::Word(address) => trace
                    .touches
                    .iter()
                    .rfind(|own| own.is_store && own.place == (None, address))
                    .map(|own| (own.operator, own.cycle)),
                Output::Result(position) => {
                    let maker = network.channels[network.upstream(network.outputs[position]).last()?].producer?;
                    trace.firings.iter().rfind(|own| own.operator == maker).map(|own| (maker, own.cycle))
                }
            };
        }
        Fault::Stuck => ("the graph must not deadlock".into(), None),
        Fault::Undefined(own) => (
            "no operator may access what is outside its memory, or decide by an undefined word".into(),
            Some((own, trace.cycles - 1)),
        ),
        Fault::Late(own) => (
            format!("the call must not end before it has stored to {}", layout.word(own.place.1).0),
            Some((own.operator, own.cycle)),
        ),
        Fault::Overrun => ("the graph must end, but still fires long after its source has returned".into(), None),
    };
    evidence.rule = Some(rule);
    site
}

fn right_run(replay: &mut Replay, input: &Input, source: &Log, setting: &Setting, stalls: &[Stalls]) -> Option<Trace> {
    let outcomes = stalls.iter().map(|&stalls| replay.outcome(input, source, &Setting { stalls, ..setting.clone() }));
    outcomes
        .into_iter()
        .find(|own| own.fault.is_none() && own.trace.end == cgra_tv_ir::tokens::run::End::Quiet)
        .map(|own| own.trace)
}

/// The first firing of the wrong run that comes before one which it follows in the right run, and that one.
fn race(network: &TokenNetwork, [right, wrong]: [&Trace; 2], layout: &Layout) -> Option<[String; 2]> {
    let name = |own: OperatorId| &network.operators[own].name;
    let merged = |trace: &Trace, merge: OperatorId| {
        trace.firings.iter().filter(|own| own.operator == merge).map(|own| own.rule).collect_vec()
    };
    for (merge, own) in network.operators.iter_enumerated().filter(|own| own.1.is_merge) {
        if let Some(rules) =
            merged(wrong, merge).into_iter().zip(merged(right, merge)).find(|(ours, theirs)| ours != theirs)
        {
            let token = |rule: usize| format!("the token on {}", network.channels[own.rules[rule].takes[0]].name);
            return Some([token(rules.0), format!("{} at {}", token(rules.1), own.name)]);
        }
    }
    let shown = |own: &Touch| {
        let word = if own.place.0.is_some() { format!("word {}", own.place.1) } else { layout.word(own.place.1).0 };
        format!("the {} {word} by {}", if own.is_store { "store to" } else { "load of" }, name(own.operator))
    };
    let mut due: FxHashMap<_, Vec<&Touch>> = FxHashMap::default();
    right.touches.iter().for_each(|own| due.entry(own.place).or_default().push(own));
    wrong.touches.iter().find_map(|own| {
        let due = due.get_mut(&own.place)?;
        let position = due.iter().position(|other| other.operator == own.operator)?;
        let rival =
            due[..position].iter().find(|other| other.is_store || own.is_store).map(|other| [shown(own), shown(other)]);
        due.remove(position);
        rival
    })
}
