//! The evidence of a refutation as lines of text, each under a heading.

use cgra_tv_check::evidence::{Counterexample, Divergence, Evidence, InputTrace, Order, WrongElement, WrongValue};
use indexmap::IndexMap;
use itertools::Itertools;

/// Without the rule that is broken, which is the verdict's reason.
pub fn of(evidence: &Evidence) -> Vec<(&str, String)> {
    match evidence {
        Evidence::BrokenRule(_) => Vec::new(),
        Evidence::Trace(example) => of_trace(example),
        Evidence::Element { element, .. } => of_element(element),
        Evidence::Value(value) => of_value(value),
    }
}

fn listed(inputs: &IndexMap<String, String>) -> Vec<String> {
    const MAX_INPUTS: usize = 12;
    let shown = inputs.iter().take(MAX_INPUTS).map(|(name, value)| format!("{name} = {value}"));
    shown.chain((inputs.len() > MAX_INPUTS).then(|| format!("and {} more", inputs.len() - MAX_INPUTS))).collect()
}

fn of_value(value: &WrongValue) -> Vec<(&str, String)> {
    let input = |inputs| match listed(inputs) {
        all if all.is_empty() => "all 0".into(),
        some => some.join(", "),
    };
    let iteration = value.iteration.map(|iteration| format!("iteration {iteration}"));
    let time = iteration.into_iter().chain(value.cycle.map(|cycle| format!("cycle {cycle}"))).join(", ");
    let unit = value.unit.iter().cloned().chain(value.tile.map(|tile| format!("PE {tile}"))).join(" on ");
    let output = value.output.as_ref().zip(value.after.as_ref()).zip(value.before.as_ref());
    let arrived = value.arrived.as_ref().zip(value.expected.as_ref());
    let lines = [
        ("input", value.inputs.as_ref().map(input)),
        ("when", Some(time)),
        ("where", Some(unit)),
        ("arrived", arrived.map(|(arrived, expected)| format!("{arrived}, in place of {expected}"))),
        ("output", output.map(|((name, after), before)| format!("{name} = {after}, but should be {before}"))),
    ];
    let lines = lines.into_iter().filter_map(|(heading, text)| Some((heading, text.filter(|text| !text.is_empty())?)));
    lines.chain(value.order.iter().flat_map(|order| of_order(order))).collect()
}

fn of_order(order: &Order) -> Vec<(&'static str, String)> {
    const MAX_WAITS: usize = 16;
    let mut lines = order.stalls.iter().map(|stalls| ("stalls", stalls.clone())).collect_vec();
    lines.extend(order.race.iter().map(|[first, second]| ("race", format!("{first} overtakes {second}"))));
    lines.extend((!order.left_behind.is_empty()).then(|| ("left", order.left_behind.join(", "))));
    lines.extend(order.waits.iter().take(MAX_WAITS).map(|wait| ("waits", wait.to_string())));
    let more = order.waits.len().saturating_sub(MAX_WAITS);
    lines.extend((more > 0).then(|| ("waits", format!("and {more} more"))));
    if let Some(first) = order.waits.first() {
        let end = if order.is_cycle {
            format!("which closes a cycle at {}", first.operator)
        } else {
            "which never comes".into()
        };
        lines.push(("", end));
    }
    let need = |own: &cgra_tv_check::evidence::Need| {
        format!("{} slot{} in {}, which has {}", own.slots, if own.slots == 1 { "" } else { "s" }, own.channel, own.has)
    };
    lines.extend(order.needs.iter().map(|own| ("needs", need(own))));
    lines
}

fn of_element(element: &WrongElement) -> Vec<(&str, String)> {
    let inputs = listed(&element.inputs);
    let lines = [
        ("pixel", Some(element.pixel.clone())),
        ("cycle", element.cycle.map(|cycle| cycle.to_string())),
        ("tile", element.tile.map(|tile| tile.to_string())),
        ("unit", element.unit.clone()),
        ("input", (!inputs.is_empty()).then(|| inputs.join(", "))),
        ("arrived", Some(format!("{}, in place of {}", element.arrived, element.expected))),
    ];
    lines.into_iter().filter_map(|(heading, text)| Some((heading, text?))).collect()
}

fn of_trace(example: &Counterexample) -> Vec<(&str, String)> {
    /// With more values than this, inputs that are 0 are left out.
    const FEW_VALUES: usize = 8;
    let used = example.inputs.iter().filter(|input| input.matters).collect_vec();
    let is_zero = |input: &InputTrace| input.values.iter().all(|value| value == "0");
    let shown = used.iter().filter(|input| used.len() * input.values.len() <= FEW_VALUES || !is_zero(input));
    let mut inputs = shown
        .map(|input| match &input.values[..] {
            [only] => format!("{} = {only}", input.name),
            values => format!("{} = [{}]", input.name, values.join(", ")),
        })
        .collect_vec();
    if inputs.len() < used.len() {
        inputs.push(String::from(if inputs.is_empty() { "all 0" } else { "all others 0" }));
    }
    let mut lines = vec![("input", if inputs.is_empty() { "any".into() } else { inputs.join(", ") })];
    lines.extend(example.state.iter().map(|(name, value)| ("state", format!("{name} = {value}"))));
    if let Some(Divergence { before, after }) = &example.divergence {
        lines.extend(before.iter().map(|before| ("before", before.to_string())));
        lines.push(("after", after.to_string()));
    }
    let is_trace = example.inputs.iter().any(|input| input.values.len() > 1);
    let position = if is_trace { format!("[{}]", example.position) } else { String::new() };
    let cycle = if example.cycle > 0 { format!(" in cycle {}", example.cycle) } else { String::new() };
    lines.push((
        "output",
        format!("{}{position} = {}{cycle}, but should be {}", example.output, example.after, example.before),
    ));

    lines
}
