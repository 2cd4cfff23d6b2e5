//! The firing rules of the ops, as CIRCT's `HandshakeToHW` builds them. An op of `arith` waits for all its operands.

use cgra_tv_dialects::arith::unsupported;
use cgra_tv_dialects::ir::{Attribute, Op, Type, Value};
use cgra_tv_dialects::semantics::Formula;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::{Signal, defined, either};
use cgra_tv_ir::term::mask;
use cgra_tv_ir::tokens::{ChannelId, Operator, Rule};
use itertools::Itertools;

use super::{Body, Reader, is_control, malformed, require_attributes};

const MAX_SLOTS: i64 = 1 << 20;
const BIT: Type = Type::Integer(1);

fn is_integer(given: &Type) -> bool {
    matches!(given, Type::Integer(_) | Type::Index)
}

/// `None` for an op that is not modelled.
fn is_well_typed(op: &Op) -> Option<bool> {
    let [from, to] = [&op.operands, &op.results].map(|own| own.iter().map(|own| &own.value_type).collect_vec());
    let are = |types: &[&Type], wanted: &Type| !types.is_empty() && types.iter().all(|&own| own == wanted);
    Some(match (op.name.strip_prefix("handshake.")?, &from[..], &to[..]) {
        ("br" | "buffer", [input], [output]) => input == output,
        ("fork" | "lazy_fork", [input], outputs) => are(outputs, input),
        ("sink", [_], []) => true,
        ("source", [], [output]) | ("join", [_, ..], [output]) => is_control(output),
        ("constant", [control], [output]) => is_control(control) && !is_control(output),
        ("sync", [_, ..], _) => from == to,
        ("merge", inputs, [output]) => are(inputs, output),
        ("control_merge", inputs, [output, index]) => are(inputs, output) && is_integer(index),
        ("mux", [select, inputs @ ..], [output]) => is_integer(select) && are(inputs, output),
        ("cond_br", [condition, input], outputs @ [_, _]) => **condition == BIT && are(outputs, input),
        ("load" | "store", [address, data, control], [passed, sent]) => {
            (address, data) == (sent, passed) && **address == Type::Index && is_control(control)
        }
        ("br" | "buffer" | "fork" | "lazy_fork" | "sink" | "source" | "join" | "constant" | "sync", ..) => false,
        ("merge" | "control_merge" | "mux" | "cond_br", ..) => false,
        _ => return None,
    })
}

impl Reader<'_> {
    pub(super) fn operator(
        &mut self,
        op: &Op,
        name: String,
        inputs: &[ChannelId],
        outputs: &[ChannelId],
    ) -> Result<()> {
        let (kind, place) = (op.name.trim_start_matches("handshake."), op.place());
        if op.name.starts_with("arith.") {
            let rule = self.computed(op, inputs, outputs)?;
            self.add(name, place, vec![rule]);
            return Ok(());
        } else if !is_well_typed(op).ok_or_else(|| unsupported(op))? {
            return Err(malformed(op));
        } else if kind == "buffer" {
            self.buffer(op, outputs[0])?;
        } else {
            require_attributes(op, if kind == "constant" { &["value"] } else { &[] })?;
        }
        let (t, heads) = (&self.network.terms, inputs.iter().map(|&own| self.head(own)).collect_vec());
        let all = |words: &[Signal]| {
            Rule::new(t, inputs.into(), outputs.iter().copied().zip(words.iter().copied().cycle()).collect())
        };
        let number = |output: ChannelId, value: u64| defined(t, t.number(self.network.width(output), value));
        let rules = match kind {
            "br" | "buffer" | "fork" | "lazy_fork" | "sink" | "sync" => vec![all(&heads)],
            "join" => vec![all(&[number(outputs[0], 0)])],
            "source" => {
                self.endless.push((outputs[0], place.clone()));
                return Ok(());
            }
            "constant" => {
                let value = op.attribute("value").filter(|value| match (value, &op.results[0].value_type) {
                    (Attribute::Bits(_, own), wanted) => own == wanted,
                    (_, wanted) => {
                        is_integer(wanted)
                            && op.width_of_integer("value").is_none_or(|own| own == self.network.width(outputs[0]))
                    }
                });
                let value =
                    value.and_then(Attribute::bits).ok_or_else(|| op.malformed("value", "a number of its type"))?;
                vec![all(&[number(outputs[0], value)])]
            }
            "merge" | "control_merge" => {
                if outputs.get(1).is_some_and(|&index| inputs.len() as u64 - 1 > mask(self.network.width(index))) {
                    return Err(malformed(op));
                }
                let rule = |(position, &input): (u64, &ChannelId)| {
                    let index = outputs.get(1).map(|&own| (own, number(own, position)));
                    Rule::new(t, vec![input], [(outputs[0], self.head(input))].into_iter().chain(index).collect())
                };
                (0..).zip(inputs).map(rule).collect()
            }
            "mux" => self.mux(inputs[0], &inputs[1..], outputs[0]).ok_or_else(|| malformed(op))?,
            "cond_br" => {
                let [yes, no] = [0, 1].map(|arm| Rule::new(t, inputs.into(), vec![(outputs[arm], heads[1])]));
                vec![Rule { peeks: vec![inputs[0]], condition: heads[0], ..yes }, no]
            }
            "store" => vec![all(&[heads[1], heads[0]])],
            _ => {
                // A load sends its address and passes its data on, each in its own time.
                let request = Rule::new(t, vec![inputs[0], inputs[2]], vec![(outputs[1], heads[0])]);
                self.copy(format!("{name}.data"), place, inputs[1], &outputs[..1]);
                vec![request]
            }
        };
        let is_merge = kind.ends_with("merge") && inputs.len() > 1;
        self.network.add_operator(Operator { is_merge, ..Operator::new(name, place, rules) });
        Ok(())
    }

    /// It looks at as many bits of `select` as it needs. So `index_cast` may make -1 of the bit 1.
    fn mux(&self, select: ChannelId, inputs: &[ChannelId], output: ChannelId) -> Option<Vec<Rule>> {
        let (t, word, bits) = (&self.network.terms, self.head(select), inputs.len().next_power_of_two().ilog2());
        (bits <= self.network.width(select)).then_some(())?;
        let mut rules =
            inputs.iter().map(|&own| Rule::new(t, vec![select, own], vec![(output, self.head(own))])).collect_vec();
        if !inputs.len().is_power_of_two() {
            rules.push(Rule { undefined: t.truth(true), ..Rule::new(t, vec![select], Vec::new()) });
        }
        for (position, rule) in (0..).zip(rules.split_last_mut()?.1) {
            let value = t.equals(t.slice(word.value, 0, bits), position);
            (rule.peeks, rule.condition) = (vec![select], Signal { value, ..word });
        }
        Some(rules)
    }

    fn buffer(&mut self, op: &Op, output: ChannelId) -> Result<()> {
        require_attributes(op, &["slots", "bufferType", "initValues"])?;
        let kind = match op.attribute("bufferType") {
            Some(Attribute::Other(text)) => {
                text.strip_prefix("#handshake<buffer_type_enum ").and_then(|own| own.strip_suffix('>'))
            }
            _ => None,
        };
        let kind = kind
            .filter(|own| ["seq", "fifo"].contains(own))
            .ok_or_else(|| op.malformed("bufferType", "seq or fifo"))?;
        let (slots, width) = (op.integer("slots", 1..=MAX_SLOTS)? as usize, self.network.width(output));
        let initial = op
            .attribute("initValues")
            .map_or(Some(Vec::new()), |own| own.items()?.iter().map(Attribute::bits).collect());
        let initial = initial.filter(|own| own.is_empty() || own.len() <= slots && kind == "seq");
        let initial =
            initial.ok_or_else(|| op.malformed("initValues", "a list of at most `slots` integers, on a seq buffer"))?;
        // CIRCT's hardware gives the last of them first, and its interpreter the first.
        if !initial.iter().eq(initial.iter().rev()) {
            return Err(Error::unmodelled(op.place(), "it is not known in which order these initValues leave"));
        }
        let (is_control, channel) = (is_control(&op.results[0].value_type), &mut self.network.channels[output]);
        channel.initial = initial.into_iter().map(|own| if is_control { 0 } else { own & mask(width) }).collect();
        // HandshakeToHW gives each slot a second register, whatever the kind.
        (channel.depth, channel.spare) = (self.depth.map(|_| slots), slots);
        Ok(())
    }

    /// What only ever gets the tokens of a `source` is itself one, of the same word each time. It never makes anything wait.
    pub(super) fn fold_sources(&mut self) -> Result<()> {
        let t = &self.network.terms;
        let mut pending =
            self.endless.drain(..).map(|(channel, place)| (channel, defined(t, t.truth(false)), place)).collect_vec();
        while let Some((channel, word, place)) = pending.pop() {
            let own = &self.network.channels[channel];
            let consumer = own
                .consumer
                .ok_or_else(|| Error::unmodelled(&place, "an output with endless tokens is not modelled"))?;
            let consumer = &mut self.network.operators[consumer];
            let mut copier = cgra_tv_ir::term::Copier::new(t, t);
            copier.bind_signal(own.head, word);
            for rule in &mut consumer.rules {
                [&mut rule.takes, &mut rule.peeks].into_iter().for_each(|all| all.retain(|&own| own != channel));
                rule.gives.iter_mut().for_each(|own| own.1 = copier.signal(own.1));
                (rule.condition, rule.undefined) = (copier.signal(rule.condition), copier.copy(rule.undefined));
            }
            let is_plain = own.initial.is_empty() && consumer.access().is_none() && !consumer.is_merge;
            match &consumer.rules[..] {
                rules if is_plain && rules.iter().all(|rule| !rule.takes.is_empty()) => {}
                // A fork would make its branches wait for each other.
                [rule] if is_plain && rule.undefined == t.truth(false) && rule.gives.len() <= 1 => {
                    pending.extend(rule.gives.iter().map(|&(channel, word)| (channel, word, place.clone())));
                    consumer.rules.clear();
                }
                _ => {
                    return Err(Error::unmodelled(
                        &place,
                        format!("endless tokens are not modelled at {}", consumer.name),
                    ));
                }
            }
        }
        Ok(())
    }

    /// A lazy fork asks its consumers whether they are ready, which is modelled only for buffers. It gets their slots.
    pub(super) fn make_lazy(&mut self, op: &Op, function: &Op, body: &Body) -> Result<()> {
        for result in &op.results {
            let user = function
                .children()
                .filter(|own| own.operands.iter().any(|own| own.number == result.number))
                .exactly_one();
            let user = user.ok().filter(|own| own.name == "handshake.buffer" && own.attribute("initValues").is_none());
            let user = user.ok_or_else(|| {
                Error::unmodelled(op.place(), "a lazy fork is modelled only before buffers that start empty")
            })?;
            let ([own, buffer], channels) =
                ([result, &user.results[0]].map(|own| body.given[&own.number]), &mut self.network.channels);
            (channels[own].depth, channels[buffer].depth) = (channels[buffer].depth, self.depth);
            channels[own].spare = std::mem::take(&mut channels[buffer].spare);
            channels[own].name = channels[buffer].name.clone();
            channels[own].producer.into_iter().for_each(|fork| self.network.operators[fork].is_lazy = true);
        }
        Ok(())
    }

    fn computed(&self, op: &Op, inputs: &[ChannelId], outputs: &[ChannelId]) -> Result<Rule> {
        let (t, heads) = (&self.network.terms, inputs.iter().map(|&own| self.head(own)).collect_vec());
        let (&[output], [_, ..]) = (outputs, inputs) else { return Err(unsupported(op)) };
        let is_strict = |own: &Attribute| matches!(own, Attribute::Other(text) if text.ends_with("<none>"));
        let known = ["predicate", "overflowFlags", "isExact", "fastmath"];
        require_attributes(op, &known[..3 + usize::from(op.attribute("fastmath").is_some_and(is_strict))])?;
        let (word, undefined) = match (&*op.name, &heads[..]) {
            ("arith.select", &[condition, a, b]) => {
                let word = either(t, condition.value, a, b);
                (Signal { poison: t.or(word.poison, condition.poison), ..word }, t.truth(false))
            }
            _ => {
                let numbered = |(number, own): (usize, &Value)| Value { number, ..own.clone() };
                let mut values = op.operands.iter().chain(&op.results).enumerate().map(numbered).collect_vec();
                let (mut alone, results) = (op.clone(), values.split_off(inputs.len()));
                (alone.operands, alone.results) = (values.clone(), results);
                Formula::of(t, &values, vec![alone])?.apply(t, &heads)
            }
        };
        let variables = t.variables([word.value, word.poison, undefined]);
        if variables.iter().any(|&own| heads.iter().all(|head| ![head.value, head.poison].contains(&own))) {
            return Err(Error::unmodelled(
                op.place(),
                format!("{} has a choice of results, which is not modelled here", op.name),
            ));
        }
        Ok(Rule { undefined, ..Rule::new(t, inputs.into(), vec![(output, word)]) })
    }
}
