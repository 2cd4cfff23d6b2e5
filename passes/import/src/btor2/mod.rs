//! BTOR2 as a system. Every line is checked against its sorts. Arrays of arrays and equality of arrays are refused.

mod operators;
#[cfg(test)]
mod tests;

use std::str::FromStr;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::{Property, State, TransitionSystem};
use cgra_tv_ir::term::wiring::concat_extending;
use cgra_tv_ir::term::{Bits, Term};
use cgra_tv_ir::text::Text;
use rustc_hash::FxHashMap;

const MAX_WIDTH: u32 = 1 << 16;

/// The width of a word, and of an index, which is 0 for a bit vector.
type Sort = (u32, u8);
type Fallible<T> = std::result::Result<T, String>;

#[derive(Default)]
struct Reader {
    system: TransitionSystem,
    sorts: FxHashMap<u64, Sort>,
    nodes: FxHashMap<u64, Term>,
}

struct Words<'a>(std::str::SplitWhitespace<'a>);

impl<'a> Words<'a> {
    fn word(&mut self) -> Fallible<&'a str> {
        self.0.next().ok_or_else(|| "the line ends too early".into())
    }

    fn number<T: FromStr>(&mut self) -> Fallible<T> {
        self.word()
            .and_then(|word| word.parse().map_err(|_| format!("{word:?} is not the number that is expected here")))
    }
}

pub fn read(text: &Text) -> Result<TransitionSystem> {
    let mut reader = Reader::default();
    let without_comments = text.contents().split(['\n', '\r']).filter_map(|line| line.split(';').next());
    for line in without_comments.filter(|line| !line.trim().is_empty()) {
        let mut words = Words(line.split_whitespace());
        reader.line(&mut words).map_err(|problem| Error::bad_input(&text.place_of(line), problem))?;
    }
    Ok(reader.system)
}

impl Reader {
    fn sort(&self, words: &mut Words) -> Fallible<Sort> {
        words.number().and_then(|id| self.sorts.get(&id).copied().ok_or(format!("{id} is no sort")))
    }

    fn sort_of(&self, term: Term) -> Sort {
        let node = self.system.terms.node(term);
        (node.width, node.index_width)
    }

    fn node(&self, words: &mut Words) -> Fallible<Term> {
        let id: i64 = words.number()?;
        match self.nodes.get(&id.unsigned_abs()) {
            Some(&term) if id > 0 => Ok(term),
            Some(&term) if self.sort_of(term).1 == 0 => Ok(self.system.terms.not(term)),
            _ => Err(format!("{id} is no value")),
        }
    }

    fn node_of(&self, sort: Sort, words: &mut Words) -> Fallible<Term> {
        Some(self.node(words)?)
            .filter(|&term| self.sort_of(term) == sort)
            .ok_or_else(|| "an operand has the wrong sort".into())
    }

    fn vector(&self, words: &mut Words) -> Fallible<Term> {
        Some(self.node(words)?)
            .filter(|&term| self.sort_of(term).1 == 0)
            .ok_or_else(|| "this operator is not supported on arrays".into())
    }

    fn line(&mut self, words: &mut Words) -> Fallible<()> {
        let (id, keyword): (u64, _) = (words.number()?, words.word()?);
        if id == 0 || self.sorts.contains_key(&id) || self.nodes.contains_key(&id) {
            return Err(format!("{id} cannot be the number of this line"));
        }
        let kinds = [
            ("constraint", Property::Constraint),
            ("bad", Property::Bad),
            ("fair", Property::Fair),
            ("justice", Property::Justice),
        ];
        if let Some(&(_, kind)) = kinds.iter().find(|(name, _)| *name == keyword) {
            let count: usize = if kind == Property::Justice { words.number()? } else { 1 };
            let conditions = (0..count).map(|_| self.node_of((1, 0), words)).collect::<Fallible<_>>()?;
            self.system.properties.push((kind, conditions));
            return Ok(());
        }
        let term = match keyword {
            "sort" => return self.declare_sort(id, words),
            "init" | "next" => return self.define_state(keyword == "init", words),
            "output" => self.node(words)?,
            _ => {
                let sort = self.sort(words)?;
                Some(self.value(keyword, sort, words)?)
                    .filter(|&term| self.sort_of(term) == sort)
                    .ok_or("the result has another sort")?
            }
        };
        let (symbol, system) = (words.0.next(), &mut self.system);
        let is_taken = |name: &&str| {
            if keyword == "output" { system.outputs.contains_key(*name) } else { system.signals.contains_key(*name) }
        };
        let name = symbol.filter(|name| !is_taken(name)).map_or(format!("${id}"), String::from);
        match keyword {
            "input" => _ = system.inputs.insert(name.clone(), term),
            "output" => _ = system.outputs.insert(name.clone(), term),
            "state" => system.states.push(State { name: name.clone(), variable: term, initial: None, next: None }),
            _ => {}
        }
        if symbol == Some(&name) {
            system.signals.entry(name).or_insert(term);
        }
        self.nodes.insert(id, term);
        Ok(())
    }

    fn declare_sort(&mut self, id: u64, words: &mut Words) -> Fallible<()> {
        let sort = match words.word()? {
            "bitvec" => (
                Some(words.number()?)
                    .filter(|width| (1..=MAX_WIDTH).contains(width))
                    .ok_or(format!("a width is from 1 to {MAX_WIDTH}"))?,
                0,
            ),
            "array" => match (self.sort(words)?, self.sort(words)?) {
                ((index @ ..=64, 0), (width, 0)) => (width, index as u8),
                _ => return Err("an array needs bit vectors as its cells, and an index of at most 64 bits".into()),
            },
            other => return Err(format!("{other:?} is no kind of sort")),
        };
        self.sorts.insert(id, sort);
        Ok(())
    }

    fn define_state(&mut self, is_initial: bool, words: &mut Words) -> Fallible<()> {
        let sort = self.sort(words)?;
        let (variable, value) = (self.node_of(sort, words)?, self.node(words)?);
        if self.sort_of(value) != sort && (!is_initial || self.sort_of(value) != (sort.0, 0)) {
            return Err("an operand has the wrong sort".into());
        }
        let state = self
            .system
            .states
            .iter_mut()
            .rfind(|state| state.variable == variable)
            .ok_or("the first operand is no state")?;
        let slot = if is_initial { &mut state.initial } else { &mut state.next };
        slot.replace(value).map_or(Ok(()), |_| Err("the state has such a line already".into()))
    }

    fn value(&self, keyword: &str, sort @ (width, index_width): Sort, words: &mut Words) -> Fallible<Term> {
        let (t, wrong_sort) = (&self.system.terms, || "an operand has the wrong sort".to_string());
        let mut constant = |radix: u32| {
            let word = words.word()?;
            let digits = word.strip_prefix('-').filter(|_| radix == 10);
            let value = t.constant(
                &Bits::parse(width, digits.unwrap_or(word), radix)
                    .ok_or(format!("{word:?} is no constant of {width} bits"))?,
            );
            Ok(if digits.is_some() { t.neg(value) } else { value })
        };
        Ok(match keyword {
            "const" => return constant(2),
            "constd" => return constant(10),
            "consth" => return constant(16),
            "input" | "state" => t.array_variable(index_width, width),
            "zero" | "one" => t.number(width, (keyword == "one").into()),
            "ones" => t.ones(width),
            "sext" | "uext" => match (self.vector(words)?, words.number::<u32>()?) {
                (value, added) if t.width(value).checked_add(added) == Some(width) => {
                    t.extend(keyword == "sext", value, width)
                }
                _ => return Err(wrong_sort()),
            },
            "slice" => match (self.vector(words)?, words.number::<u32>()?, words.number::<u32>()?) {
                (value, high, low) if low <= high && high < t.width(value) => t.slice(value, low, high - low + 1),
                _ => return Err(wrong_sort()),
            },
            "concat" => concat_extending(t, self.vector(words)?, self.vector(words)?),
            "ite" => t.ite(self.node_of((1, 0), words)?, self.node_of(sort, words)?, self.node_of(sort, words)?),
            "read" | "write" => {
                let array = self.node(words)?;
                let (cell, index) = self.sort_of(array);
                let index = self.node_of((index.into(), 0), words)?;
                if keyword == "read" {
                    t.read(array, index)
                } else {
                    t.write(array, index, self.node_of((cell, 0), words)?)
                }
            }
            _ => {
                let first = self.vector(words)?;
                match operators::unary(t, keyword, first) {
                    Some(result) => result,
                    None => operators::binary(t, keyword, first, self.node_of(self.sort_of(first), words)?)
                        .ok_or(format!("{keyword:?} is no operator on this sort"))?,
                }
            }
        })
    }
}
