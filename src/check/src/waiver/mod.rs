//! Formulas for the inputs of which nothing is asked: waivers, and the negations of what `--assume` grants.

pub mod formula;
pub mod meaning;
pub mod parse;

use std::sync::Mutex;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_ir::text::Text;
use cgra_tv_solve::{Claim, Outcome, Prover};
use itertools::Itertools;

use formula::Formula;
use meaning::Scope;
use parse::Parser;

pub use meaning::{Kind, Word};

const MAX_WAIVERS: usize = 10_000;

struct Waiver {
    /// Without one, it is for every kernel that has its names.
    kernel: Option<String>,
    formula: Formula,
    /// Whether it is the negation of an assumption.
    is_assumed: bool,
    place: Place,
    /// `Ok` once it has had a meaning, and until then the last reason why it had none.
    usage: Mutex<std::result::Result<(), String>>,
}

#[derive(Default)]
pub struct Waivers {
    all: Vec<Waiver>,
    /// Whether the earlier side is a file as the user wrote it. After a pass, an inner name may stand for another value.
    pub may_name_values: bool,
}

/// The waivers of one question.
pub struct Waived {
    /// The bit that is 1 where nothing is asked.
    pub when: Term,
    pub formulas: Vec<String>,
    /// Of the last one.
    place: Place,
    is_assumed: bool,
}

impl Waiver {
    /// `line` is a slice of the text.
    fn parse(text: &Text, line: &str) -> Result<Self> {
        let (mut parser, mut prefix) = (Parser::new(text, line), Parser::new(text, line));
        let place = text.place_of(parser.rest);
        let kernel = prefix.name().ok().filter(|_| prefix.takes(":"));
        let formula = if kernel.is_some() { prefix.formula() } else { parser.formula() }?;
        let reason =
            kernel.as_ref().map_or("no check compares values here".into(), |name| format!("{name} is not checked"));
        let kernel = kernel.map(|name| name.strip_prefix('@').unwrap_or(&name).into());
        Ok(Self { kernel, formula, is_assumed: false, place, usage: Mutex::new(Err(reason)) })
    }
}

impl Waivers {
    pub fn parse(text: &Text) -> Result<Self> {
        text.refuse_if_empty()?;
        let waiver = |line| Waiver::parse(text, line);
        let lines = text.contents().split(['\n', '\r']).filter(|line| !Parser::new(text, line).is_at_end());
        match lines.clone().nth(MAX_WAIVERS) {
            Some(line) => Err(Error::bad_input(&text.place_of(line), format!("the limit is {MAX_WAIVERS} waivers"))),
            None => lines.map(waiver).try_collect().map(|all| Self { all, may_name_values: false }),
        }
    }

    /// Also asks nothing where one of these formulas does not hold.
    pub fn assume(&mut self, formulas: &[String]) -> Result<()> {
        for formula in formulas {
            let text = Text::new(&format!("--assume '{formula}'"), formula.clone());
            let granted = Waiver::parse(&text, text.contents())?;
            let formula = Formula::Not(granted.formula.into());
            self.all.push(Waiver { formula, is_assumed: true, place: text.whole(), ..granted });
        }
        Ok(())
    }

    /// Whether a formula of [`Waived`] comes from an assumption, which a report lists as such.
    pub fn is_assumed(&self, formula: &str) -> bool {
        self.all.iter().any(|waiver| waiver.is_assumed && waiver.formula.to_string() == formula)
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Those that have a meaning among the signals of `kernel`, all of which are its inputs.
    pub fn of(&self, kernel: &str, t: &Terms, input: &dyn Fn(&str) -> Option<Word>) -> Waived {
        self.with_values(kernel, t, input, input)
    }

    /// An assumption is about the inputs alone, and a waiver may name any `signal`. A name may have a `%` too many or too few.
    pub fn with_values(
        &self,
        kernel: &str,
        t: &Terms,
        input: &dyn Fn(&str) -> Option<Word>,
        signal: &dyn Fn(&str) -> Option<Word>,
    ) -> Waived {
        let mut waived =
            Waived { when: t.truth(false), formulas: Vec::new(), place: Place::default(), is_assumed: false };
        for waiver in self.all.iter().filter(|waiver| waiver.kernel.as_ref().is_none_or(|own| own == kernel)) {
            let named = if waiver.is_assumed { input } else { signal };
            let look_up = |name: &str| {
                named(name).or_else(|| named(&name.strip_prefix('%').map_or(format!("%{name}"), String::from)))
            };
            let mut usage = waiver.usage.lock().expect("no holder panics");
            match (Scope { t, look_up: &look_up }).bit(&waiver.formula) {
                Ok(bit) => {
                    (*usage, waived.when, waived.place) = (Ok(()), t.or(waived.when, bit), waiver.place.clone());
                    waived.is_assumed = waiver.is_assumed;
                    waived.formulas.push(waiver.formula.to_string());
                }
                Err(reason) if usage.is_err() => *usage = Err(format!("in @{kernel}, {reason}")),
                Err(_) => {}
            }
        }
        waived
    }

    /// For each waiver that no check has had a meaning for.
    pub fn unused(&self) -> impl Iterator<Item = Error> {
        self.all.iter().filter_map(|waiver| {
            let reason = waiver.usage.lock().expect("no holder panics").clone().err()?;
            let kind = if waiver.is_assumed { "assumption" } else { "waiver" };
            Some(Error::bad_input(&waiver.place, format!("this {kind} applies to nothing: {reason}")))
        })
    }
}

impl Waived {
    /// Fails unless something is shown to be left of the inputs for which the bit `matters` is 1.
    pub fn require_rest(&self, kernel: &str, t: &Terms, matters: Term, prover: &Prover) -> Result<()> {
        if self.formulas.is_empty() {
            return Ok(());
        }
        let subject = match (self.is_assumed, self.formulas.len()) {
            (true, 1) => "this assumption excludes",
            (true, _) => "with this one, the assumptions exclude",
            (false, 1) => "this waiver covers",
            (false, _) => "with this one, the waivers cover",
        };
        match prover.prove(t, &[Claim { before: self.when, after: t.truth(true), when: matters }]) {
            Outcome::Refuted { .. } => Ok(()),
            Outcome::Proved => Err(Error::bad_input(
                &self.place,
                format!("{subject} every input for which @{kernel} is defined, so nothing would be checked"),
            )),
            Outcome::Unknown(reason) => {
                Err(Error::unmodelled(&self.place, format!("no input outside the waivers is found: {reason}")))
            }
        }
    }
}
