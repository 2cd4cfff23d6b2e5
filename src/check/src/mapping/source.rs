//! The earlier side, as an automaton over the array's memory.

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::automaton::{Action, Automaton, ENTRY, EXIT, Effect};
use cgra_tv_ir::program::{
    Argument, BufferId, Choice, Interface, Kind, Role, Scalar, Signal, Value, defined, either, plus,
};
use cgra_tv_ir::term::{Op, Term, Terms, mask};
use itertools::Itertools;

use super::host::{Array, Host, MEMORY, Parameter, WORD_BITS, memory};
use super::regions::is_outside;
use super::{Convention, Mapping, Regions, Signature, Specification};
use crate::tokens::Serial;

/// No array of a mapping that is an earlier side has 2 to this many words before its address, or after it.
const EXTENT_BITS: u32 = 32;

pub enum Source<'a> {
    /// A function with types and buffers of its own.
    Function(Box<(Interface, Automaton)>),
    /// An earlier step of the same compiler.
    Mapping(&'a dyn Mapping, &'a Signature),
    /// The same for a token network.
    Network(&'a Serial<'a>, &'a Signature),
}

/// A parameter whose address is not known yet.
fn parameter(t: &Terms, position: usize, argument: &Argument, interface: &Interface) -> Option<Parameter> {
    let (name, element) = (argument.name.trim_start_matches('%').into(), argument.sort.element);
    let is_alone = interface.caller.never_overlaps || interface.distinct.alone.contains(&position);
    let (origin, length) = match &argument.value {
        Value::Data(lanes) if argument.sort.shape.is_empty() && element.width() <= 64 => {
            return Some(Parameter { name, word: lanes[0].value, element, array: None });
        }
        Value::View(view) if argument.sort.kind == Kind::MemRef && view.buffer.is_dense => {
            (t.number(64, 0), view.buffer.length?)
        }
        Value::Pointer(pointer) => pointer.object().map(|object| (object.origin, object.length))?,
        _ => return None,
    };
    let array = Some(Array { origin, length, is_alone });
    [8, 16, 32, 64].contains(&element.width()).then(|| Parameter { name, word: t.truth(false), element, array })
}

impl Source<'_> {
    pub fn place(&self) -> &Place {
        match self {
            Self::Function(function) => &function.1.finish.place,
            Self::Mapping(_, signature) | Self::Network(_, signature) => &signature.place,
        }
    }

    /// Pointers of 32 bits reach no more bytes than that, however the fabric counts them.
    pub fn address_bits(&self, word_stride: u64) -> u32 {
        let is_narrow = matches!(self, Self::Function(function) if function.0.caller.has_narrow_pointers);
        if is_narrow { WORD_BITS - (4 / word_stride).ilog2() } else { WORD_BITS }
    }

    pub(super) fn has_results(&self) -> bool {
        match self {
            Self::Function(function) => !function.1.finish.words.is_empty(),
            Self::Mapping(_, signature) | Self::Network(_, signature) => !signature.results.is_empty(),
        }
    }

    fn parameters_and_results(&self, t: &Terms) -> Result<(Vec<Parameter>, Vec<Scalar>)> {
        let unmodelled = |what: String| Error::unmodelled(self.place(), format!("a mapping cannot have {what}"));
        match self {
            Self::Function(function) => {
                let (interface, Automaton { finish, .. }) = &**function;
                if let Some(global) = interface.globals.values().next() {
                    return Err(unmodelled(format!("memory other than its arguments, such as {}", global.name)));
                } else if finish.words.iter().any(|word| word.role != Role::Value || word.element.width() > 64) {
                    return Err(unmodelled("a result that is no scalar of at most 64 bits".into()));
                }
                let own = interface.arguments.iter().enumerate().map(|(position, argument)| {
                    parameter(t, position, argument, interface)
                        .ok_or_else(|| unmodelled(format!("an argument of the type {}", argument.spelling)))
                });
                Ok((own.try_collect()?, finish.words.iter().map(|word| word.element).collect()))
            }
            Self::Mapping(_, signature) | Self::Network(_, signature) => {
                let own = signature.parameters.iter().enumerate().map(|(position, (name, scalar))| {
                    let [origin, after] = [(); 2].map(|()| t.zext(t.variable(EXTENT_BITS), 64));
                    let (length, is_alone) = (plus(t, origin, after), signature.alone.contains(&position));
                    let element = scalar.unwrap_or(Scalar::Integer(WORD_BITS));
                    let array = scalar.is_none().then_some(Array { origin, length, is_alone });
                    Parameter { name: name.clone(), word: t.variable(element.width()), element, array }
                });
                Ok((own.collect(), signature.results.clone()))
            }
        }
    }

    /// An array begins at any whole word, unless the convention fixes its address.
    pub(super) fn host<'a>(&self, t: &'a Terms, convention: Convention) -> Result<Host<'a>> {
        let (mut parameters, mut results) = self.parameters_and_results(t)?;
        let Convention { word_stride, addresses, drops_results } = convention;
        let low = word_stride.ilog2();
        for own in parameters.iter_mut().filter(|own| own.array.is_some()) {
            let high = t.variable(WORD_BITS - low);
            own.word = if low == 0 { high } else { t.concat(high, t.number(low, 0)) };
        }
        results.retain(|_| !drops_results);
        let mut host = Host { t, word_stride, address_bits: self.address_bits(word_stride), parameters, results };
        for (name, address, place) in addresses {
            let position = host.position(&name).filter(|&position| host.parameters[position].array.is_some());
            let position =
                position.ok_or_else(|| Error::bad_input(&place, format!("the source has no array {name}")))?;
            host.parameters[position].word = t.number(WORD_BITS, address);
        }
        Ok(host)
    }

    /// No word of the array's memory is constant, so no buffer counts as an argument's.
    pub(super) fn interface(&self, host: &Host) -> Interface {
        let choice = |name: &str, value, element, is_layout| Choice {
            name: name.into(),
            value,
            element,
            is_layout,
            range: None,
        };
        let words = host.parameters.iter().map(|own| match own.array {
            Some(_) => choice(&own.name, own.word, Scalar::Integer(WORD_BITS), false),
            None => choice(&own.name, own.word, own.element, false),
        });
        let lengths = host.arrays().map(|(_, own, array)| choice(&own.name, array.length, Scalar::Index, true));
        let (arguments, globals, caller, overlapping, distinct, owners) = Default::default();
        Interface {
            arguments,
            globals,
            choices: words.chain(lengths).collect(),
            caller,
            overlapping,
            shows_every_overlap: false,
            has_dynamic_strides: false,
            is_replayable: host.t.truth(true),
            distinct,
            owners,
        }
    }
}

/// An element of one of the caller's arrays, in the array's memory. Its bytes are little-endian.
struct Element<'a> {
    host: &'a Host<'a>,
    region: BufferId,
    guard: Term,
    /// Of each word that holds some of it.
    addresses: Vec<Term>,
    /// Where it begins in a word that it does not fill.
    shift: Option<Term>,
}

impl<'a> Element<'a> {
    /// `position` counts from the start of the array.
    fn new(host: &'a Host, own: &Parameter, region: BufferId, guard: Term, position: Term) -> Self {
        let (t, width) = (host.t, own.element.width());
        let origin = own.array.map(|array| array.origin).filter(|&origin| t.as_number(origin) != Some(0));
        let index = origin.map_or(position, |origin| t.sub(position, origin));
        let (words, shift) = match width {
            WORD_BITS => (vec![index], None),
            64 => ([0, 1].map(|half| t.add(t.add(index, index), t.number(64, half))).into(), None),
            _ => {
                let bits = (WORD_BITS / width).ilog2();
                let shift = t.mul(t.zext(t.slice(index, 0, bits), WORD_BITS), t.number(WORD_BITS, width.into()));
                (vec![t.slice(index, bits, WORD_BITS)], Some(shift))
            }
        };
        let addresses = words.into_iter().map(|word| t.zext(host.address(own.word, word), 64)).collect();
        Self { host, region, guard, addresses, shift }
    }

    fn load_word(&self, actions: &mut Vec<Action>, address: Term) -> Signal {
        let signal = Signal::any(self.host.t, WORD_BITS);
        actions.push(Action { guard: self.guard, effect: Effect::Load { buffer: self.region, address, signal } });
        signal
    }

    fn load(&self, actions: &mut Vec<Action>, width: u32) -> Signal {
        let (t, words) = (self.host.t, self.addresses.iter().map(|&own| self.load_word(actions, own)).collect_vec());
        let value = words.iter().map(|word| word.value).reduce(|low, high| t.concat(high, low)).expect("it has a word");
        let value = self.shift.map_or(value, |shift| t.slice(t.binary(Op::Lshr, value, shift), 0, width));
        Signal { value, poison: t.any(words.iter().map(|word| word.poison)) }
    }

    fn store(&self, actions: &mut Vec<Action>, Signal { value, poison }: Signal) {
        let t = self.host.t;
        for (position, &address) in (0..).zip(&self.addresses) {
            let signal = match self.shift {
                None => Signal { value: t.slice(value, position * WORD_BITS, WORD_BITS), poison },
                // The word's other elements must not become poison, so this one takes a value that poison allows.
                Some(shift) => {
                    let old = self.load_word(actions, address);
                    let [field, bits] = [t.number(WORD_BITS, mask(t.width(value))), t.zext(value, WORD_BITS)]
                        .map(|word| t.binary(Op::Shl, word, shift));
                    either(t, old.poison, old, defined(t, t.or(t.and(old.value, t.not(field)), bits)))
                }
            };
            actions.push(Action { guard: self.guard, effect: Effect::Store { buffer: self.region, address, signal } });
        }
    }
}

impl Specification<'_> {
    /// The source over one memory, to be run on arrays that may overlap only if it is a function.
    pub fn runnable(&self) -> Result<Automaton> {
        let Source::Network(..) = self.source else { return self.earlier(&Regions::one(&self.host)) };
        let apart = Regions::granted(&self.host, true);
        Ok(self.earlier(&apart)?.rewritten(self.t, &[], |_, mut action, actions| {
            if let Effect::Load { buffer, .. } | Effect::Store { buffer, .. } = &mut action.effect
                && apart.all().contains(buffer)
            {
                *buffer = MEMORY;
            }
            actions.push(action);
            None
        }))
    }

    /// It is undefined on the inputs of which nothing is asked.
    pub(super) fn earlier(&self, regions: &Regions) -> Result<Automaton> {
        let (t, host) = (self.t, &self.host);
        let mut automaton = match self.source {
            Source::Function(function) => self.flattened(&function.0, &function.1, regions),
            Source::Mapping(mapping, _) => regions.separate(host, &mapping.ordered(host)?, true)?,
            Source::Network(serial, _) => serial.automaton(host, regions, true)?,
        };
        let load = |&(position, index, signal): &super::host::NamedElement| {
            let address = t.zext(host.address(host.parameters[position].word, t.number(64, index as u64)), 64);
            Action { guard: t.truth(true), effect: Effect::Load { buffer: regions.of(position), address, signal } }
        };
        let mut first = self.granted.elements.iter().map(load).collect_vec();
        super::act(t, &mut first, self.granted.when, Effect::Undefined);
        automaton.points[ENTRY].actions.splice(0..0, first);
        Ok(automaton)
    }

    fn flattened(&self, interface: &Interface, automaton: &Automaton, regions: &Regions) -> Automaton {
        let (t, host) = (self.t, &self.host);
        let position_of = |buffer: BufferId| {
            interface.arguments.iter().position(|own| own.view().is_some_and(|view| view.buffer.number == buffer))
        };
        let in_bytes = |(argument, own): (&Argument, &Parameter)| {
            let Value::Pointer(pointer) = &argument.value else { return None };
            Some((pointer.object()?.address?, t.mul(t.zext(own.word, 64), t.number(64, 4 / host.word_stride))))
        };
        let addresses = interface.arguments.iter().zip(&host.parameters).filter_map(in_bytes).collect_vec();
        let mut flat = automaton.rewritten(t, &addresses, |_, action, actions| {
            let element = |buffer, address| {
                let position = position_of(buffer)?;
                Some(Element::new(host, &host.parameters[position], regions.of(position), action.guard, address))
            };
            if let Effect::Load { buffer, address, .. } | Effect::Store { buffer, address, .. } = action.effect
                && let Some(own) = element(buffer, address)
            {
                let is_hole = t.any(
                    own.addresses
                        .iter()
                        .map(|&word| regions.is_hole(t, own.region, word, action.effect.loaded().is_none())),
                );
                super::act(t, actions, t.and(action.guard, is_hole), Effect::Undefined);
                // An element of an array lies among its words, so this never happens. Stating it spares a solver the sums.
                if let Some((position, parameter, array)) = host.arrays().find(|own| Some(own.0) == position_of(buffer))
                    && (parameter.element.width(), host.word_stride) == (WORD_BITS, 1)
                    && regions.all().count() > 1
                {
                    let strays = t.and(t.ult(address, array.length), is_outside(host, position, own.addresses[0]));
                    super::act(t, actions, t.and(action.guard, strays), Effect::Undefined);
                }
            }
            match action.effect {
                Effect::Load { buffer, address, signal } if let Some(element) = element(buffer, address) => {
                    return Some(element.load(actions, t.width(signal.value)));
                }
                Effect::Store { buffer, address, signal } if let Some(element) = element(buffer, address) => {
                    element.store(actions, signal);
                }
                _ => actions.push(action),
            }
            None
        });
        flat.buffers.retain(|&buffer, _| position_of(buffer).is_none());
        flat.buffers.extend(regions.all().chain([MEMORY]).map(memory));
        if host.results.is_empty() {
            flat.finish.words.clear();
            flat.points[EXIT].state.clear();
            let edges = flat.points.iter_mut().flat_map(|point| &mut point.edges);
            edges.filter(|edge| edge.target == EXIT).for_each(|edge| edge.next.clear());
        }
        flat.drop_dead_words(t);
        flat
    }
}
