//! What the host gives an array: a word for each argument, and one memory in which the arrays lie.

use std::cell::RefCell;
use std::rc::Rc;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::automaton::{Action, Automaton, Effect, Point, PointId};
use cgra_tv_ir::program::{Buffer, BufferId, Contents, Finish, Returned, Role, Scalar, Signal};
use cgra_tv_ir::term::{Term, Terms};
use index_vec::IndexVec;

use crate::waiver::{Kind, Word};

/// Of data, and of addresses.
pub const WORD_BITS: u32 = 32;
/// It has a word at each address that is a multiple of the stride. No buffer of a function has a number as great.
pub const MEMORY: BufferId = BufferId::from_raw_unchecked(1 << 32);

#[derive(Clone)]
pub struct Host<'a> {
    pub t: &'a Terms,
    /// As in [`super::Convention`].
    pub word_stride: u64,
    /// Addresses wrap round at this many.
    pub address_bits: u32,
    pub parameters: Vec<Parameter>,
    pub results: Vec<Scalar>,
}

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    /// A scalar in its own width, or the address of an array.
    pub word: Term,
    pub element: Scalar,
    pub array: Option<Array>,
}

/// Both numbers count elements, and have 64 bits.
#[derive(Clone, Copy)]
pub struct Array {
    /// How many lie before its address.
    pub origin: Term,
    pub length: Term,
    /// Whether the source states that it overlaps no other.
    pub is_alone: bool,
}

/// A word of memory that a formula names: its parameter, its index and what it holds at the start.
pub(super) type NamedElement = (usize, i64, Signal);

/// Adds an action unless it never happens.
pub fn act(t: &Terms, actions: &mut Vec<Action>, guard: Term, effect: Effect) {
    actions.extend((guard != t.truth(false)).then_some(Action { guard, effect }));
}

pub(super) fn memory(number: BufferId) -> (BufferId, Rc<Buffer>) {
    let (name, element, contents) = ("memory".into(), Scalar::Integer(WORD_BITS), Contents::Shared);
    (number, Buffer { number, name, element, sizes: Vec::new(), contents, length: None, is_dense: false }.into())
}

impl Host<'_> {
    /// Of the parameter with this name, which may also be `arg0` and so on.
    pub fn position(&self, name: &str) -> Option<usize> {
        let name = name.trim_start_matches('%');
        let by_number = || name.strip_prefix("arg")?.parse().ok().filter(|&at| at < self.parameters.len());
        self.parameters.iter().position(|own| own.name == name).or_else(by_number)
    }

    pub fn result_name(&self, position: usize) -> String {
        if self.results.len() == 1 { "ret".into() } else { format!("ret{position}") }
    }

    /// What an array without types is given for a parameter. Of 64 bits, it gets the low half.
    pub fn word(&self, position: usize, place: &Place) -> Result<Term> {
        let (t, own) = (self.t, &self.parameters[position]);
        match (t.width(own.word), own.element) {
            (WORD_BITS, _) => Ok(own.word),
            (1, _) => Ok(t.zext(own.word, WORD_BITS)),
            (64, Scalar::Integer(_) | Scalar::Index) => Ok(t.slice(own.word, 0, WORD_BITS)),
            (_, element) => Err(Error::unmodelled(
                place,
                format!("it is not known which word stands for the {element} {}", own.name),
            )),
        }
    }

    /// A result, from the word that an array without types gives for it.
    pub fn result(&self, position: usize, word: Signal, place: &Place) -> Result<Signal> {
        match self.results[position] {
            element if element.width() > WORD_BITS => {
                Err(Error::unmodelled(place, format!("no word holds a result of the type {element}")))
            }
            // A host takes any other word for true, whatever its lowest bit.
            Scalar::Integer(1) => {
                let (t, one) = (self.t, self.t.number_like(word.value, 1));
                Ok(Signal { value: t.bit(word.value, 0), poison: t.or(word.poison, t.ult(one, word.value)) })
            }
            element => Ok(Signal { value: self.t.slice(word.value, 0, element.width()), ..word }),
        }
    }

    /// Each with its position.
    pub fn arrays(&self) -> impl Iterator<Item = (usize, &Parameter, Array)> {
        self.parameters.iter().enumerate().filter_map(|(position, own)| Some((position, own, own.array?)))
    }

    /// Of the word that lies `index` words after the address `base`.
    pub fn address(&self, base: Term, index: Term) -> Term {
        let t = self.t;
        let index = if t.width(index) > WORD_BITS { t.slice(index, 0, WORD_BITS) } else { t.sext(index, WORD_BITS) };
        self.wrapped(t.add(base, cgra_tv_ir::program::times(t, index, t.number(WORD_BITS, self.word_stride))))
    }

    pub(super) fn wrapped(&self, address: Term) -> Term {
        self.t.zext(self.t.slice(address, 0, self.address_bits), WORD_BITS)
    }

    /// Adds the load of a word.
    pub fn load(&self, actions: &mut Vec<Action>, guard: Term, address: Term) -> Signal {
        let (signal, address) = (Signal::any(self.t, WORD_BITS), self.t.zext(address, 64));
        actions.push(Action { guard, effect: Effect::Load { buffer: MEMORY, address, signal } });
        signal
    }

    pub fn store(&self, actions: &mut Vec<Action>, guard: Term, address: Term, signal: Signal) {
        let address = self.t.zext(address, 64);
        act(self.t, actions, guard, Effect::Store { buffer: MEMORY, address, signal });
    }

    /// The point at which a mapping ends.
    pub fn exit(&self) -> Point {
        Point { state: self.results.iter().map(|own| Signal::any(self.t, own.width())).collect(), ..Point::default() }
    }

    /// The second of `points` is [`Self::exit`].
    pub fn automaton(&self, points: IndexVec<PointId, Point>, place: &Place) -> Automaton {
        let results = self.results.iter().zip(&points[cgra_tv_ir::program::automaton::EXIT].state).enumerate();
        let returned = |(position, (&element, &signal))| {
            let name = self.result_name(position);
            Returned { name, element, signal, role: Role::Value }
        };
        let finish = Finish { words: results.map(returned).collect(), ..Finish::new(self.t, place.clone()) };
        Automaton { points, buffers: [memory(MEMORY)].into(), finish, has_parallel_loop: false }
    }

    /// What a formula means by a name. With `elements`, that may be a word such as `x[3]`, which is noted there.
    pub(super) fn named(&self, name: &str, elements: Option<&RefCell<Vec<NamedElement>>>) -> Option<Word> {
        let kind =
            |own: &Parameter| own.element.format().and_then(|it| it.infinity()).map_or(Kind::Signed, Kind::Float);
        let Some((array, index)) = name.strip_suffix(']').and_then(|name| name.split_once('[')) else {
            let own = Some(&self.parameters[self.position(name)?]).filter(|own| own.array.is_none())?;
            return Some(Word { term: own.word, kind: kind(own) });
        };
        let (position, index, mut elements) = (self.position(array)?, index.parse().ok()?, elements?.borrow_mut());
        let own = &self.parameters[position];
        // An address must not wrap round to another word.
        let length = self.t.as_number(own.array?.length).unwrap_or(1 << (WORD_BITS - 3));
        if i64::unsigned_abs(index) >= length {
            return None;
        }
        let known = elements.iter().find(|known| (known.0, known.1) == (position, index)).map(|known| known.2);
        let signal = known.unwrap_or_else(|| Signal::any(self.t, WORD_BITS));
        elements.extend(known.is_none().then_some((position, index, signal)));
        (own.element.width() == WORD_BITS).then(|| Word { term: signal.value, kind: kind(own) })
    }
}
