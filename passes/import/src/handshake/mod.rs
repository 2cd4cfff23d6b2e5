//! A function of CIRCT's handshake dialect, in generic form, as a [`TokenNetwork`]. Instances are flattened.
//!
//! Once it or an instance in it has forks and sinks, or it has buffers and needs none, a function is taken as hardware: a value is a
//! wire, and only buffers hold tokens. Before that its channels have no bound. A value with several uses is forked, and one with none is dropped.

mod memory;
mod ops;

use cgra_tv_dialects::ir::{Attribute, Op, Type, Value};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::{Scalar, Signal};
use cgra_tv_ir::term::{mask, recurse};
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tokens::{ChannelId, Header, Operator, Parameter, Rule, TokenNetwork, WORD_BITS};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

pub const FUNCTION: &str = "handshake.func";
const MAX_OPERATORS: usize = 1 << 16;

/// In either form, so that the custom one gets a clear error.
pub fn is_handshake(text: &Text) -> bool {
    let code = text.contents().lines().map(|line| line.split("//").next().unwrap_or_default().trim_start());
    code.into_iter().any(|line| line.contains("\"handshake.func\"") || line.starts_with("handshake.func "))
}

pub fn require_generic_form(text: &Text) -> Result<()> {
    let custom = text.contents().lines().map(str::trim_start).find(|line| line.starts_with("handshake.func "));
    let problem = "the handshake dialect is read in generic form, which --mlir-print-op-generic prints";
    custom.map_or(Ok(()), |line| Err(Error::bad_input(&text.place_of(line), problem)))
}

/// The name of the function that an op is an instance of.
pub fn callee(op: &Op) -> Option<&str> {
    if let Attribute::String(symbol) = op.attribute("module")? { Some(symbol) } else { None }
}

fn is_control(given: &Type) -> bool {
    matches!(given, Type::Other(text) if &**text == "none")
}

fn scalar(given: &Type, place: &Place) -> Result<Scalar> {
    match *given {
        Type::Integer(width @ ..=64) => Ok(Scalar::Integer(width)),
        Type::Index => Ok(Scalar::Index),
        Type::Float(format) if format.width() <= 64 => Ok(Scalar::Float(format)),
        _ => Err(Error::unmodelled(place, format!("a token of the type {given} is not modelled"))),
    }
}

/// A token without data is the bit 0.
fn width(given: &Type, place: &Place) -> Result<u32> {
    if is_control(given) { Ok(1) } else { scalar(given, place).map(Scalar::width) }
}

fn malformed(op: &Op) -> Error {
    let [operands, results] = [&op.operands, &op.results].map(|own| own.iter().map(|own| &own.value_type).join(", "));
    Error::bad_input(op.place(), format!("{} cannot have the type ({operands}) -> ({results})", op.name))
}

/// Fails if the op has any other attribute.
fn require_attributes(op: &Op, known: &[&str]) -> Result<()> {
    let other = op.attributes.iter().find(|own| own.0 != "handshake_id" && !known.contains(&&*own.0));
    other.map_or(Ok(()), |(key, _)| {
        Err(Error::unmodelled(op.place(), format!("the attribute {key} of {} is not modelled", op.name)))
    })
}

/// MLIR does not know the dialect, so nothing has verified this.
fn require_declared_type(function: &Op, end: &Op) -> Result<()> {
    let Some(Attribute::Type(declared)) = function.attribute("function_type") else { return Ok(()) };
    let (arguments, results) = (function.argument_types(), end.operands.iter().map(|own| &own.value_type).join(", "));
    let actual = format!("({}) -> ({results})", arguments.into_iter().join(", "));
    // MLIR prints a lone result without brackets.
    let bare = |text: &str| text.replace(['(', ')'], "");
    match bare(&declared.to_string()) == bare(&actual) {
        true => Ok(()),
        false => Err(Error::bad_input(function.place(), format!("the function declares {declared}, but is {actual}"))),
    }
}

struct Reader<'a> {
    network: TokenNetwork,
    /// That of a wire.
    depth: Option<usize>,
    /// The functions that are being read, the outermost first.
    callers: Vec<&'a Op>,
    /// The results of `source` ops.
    endless: Vec<(ChannelId, Place)>,
}

/// One use of a function.
#[derive(Default)]
struct Body {
    prefix: String,
    /// For each value, the channel that its producer gives to, and those that its remaining uses take from.
    given: FxHashMap<usize, ChannelId>,
    taken: FxHashMap<usize, Vec<ChannelId>>,
    /// The parameter that each memref is, until an op has used it.
    arrays: FxHashMap<usize, usize>,
}

impl Body {
    fn inputs(&mut self, op: &Op, values: &[Value]) -> Result<Vec<ChannelId>> {
        let take = |own: &Value| self.taken.get_mut(&own.number).and_then(Vec::pop).ok_or_else(|| malformed(op));
        values.iter().map(take).collect()
    }
}

fn is_hardware(function: &Op) -> bool {
    let uses = |own: &Op| own.children().flat_map(|op| &op.operands).map(|own| own.number).counts();
    let is_linear = function.children().flat_map(|op| &op.results).count() <= uses(function).len()
        && uses(function).values().all(|&own| own == 1);
    let has_forks = |own: &Op| {
        own.children().any(|op| ["handshake.fork", "handshake.lazy_fork", "handshake.sink"].contains(&&*op.name))
    };
    let (mut pending, mut seen) = (vec![function], FxHashSet::default());
    let mut has_buffer = false;
    while let Some(own) = pending.pop() {
        has_buffer |= own.children().any(|op| op.name == "handshake.buffer");
        if has_forks(own) {
            return true;
        }
        let callees = own.children().filter_map(callee).filter(|&symbol| seen.insert(symbol));
        pending.extend(callees.filter_map(|symbol| function.scope.as_ref()?.symbol(symbol)));
    }
    is_linear && has_buffer
}

pub fn read(function: &Op) -> Result<TokenNetwork> {
    let network = TokenNetwork { place: function.place().clone(), ..TokenNetwork::default() };
    let mut reader =
        Reader { network, depth: is_hardware(function).then_some(0), callers: Vec::new(), endless: Vec::new() };
    let (body, arguments, results) = reader.open(function, String::new())?;
    let mut body = Body { arrays: reader.parameters(function, &arguments)?, ..body };
    let (end, outputs) = (results.place(), reader.body(function, &mut body)?);
    let data = results.operands.iter().rev().skip_while(|own| is_control(&own.value_type)).collect_vec();
    reader.network.results = data.iter().rev().map(|own| scalar(&own.value_type, end)).try_collect()?;
    if outputs.len() == data.len() {
        return Err(Error::unmodelled(end, "a function that never signals its end is not modelled"));
    }
    for (position, from) in outputs.into_iter().enumerate() {
        // The host is ready for one token, in its own time.
        let output = reader.network.add_channel(
            format!("output {position}"),
            reader.network.width(from),
            reader.depth.map(|_| 1),
        );
        reader.copy(format!("return.{position}"), end, from, &[output]);
        reader.network.outputs.push(output);
    }
    // Before the sources are folded: one behind a buffer is late after a reset, and a word would wait for it.
    reader.find_latches();
    reader.fold_sources()?;
    mark_headers(&mut reader.network);
    Ok(reader.network)
}

impl<'a> Reader<'a> {
    fn head(&self, channel: ChannelId) -> Signal {
        self.network.channels[channel].head
    }

    fn add(&mut self, name: String, place: &Place, rules: Vec<Rule>) {
        self.network.add_operator(Operator::new(name, place, rules));
    }

    fn copy(&mut self, name: String, place: &Place, from: ChannelId, to: &[ChannelId]) {
        let rule = Rule::new(&self.network.terms, vec![from], to.iter().map(|&own| (own, self.head(from))).collect());
        self.add(name, place, vec![rule]);
    }

    /// Makes the channels of a function. Also gives those of its arguments, with `None` for a memref, and its `return`.
    fn open(&mut self, function: &'a Op, prefix: String) -> Result<(Body, Vec<Option<ChannelId>>, &'a Op)> {
        require_attributes(function, &["function_type", "sym_name", "sym_visibility", "argNames", "resNames"])?;
        let ([block], place) = (&function.blocks[..], function.place()) else {
            return Err(Error::unmodelled(function.place(), "a function without exactly one block is not modelled"));
        };
        let end = block.ops.last().filter(|own| own.name == "handshake.return");
        let end = end.ok_or_else(|| Error::bad_input(place, "the function must end in handshake.return"))?;
        require_attributes(end, &[])?;
        require_declared_type(function, end)?;
        let uses = function.children().flat_map(|op| &op.operands).map(|own| own.number).counts();
        let arguments = block.arguments.iter().enumerate().map(|(at, own)| (&own.0, format!("%arg{at}"), place));
        let results = block.ops.iter().flat_map(|op| {
            op.results.iter().enumerate().map(move |(at, own)| (own, op.name_of_result(at), op.place()))
        });
        let mut body = Body { prefix, ..Body::default() };
        for (value, name, place) in arguments.filter(|own| !matches!(own.0.value_type, Type::MemRef(_))).chain(results)
        {
            let (name, width) = (format!("{}{name}", body.prefix), width(&value.value_type, place)?);
            let (given, count) = (
                self.network.add_channel(name.clone(), width, self.depth),
                uses.get(&value.number).copied().unwrap_or(0),
            );
            let mut taken = vec![given];
            if count != 1 {
                taken = (0..count)
                    .map(|at| self.network.add_channel(format!("use {at} of {name}"), width, self.depth))
                    .collect();
                self.copy(format!("uses.{}", name.replace('%', "")), place, given, &taken);
            }
            body.given.insert(value.number, given);
            body.taken.insert(value.number, taken.into_iter().rev().collect());
        }
        let arguments = block.arguments.iter().map(|own| body.given.get(&own.0.number).copied()).collect();
        Ok((body, arguments, end))
    }

    /// Those of the outermost function. The last ones without data only start it.
    fn parameters(&mut self, function: &Op, channels: &[Option<ChannelId>]) -> Result<FxHashMap<usize, usize>> {
        let (place, arguments, mut arrays) = (function.place(), &function.blocks[0].arguments, FxHashMap::default());
        let count = arguments.iter().rposition(|own| !is_control(&own.0.value_type)).map_or(0, |last| last + 1);
        for (position, ((value, _), &channel)) in arguments.iter().zip(channels).enumerate() {
            let (t, name) = (&self.network.terms, format!("arg{position}"));
            let token = match channel {
                None => {
                    let length = Some(memory::shape(&value.value_type, place)?)
                        .filter(|own| own.1 == WORD_BITS)
                        .map(|own| own.0);
                    let narrow = || {
                        Error::unmodelled(place, "a memref argument whose elements do not have 32 bits is not modelled")
                    };
                    let length = Some(length.ok_or_else(narrow)?);
                    self.network.parameters.push(Parameter {
                        name,
                        variable: t.variable(WORD_BITS),
                        scalar: None,
                        length,
                    });
                    arrays.insert(value.number, position);
                    continue;
                }
                Some(_) if position >= count => t.truth(false),
                Some(_) => {
                    let scalar = scalar(&value.value_type, place)?;
                    let variable = t.variable(scalar.width());
                    self.network.parameters.push(Parameter { name, variable, scalar: Some(scalar), length: None });
                    variable
                }
            };
            channel.into_iter().for_each(|own| self.network.channels[own].supplied = Some(token));
        }
        Ok(arrays)
    }

    /// Adds the operators of a function, and gives the channels that it returns.
    fn body(&mut self, function: &'a Op, body: &mut Body) -> Result<Vec<ChannelId>> {
        let (end, ops) = function.blocks[0].ops.split_last().expect("it was opened");
        self.callers.push(function);
        for (position, op) in ops.iter().enumerate() {
            let (kind, result) =
                (op.name.rsplit('.').next().unwrap_or_default(), op.result_name.trim_start_matches('%'));
            let name = if op.results.is_empty() {
                format!("{}{kind}.at{position}", body.prefix)
            } else {
                format!("{}{kind}.{result}", body.prefix)
            };
            let outputs = op.results.iter().map(|own| body.given[&own.number]).collect_vec();
            match &*op.name {
                _ if !op.blocks.is_empty() || !op.successors.is_empty() => {
                    return Err(cgra_tv_dialects::arith::unsupported(op));
                }
                _ if self.network.operators.len() > MAX_OPERATORS => {
                    return Err(Error::unmodelled(
                        op.place(),
                        format!("there are more than {MAX_OPERATORS} operators"),
                    ));
                }
                "handshake.memory" | "handshake.extmemory" => self.memory(op, &name, body, &outputs)?,
                "handshake.instance" if op.operands.iter().any(|own| matches!(own.value_type, Type::MemRef(_))) => {
                    return Err(Error::unmodelled(op.place(), "an instance that takes a memref is not modelled"));
                }
                "handshake.instance" => {
                    recurse(|| self.instance(op, &name, &body.inputs(op, &op.operands)?, &outputs))?
                }
                _ => self.operator(op, name, &body.inputs(op, &op.operands)?, &outputs)?,
            }
        }
        ops.iter()
            .filter(|op| op.name == "handshake.lazy_fork")
            .try_for_each(|op| self.make_lazy(op, function, body))?;
        self.depth.map_or(Ok(()), |_| memory::require_joined_stores(function))?;
        self.callers.pop();
        body.inputs(end, &end.operands)
    }

    fn instance(&mut self, op: &Op, name: &str, inputs: &[ChannelId], outputs: &[ChannelId]) -> Result<()> {
        require_attributes(op, &["module"])?;
        let symbol = callee(op).ok_or_else(|| op.malformed("module", "a symbol"))?;
        let callee =
            self.callers[0].scope.as_ref().and_then(|module| module.symbol(symbol)).filter(|own| own.name == FUNCTION);
        let callee = callee
            .ok_or_else(|| Error::unmodelled(op.place(), format!("there is no handshake function {symbol} here")))?;
        if self.callers.iter().any(|own| own.string("sym_name").ok() == Some(symbol)) {
            return Err(Error::unmodelled(op.place(), "a function that is an instance of itself is not modelled"));
        }
        let (mut body, arguments, end) = self.open(callee, format!("{name}/"))?;
        let types = |values: &[Value]| values.iter().map(|own| own.value_type.clone()).collect_vec();
        if !callee.argument_types().into_iter().eq(&types(&op.operands)) || types(&end.operands) != types(&op.results) {
            return Err(malformed(op));
        }
        let results = self.body(callee, &mut body)?;
        let ends = inputs
            .iter()
            .copied()
            .zip(arguments.into_iter().flatten())
            .chain(results.into_iter().zip(outputs.iter().copied()));
        ends.enumerate().for_each(|(at, (from, to))| self.copy(format!("{name}.port{at}"), op.place(), from, &[to]));
        Ok(())
    }
}

/// A loop's muxes are steered by a buffer that starts with a token, or by the merge at its top.
fn mark_headers(network: &mut TokenNetwork) {
    for id in network.operators.indices() {
        let (own, count) = (&network.operators[id], network.channels.len());
        let is_mux = own.rules.iter().any(|rule| rule.takes != own.rules[0].takes);
        let root = own
            .rules
            .first()
            .and_then(|rule| rule.peeks.first())
            .filter(|_| is_mux)
            .and_then(|&select| network.upstream(select).last());
        let (of_loop, first) = match root.map(|root| (root, &network.channels[root])) {
            _ if own.is_merge => (count + id.index(), None),
            Some((root, channel)) if let Some(&first) = channel.initial.first() => {
                (root.index(), Some(first & mask(own.rules.len().next_power_of_two().ilog2())))
            }
            Some((root, channel)) if channel.producer.is_some_and(|own| network.operators[own].is_merge) => {
                (root.index(), None)
            }
            _ => continue,
        };
        for (position, rule) in (0..).zip(&mut network.operators[id].rules) {
            rule.header = Some(Header { of_loop, enters: first == Some(position) });
        }
    }
}
