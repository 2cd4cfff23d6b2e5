//! What one operation does with its operands, each of which is a word and a valid bit.

use std::cell::RefCell;

use cgra_tv_check::mapping::{Host, Slot, Unit, WORD_BITS, act};
use cgra_tv_dialects::ir::{Origin, Value};
use cgra_tv_dialects::semantics::Formula;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::program::automaton::{Action, Effect};
use cgra_tv_ir::program::{Signal, defined, either};
use cgra_tv_ir::term::{Term, Terms, wiring};
use itertools::Itertools;

use super::graph::Fixed;
use super::operation::{Kind, Operation, type_of};

/// A `memset` may fill so many words.
const MAX_FILLED: u64 = 64;

#[derive(Clone, Copy)]
pub struct Token {
    pub valid: Term,
    pub word: Signal,
    /// The bit that is 1 where the word is not 0. It is kept, so that a test and its opposite are seen to be so.
    pub truth: Term,
}

impl Token {
    pub fn new(t: &Terms, valid: Term, word: Signal) -> Self {
        let truth = if t.width(word.value) == 1 { word.value } else { t.not(t.equals(word.value, 0)) };
        Self { valid, word, truth }
    }

    pub fn invalid(t: &Terms, width: u32) -> Self {
        Self::new(t, t.truth(false), defined(t, t.number(width, 0)))
    }

    fn either(t: &Terms, condition: Term, then: Self, otherwise: Self) -> Self {
        let (word, truth) =
            (either(t, condition, then.word, otherwise.word), t.ite(condition, then.truth, otherwise.truth));
        Self { valid: t.or(then.valid, otherwise.valid), word, truth }
    }
}

/// A load or a store of one word.
#[derive(Clone, Copy)]
pub struct Access {
    pub guard: Term,
    pub address: Term,
    pub is_store: bool,
    /// The position of its operation among the units.
    pub unit: usize,
}

/// What the operations of one step do.
#[derive(Default)]
pub struct Effects {
    pub actions: Vec<Action>,
    pub units: Vec<Unit>,
    /// By the position of the action, with that of the unit.
    pub faults: Vec<(usize, (String, Option<usize>))>,
    pub accesses: Vec<Access>,
    /// Of each return: its valid bit, and the host's results.
    pub returns: Vec<(Term, Vec<Signal>)>,
}

impl Effects {
    pub fn fault(&mut self, t: &Terms, guard: Term, effect: Effect, what: &str, unit: Option<usize>) {
        self.faults.extend((guard != t.truth(false)).then(|| (self.actions.len(), (what.into(), unit))));
        act(t, &mut self.actions, guard, effect);
    }

    /// Whether some return is valid, and the results that it gives.
    pub fn ending(&mut self, host: &Host) -> (Term, Vec<Signal>) {
        let (t, returns) = (host.t, self.returns.clone());
        let both = t.any(returns.iter().array_combinations().map(|[a, b]| t.and(a.0, b.0)));
        self.fault(t, both, Effect::Undefined, "only one return may be valid at a time", None);
        let merged = returns.into_iter().filter(|own| own.0 != t.truth(false)).reduce(|(valid, old), (other, new)| {
            (t.or(valid, other), old.into_iter().zip(new).map(|(old, new)| either(t, valid, old, new)).collect())
        });
        merged.unwrap_or_else(|| (t.truth(false), lost_results(host)))
    }
}

fn lost_results(host: &Host) -> Vec<Signal> {
    host.results.iter().map(|own| Signal { value: host.t.number(own.width(), 0), poison: host.t.truth(true) }).collect()
}

/// An operation, where and when it runs.
pub struct Site<'a> {
    pub operation: &'a Operation,
    pub name: &'a str,
    pub place: &'a Place,
    pub slot: Option<Slot>,
    pub cadence: [usize; 2],
    /// Whether this is its iteration 0.
    pub is_first: bool,
}

pub struct Firing<'a> {
    pub host: &'a Host<'a>,
    formulas: RefCell<Vec<(Operation, Formula)>>,
}

impl<'a> Firing<'a> {
    pub fn new(host: &'a Host) -> Self {
        Self { host, formulas: RefCell::default() }
    }

    /// As an operand of `width` bits.
    pub fn fixed(&self, fixed: Fixed, width: u32, is_typed: bool, place: &Place) -> Result<Token> {
        let (t, host) = (self.host.t, self.host);
        let word = match fixed {
            Fixed::Number(bits) => t.number(width, bits),
            Fixed::Argument(position) if position >= host.parameters.len() => {
                return Err(Error::bad_input(place, format!("there is no argument arg{position}")));
            }
            Fixed::Argument(position) if is_typed => host.parameters[position].word,
            Fixed::Argument(position) => host.word(position, place)?,
        };
        Ok(Token::new(t, t.truth(true), defined(t, word)))
    }

    /// `operands` have the widths that the operation takes. It adds a unit to `effects`.
    pub fn fire(&self, site: &Site, operands: &[Token], effects: &mut Effects) -> Result<Token> {
        let (t, first_action) = (self.host.t, effects.actions.len());
        let result = self.result(site, operands, effects)?;
        let result = Token {
            word: Signal { value: t.zext(result.word.value, site.operation.width()), ..result.word },
            ..result
        };
        effects.units.push(Unit {
            name: site.name.into(),
            place: site.place.clone(),
            slot: site.slot,
            value: result.word.value,
            writes: Vec::new(),
            actions: first_action..effects.actions.len(),
            cadence: Some(site.cadence),
        });
        Ok(result)
    }

    fn result(&self, site: &Site, operands: &[Token], effects: &mut Effects) -> Result<Token> {
        let (t, operation, first) = (self.host.t, site.operation, operands[0]);
        let (valid, unit) = (t.all(operands.iter().map(|own| own.valid).unique()), Some(effects.units.len()));
        let mut forbid = |guard, what: &str| effects.fault(t, guard, Effect::Undefined, what, unit);
        Ok(match operation.kind {
            Kind::Same => first,
            Kind::Once => Token { valid: t.and(valid, t.truth(site.is_first)), ..first },
            Kind::Predicate => {
                forbid(t.and(valid, operands[1].word.poison), "a predicate must be defined");
                Token { valid: t.and(valid, operands[1].truth), ..first }
            }
            Kind::PhiStart if site.is_first => first,
            Kind::Phi | Kind::PhiStart => {
                let both = t.any(operands.iter().array_combinations().map(|[a, b]| t.and(a.valid, b.valid)));
                // Zeonica stops there. A run goes on with the first.
                effects.fault(t, both, Effect::Unmodelled, "only one operand of a phi may be valid", unit);
                let possible = operands.iter().copied().filter(|own| own.valid != t.truth(false));
                possible.reduce(|old, new| Token::either(t, old.valid, old, new)).unwrap_or(first)
            }
            _ if valid == t.truth(false) => Token::invalid(t, operation.output.width()),
            Kind::Select => {
                let is_beyond_one = t.ne(first.word.value, t.zext(first.truth, t.width(first.word.value)));
                let chosen = Token::either(t, first.truth, operands[1], operands[2]);
                let poison = t.any([first.word.poison, is_beyond_one, chosen.word.poison]);
                Token { valid, word: Signal { poison, ..chosen.word }, ..chosen }
            }
            Kind::Not => {
                let truth = t.not(first.truth);
                Token { valid, word: Signal { value: t.zext(truth, operation.output.width()), ..first.word }, truth }
            }
            Kind::Compute => {
                let (word, is_undefined) = self.computed(operation, operands)?;
                forbid(t.and(valid, is_undefined), "a division may not be by 0, or overflow");
                Token::new(t, valid, word)
            }
            Kind::Address => Token::new(t, valid, self.address(operands)),
            Kind::Load => {
                Token::new(t, valid, self.load(valid, self.address(operands), operation.output.width(), effects))
            }
            Kind::Store => {
                self.store(valid, self.address(&operands[1..]), first.word, effects);
                first
            }
            Kind::Fill => {
                self.fill(valid, operands, effects);
                first
            }
            Kind::Return => {
                effects.returns.push((valid, self.returned(site, first.word)?));
                first
            }
        })
    }

    fn computed(&self, operation: &Operation, operands: &[Token]) -> Result<(Signal, Term)> {
        let (t, mut formulas) = (self.host.t, self.formulas.borrow_mut());
        let position = formulas.iter().position(|(known, _)| known == operation).unwrap_or(formulas.len());
        if position == formulas.len() {
            let scalars = operation.inputs.iter().chain([&operation.output; 2]).enumerate();
            let values = scalars.map(|(number, &own)| Value { number, value_type: type_of(own) }).collect_vec();
            let [inputs @ .., result, spare] = &values[..] else { unreachable!("two values were added") };
            let ops = operation.upstream(inputs, result.clone(), spare.clone(), &Origin::default());
            formulas.push((operation.clone(), Formula::of(t, inputs, ops)?));
        }
        Ok(formulas[position].1.apply(t, &operands.iter().map(|own| own.word).collect_vec()))
    }

    fn returned(&self, site: &Site, word: Signal) -> Result<Vec<Signal>> {
        let (host, width) = (self.host, self.host.t.width(word.value));
        match host.results[..] {
            _ if site.operation.name == "return_void" => Ok(lost_results(host)),
            [] => Ok(Vec::new()),
            [_] if !site.operation.is_typed => Ok(vec![host.result(0, word, site.place)?]),
            [only] if only.width() == width => Ok(vec![word]),
            _ => Err(Error::unmodelled(site.place, "the types of the results have changed")),
        }
    }

    /// Of a base and perhaps an index.
    fn address(&self, operands: &[Token]) -> Signal {
        let (t, base) = (self.host.t, operands[0].word.value);
        let value = operands.get(1).map_or(base, |index| self.host.address(base, index.word.value));
        Signal { value, poison: t.any(operands.iter().map(|own| own.word.poison)) }
    }

    /// The address of each word of a value of `width` bits, noted as accesses.
    fn words(&self, guard: Term, base: Term, width: u32, is_store: bool, effects: &mut Effects) -> Vec<Term> {
        let (t, unit) = (self.host.t, effects.units.len());
        let address = |word: u32| cgra_tv_ir::program::plus(t, base, t.number(WORD_BITS, word.into()));
        let addresses = (0..width.div_ceil(WORD_BITS)).map(address).collect_vec();
        effects.accesses.extend(addresses.iter().map(|&address| Access { guard, address, is_store, unit }));
        addresses
    }

    fn load(&self, guard: Term, address: Signal, width: u32, effects: &mut Effects) -> Signal {
        let (t, addresses) = (self.host.t, self.words(guard, address.value, width, false, effects));
        let words = addresses.into_iter().map(|own| self.host.load(&mut effects.actions, guard, own)).collect_vec();
        let value = t.slice(wiring::join(t, &words.iter().map(|own| own.value).collect_vec()), 0, width);
        Signal { value, poison: t.any(words.iter().map(|own| own.poison).chain([address.poison])) }
    }

    /// A narrow value takes a whole word.
    fn store(&self, guard: Term, address: Signal, word: Signal, effects: &mut Effects) {
        let (t, unit) = (self.host.t, Some(effects.units.len()));
        effects.fault(
            t,
            t.and(guard, address.poison),
            Effect::Undefined,
            "the address of a store must be defined",
            unit,
        );
        let whole = t.zext(word.value, t.width(word.value).next_multiple_of(WORD_BITS));
        for (position, own) in (0..).zip(self.words(guard, address.value, t.width(whole), true, effects)) {
            let value = t.slice(whole, position * WORD_BITS, WORD_BITS);
            self.host.store(&mut effects.actions, guard, own, Signal { value, ..word });
        }
    }

    /// Its operands are an address, a byte, and a length in bytes.
    fn fill(&self, valid: Term, operands: &[Token], effects: &mut Effects) {
        let (t, [base, byte, length]) = (self.host.t, [0, 1, 2].map(|position| operands[position].word));
        let bytes = t.zext(length.value, 64);
        let is_odd = t.any([
            length.poison,
            t.ult(t.number(64, 4 * MAX_FILLED), bytes),
            t.not(t.equals(t.slice(bytes, 0, 2), 0)),
        ]);
        act(t, &mut effects.actions, t.and(valid, is_odd), Effect::Unmodelled);
        let word = Signal { value: wiring::join(t, &[t.slice(byte.value, 0, 8); 4]), ..byte };
        for position in 0..MAX_FILLED {
            let guard = t.and(valid, t.ult(t.number(64, 4 * position), bytes));
            if guard != t.truth(false) {
                self.store(
                    guard,
                    Signal { value: t.add(base.value, t.number(WORD_BITS, position)), ..base },
                    word,
                    effects,
                );
            }
        }
    }
}
