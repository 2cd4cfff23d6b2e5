//! RipTide's dataflow graphs, `.o2p`, as a [`TokenNetwork`]. The format states no depths, and has no way to return a value.
//!
//! Each use of an output is a channel of its own. One that is a decider carries only whether the word is 0.

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::{Scalar, Signal, defined, either};
use cgra_tv_ir::term::{Op, Term, Terms};
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tokens::{Access, ChannelId, Header, Operator, Parameter, Rule, TokenNetwork, WORD_BITS};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

/// The keys that are left once the known ones are read.
type Others = IndexMap<String, IgnoredAny>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File<'a> {
    function: Function,
    #[serde(borrow)]
    vertices: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    args: Vec<Argument>,
    #[serde(flatten)]
    others: Others,
}

#[derive(Deserialize)]
struct Argument {
    name: String,
    #[serde(rename = "type")]
    spelling: String,
    #[serde(flatten)]
    others: Others,
}

#[derive(Deserialize)]
struct Vertex {
    #[serde(rename = "ID")]
    id: usize,
    #[serde(rename = "type")]
    unit: String,
    op: Option<String>,
    pred: Option<String>,
    cmp: Option<String>,
    update: Option<String>,
    inputs: Vec<Vec<Input>>,
    #[serde(flatten)]
    others: Others,
    #[serde(skip)]
    place: Place,
}

#[derive(Deserialize)]
struct Input {
    #[serde(rename = "type")]
    kind: String,
    hold: bool,
    #[serde(rename = "ID")]
    id: Option<usize>,
    oport: Option<usize>,
    name: Option<String>,
    value: Option<i64>,
    #[serde(flatten)]
    others: Others,
}

/// An input of a vertex. One without a channel has the same word for ever.
#[derive(Clone, Copy)]
struct Port {
    channel: Option<ChannelId>,
    word: Signal,
}

pub fn is_graph(text: &Text) -> bool {
    let has_keys = || {
        text.contents().trim_start().starts_with('{')
            && ["\"vertices\"", "\"function\""].iter().all(|key| text.contents().contains(key))
    };
    text.name().to_ascii_lowercase().ends_with(".o2p") || has_keys()
}

/// `ignored` are hints, and what the source says too.
fn refuse_others(others: &Others, ignored: &[&str], place: &Place) -> Result<()> {
    let other = others.keys().find(|key| !ignored.contains(&key.as_str()));
    other.map_or(Ok(()), |key| Err(Error::unmodelled(place, format!("the key {key} is not modelled"))))
}

/// The operators that only compute, by the ends of their names.
fn computed(t: &Terms, kind: &str, operands: &[Term]) -> Option<Term> {
    let &[a, b] = operands else { return operands.iter().copied().exactly_one().ok().filter(|_| kind == "ID") };
    let (is_signed, test) = (kind.starts_with('S'), |bit| Some(t.zext(bit, WORD_BITS)));
    let op = match kind {
        "EQ" => return test(t.eq(a, b)),
        "SLT" | "ULT" => return test(t.less(is_signed, a, b)),
        "SGT" | "UGT" => return test(t.less(is_signed, b, a)),
        "SLE" | "ULE" => return test(t.at_most(is_signed, a, b)),
        "SGE" | "UGE" => return test(t.at_most(is_signed, b, a)),
        "ADD" | "GEP" => Op::Add,
        "SUB" => Op::Sub,
        "MUL" => Op::Mul,
        "AND" => Op::And,
        "OR" => Op::Or,
        "XOR" => Op::Xor,
        "SHL" => Op::Shl,
        "LSHR" => Op::Lshr,
        "ASHR" => Op::Ashr,
        _ => return None,
    };
    Some(t.binary(op, a, b))
}

/// Whether a word is other than 0.
fn truth(t: &Terms, word: Signal) -> Signal {
    let node = t.node(word.value);
    let bit = node.operands().first().copied().filter(|&own| node.op == Op::Zext && t.width(own) == 1);
    Signal { value: bit.unwrap_or_else(|| t.not(t.equals(word.value, 0))), ..word }
}

impl Vertex {
    /// The end of its `op`, if that belongs to its unit.
    fn kind(&self) -> Result<&str> {
        let op = self.op.as_deref().or((self.unit == "STREAM_FU_CFG_T").then_some("STREAM_CFG_OP_STREAM"));
        let op = op.ok_or_else(|| Error::bad_input(&self.place, "the vertex has no op"))?;
        let unit = |kind| match kind {
            "STEER" | "CARRY" | "INVARIANT" | "SELECT" | "MERGE" => "CF",
            "LOAD" | "STORE" => "MEM",
            "STREAM" | "MUL" => kind,
            _ => "ARITH",
        };
        let parts = op
            .split_once("_CFG_OP_")
            .filter(|&(own, kind)| own == unit(kind) && self.unit == format!("{own}_FU_CFG_T"));
        parts
            .map(|own| own.1)
            .ok_or_else(|| Error::unmodelled(&self.place, format!("{op} on a {} is not modelled", self.unit)))
    }

    fn has_decider(&self) -> bool {
        self.unit == "CF_FU_CFG_T"
    }

    fn unmodelled(&self, what: impl std::fmt::Display) -> Error {
        Error::unmodelled(&self.place, format!("vertex {} {what}, which is not modelled", self.id))
    }

    /// Whether a decider matches if it is other than 0.
    fn matches_truth(&self, unit: &str) -> Result<bool> {
        match self.pred.as_deref().and_then(|own| own.strip_prefix(unit)?.strip_prefix("_CFG_PRED_")) {
            Some(own @ ("TRUE" | "FALSE")) => Ok(own == "TRUE"),
            _ => Err(Error::bad_input(
                &self.place,
                format!("pred must be {unit}_CFG_PRED_TRUE or {unit}_CFG_PRED_FALSE"),
            )),
        }
    }
}

struct Reader<'a> {
    network: TokenNetwork,
    vertices: &'a [Vertex],
    /// The words of vertices that compute from endless inputs alone.
    endless: FxHashMap<usize, Term>,
    /// By vertex and output.
    uses: FxHashMap<(usize, usize), Vec<ChannelId>>,
}

/// With the name of its function.
pub fn parse(text: &Text) -> Result<(String, TokenNetwork)> {
    text.refuse_if_empty()?;
    let (File { function, vertices: parts }, place) = (text.json(text.contents())?, text.whole());
    let vertex = |part: &RawValue| Ok(Vertex { place: text.place_of(part.get()), ..text.json(part.get())? });
    let vertices: Vec<Vertex> = parts.into_iter().map(vertex).collect::<Result<_>>()?;
    let mut network = TokenNetwork { place, ..TokenNetwork::default() };
    refuse_others(&function.others, &["loops", "return_type"], &network.place)?;
    for Argument { name, spelling, others } in &function.args {
        refuse_others(others, &["noalias"], &network.place)?;
        let (name, variable) = (name.trim_start_matches('%').to_string(), network.terms.variable(WORD_BITS));
        let scalar = match spelling.as_str() {
            _ if network.parameters.iter().any(|own| own.name == name) => {
                return Err(Error::bad_input(&network.place, format!("two arguments are called {name}")));
            }
            "i32" => Some(Scalar::Integer(WORD_BITS)),
            "i32*" => None,
            _ => {
                return Err(Error::unmodelled(
                    &network.place,
                    format!("an argument of the type {spelling} is not modelled"),
                ));
            }
        };
        network.parameters.push(Parameter { name, variable, scalar, length: None });
    }
    let mut reader = Reader { network, vertices: &vertices, endless: FxHashMap::default(), uses: FxHashMap::default() };
    vertices.iter().enumerate().try_for_each(|(position, own)| reader.check(position, own))?;
    reader.fold_endless()?;
    let kept = vertices.iter().filter(|own| !reader.endless.contains_key(&own.id)).collect_vec();
    let ports: Vec<Vec<Port>> = kept.iter().map(|own| reader.ports(own)).try_collect()?;
    for (vertex, ports) in kept.into_iter().zip(ports) {
        let operator = reader.operator(vertex, &ports)?;
        reader.network.add_operator(operator);
    }
    Ok((function.name, reader.network))
}

impl Reader<'_> {
    fn check(&self, position: usize, vertex: &Vertex) -> Result<()> {
        let bad = |problem: String| Err(Error::bad_input(&vertex.place, problem));
        if vertex.id != position {
            return bad(format!("the vertex at position {position} has the ID {}", vertex.id));
        }
        refuse_others(&vertex.others, &["name", "llvm_block", "llvm_index"], &vertex.place)?;
        let kind = vertex.kind()?;
        let has_pred = ["STEER", "CARRY", "INVARIANT", "STREAM"].contains(&kind);
        if vertex.pred.is_some() && !has_pred || kind != "STREAM" && (vertex.cmp.is_some() || vertex.update.is_some()) {
            return Err(vertex.unmodelled(format!("has a pred, cmp or update on a {kind}")));
        }
        for inputs in &vertex.inputs {
            let [input] = &inputs[..] else { return Err(vertex.unmodelled("has a port without exactly one input")) };
            refuse_others(&input.others, &[], &vertex.place)?;
            let outputs = |own: &Vertex| 1 + usize::from(own.unit == "STREAM_FU_CFG_T");
            let producer = input.id.and_then(|own| self.vertices.get(own));
            match &*input.kind {
                "data" if producer.zip(input.oport).is_none_or(|(own, port)| port >= outputs(own)) => {
                    return bad("the ID and oport of an input name no output of a vertex".into());
                }
                "data" if input.hold => return Err(vertex.unmodelled("holds the token of another vertex")),
                "data" | "const" | "xdata" => {}
                other => return Err(vertex.unmodelled(format!("has an input of the type {other}"))),
            }
        }
        Ok(())
    }

    /// Of a constant, an argument or an endless vertex.
    fn fixed(&self, vertex: &Vertex, input: &Input) -> Result<Option<Term>> {
        let bad = |problem: &str| Error::bad_input(&vertex.place, problem);
        match &*input.kind {
            "const" => {
                let value = input.value.filter(|own| (i32::MIN.into()..=u32::MAX.into()).contains(own));
                let value = value.ok_or_else(|| bad("a constant needs a value of 32 bits"))?;
                Ok(Some(self.network.terms.number(WORD_BITS, value as u64)))
            }
            "xdata" => {
                let name = input.name.as_deref().map(|own| own.trim_start_matches('%'));
                let own = self.network.parameters.iter().find(|own| Some(&*own.name) == name);
                Ok(Some(own.ok_or_else(|| bad("an input names no argument of the function"))?.variable))
            }
            _ => Ok(input.id.and_then(|own| self.endless.get(&own).copied())),
        }
    }

    fn fold_endless(&mut self) -> Result<()> {
        loop {
            let known = self.endless.len();
            for vertex in self.vertices {
                let word =
                    |input: &Input| Ok(self.fixed(vertex, input)?.filter(|_| input.hold || input.kind == "data"));
                let words: Option<Vec<Term>> = vertex.inputs.iter().flatten().map(word).collect::<Result<_>>()?;
                let (t, kind) = (&self.network.terms, vertex.kind()?);
                let word = words.and_then(|words| match words[..] {
                    [decider, a, b] if kind == "SELECT" => Some(t.ite(truth(t, defined(t, decider)).value, a, b)),
                    _ => computed(t, kind, &words),
                });
                self.endless.extend(word.map(|word| (vertex.id, word)));
            }
            if self.endless.len() == known {
                return Ok(());
            }
        }
    }

    fn ports(&mut self, vertex: &Vertex) -> Result<Vec<Port>> {
        let mut ports = Vec::new();
        for (position, input) in vertex.inputs.iter().flatten().enumerate() {
            let (t, is_decider) = (&self.network.terms, position == 0 && vertex.has_decider());
            let fixed = self
                .fixed(vertex, input)?
                .map(|own| defined(t, own))
                .map(|own| if is_decider { truth(t, own) } else { own });
            if let Some(word) = fixed.filter(|_| input.hold || input.kind == "data") {
                ports.push(Port { channel: None, word });
                continue;
            }
            let name = format!("input {position} of {}", label(vertex)?);
            let channel = self.network.add_channel(name, if is_decider { 1 } else { WORD_BITS }, None);
            self.network.channels[channel].supplied = fixed.map(|own| own.value);
            if let Some(output) = input.id.zip(input.oport).filter(|_| fixed.is_none()) {
                self.uses.entry(output).or_default().push(channel);
            }
            ports.push(Port { channel: Some(channel), word: self.network.channels[channel].head });
        }
        Ok(ports)
    }

    fn gives(&self, vertex: &Vertex, output: usize, word: Signal) -> Vec<(ChannelId, Signal)> {
        let token = |own| if self.network.width(own) == 1 { truth(&self.network.terms, word) } else { word };
        self.uses.get(&(vertex.id, output)).into_iter().flatten().map(|&own| (own, token(own))).collect()
    }

    fn operator(&self, vertex: &Vertex, ports: &[Port]) -> Result<Operator> {
        let (t, kind) = (&self.network.terms, vertex.kind()?);
        let channels = |ports: &[Port]| ports.iter().filter_map(|own| own.channel).collect_vec();
        let rule = |takes: &[Port], word: Option<Signal>| {
            Rule::new(t, channels(takes), word.map_or(Vec::new(), |word| self.gives(vertex, 0, word)))
        };
        let decided = |decider: Port, is_true: bool, rule: Rule| {
            let value = if is_true { decider.word.value } else { t.not(decider.word.value) };
            Rule { peeks: channels(&[decider]), condition: Signal { value, ..decider.word }, ..rule }
        };
        // The carries and invariants of one loop have one decider.
        let header = |enters| Some(Header { of_loop: vertex.inputs[0][0].id.unwrap_or(vertex.id), enters });
        let poison = |ports: &[Port]| t.any(ports.iter().map(|own| own.word.poison));
        let access = |[base, index]: [Port; 2], word: Signal, is_store: bool| {
            let access =
                Some(Access { local: None, address: t.add(base.word.value, index.word.value), word, is_store });
            let given = if is_store { defined(t, t.number(WORD_BITS, 1)) } else { word };
            vec![Rule { access, undefined: poison(&[base, index]), ..rule(ports, Some(given)) }]
        };
        let (zero, mut registers) = (defined(t, t.number(WORD_BITS, 0)), Vec::new());
        let rules = match (kind, ports) {
            _ if channels(ports).is_empty() && !ports.is_empty() => {
                return Err(vertex.unmodelled("holds all its inputs and fires for ever"));
            }
            ("STEER", &[d, x]) => {
                vec![decided(d, vertex.matches_truth("CF")?, rule(ports, Some(x.word))), rule(ports, None)]
            }
            ("MERGE", &[d, a, b]) => vec![decided(d, true, rule(&[d, a], Some(a.word))), rule(&[d, b], Some(b.word))],
            ("SELECT", &[d, a, b]) => {
                let word = either(t, d.word.value, a.word, b.word);
                vec![rule(ports, Some(Signal { poison: t.or(word.poison, d.word.poison), ..word }))]
            }
            ("CARRY", &[d, a, b]) => {
                let again = Rule { mode: 1, next_mode: 1, header: header(false), ..rule(&[d, b], Some(b.word)) };
                let first = Rule { next_mode: 1, header: header(true), ..rule(&[a], Some(a.word)) };
                vec![first, decided(d, vertex.matches_truth("CF")?, again), Rule { mode: 1, ..rule(&[d], None) }]
            }
            ("INVARIANT", &[d, x]) => {
                registers.push(Signal::any(t, WORD_BITS));
                let again = Rule { mode: 1, next_mode: 1, header: header(false), ..rule(&[d], Some(registers[0])) };
                let first =
                    Rule { next_mode: 1, header: header(true), registers: vec![x.word], ..rule(&[x], Some(x.word)) };
                let last = Rule { mode: 1, registers: vec![zero], ..rule(&[d], None) };
                vec![first, decided(d, vertex.matches_truth("CF")?, again), last]
            }
            ("STREAM", [_, _, _]) => return self.stream(vertex, ports, rule(ports, None)),
            ("LOAD", &([base, index] | [base, index, _])) => access([base, index], Signal::any(t, WORD_BITS), false),
            ("STORE", &([base, index, x] | [base, index, x, _])) => access([base, index], x.word, true),
            _ => {
                let value = computed(t, kind, &ports.iter().map(|own| own.word.value).collect_vec());
                let value =
                    value.ok_or_else(|| vertex.unmodelled(format!("is a {kind} with {} inputs", ports.len())))?;
                vec![rule(ports, Some(Signal { value, poison: poison(ports) }))]
            }
        };
        Ok(Operator { registers, ..Operator::new(label(vertex)?, &vertex.place, rules) })
    }

    /// It takes a start, a bound and a step by `first`, and then tests in mode 1 and steps in mode 2.
    fn stream(&self, vertex: &Vertex, ports: &[Port], first: Rule) -> Result<Operator> {
        let (t, matches) = (&self.network.terms, vertex.matches_truth("STREAM")?);
        let registers @ [index, bound, step] = [(); 3].map(|()| Signal::any(t, WORD_BITS));
        let goes_on = match (vertex.cmp.as_deref(), vertex.update.as_deref()) {
            (Some("STREAM_CFG_CMP_ULT"), Some("STREAM_CFG_UPDATE_ADD")) => t.ult(index.value, bound.value),
            (Some("STREAM_CFG_CMP_SGT"), Some("STREAM_CFG_UPDATE_ADD")) => t.at_most(true, index.value, bound.value),
            _ => return Err(vertex.unmodelled("has another cmp than ULT or SGT, or another update than ADD")),
        };
        let word = |value: bool| defined(t, t.number(WORD_BITS, value.into()));
        let (header, giving) =
            (|enters| Some(Header { of_loop: vertex.id, enters }), |gives| Rule::new(t, Vec::new(), gives));
        let condition = Signal { value: goes_on, poison: t.or(index.poison, bound.poison) };
        let next = Signal { value: t.add(index.value, step.value), poison: t.or(index.poison, step.poison) };
        let emits = giving([self.gives(vertex, 0, index), self.gives(vertex, 1, word(matches))].concat());
        let rules = vec![
            Rule { next_mode: 1, header: header(true), registers: ports.iter().map(|own| own.word).collect(), ..first },
            Rule { mode: 1, next_mode: 2, condition, ..emits },
            Rule { mode: 1, registers: vec![word(false); 3], ..giving(self.gives(vertex, 1, word(!matches))) },
            Rule {
                mode: 2,
                next_mode: 1,
                header: header(false),
                registers: vec![next, bound, step],
                ..giving(Vec::new())
            },
        ];
        Ok(Operator { registers: registers.into(), ..Operator::new(label(vertex)?, &vertex.place, rules) })
    }
}

/// Such as `steer.7`.
fn label(vertex: &Vertex) -> Result<String> {
    Ok(format!("{}.{}", vertex.kind()?.to_ascii_lowercase(), vertex.id))
}
