//! The operations that a PE is searched for, what they mean, and how each can be spelt with others.

use std::sync::LazyLock;

use cgra_tv_dialects::design::Primitive;
use cgra_tv_fabric::Network;
use cgra_tv_ir::term::{Term, Terms};
use indexmap::IndexMap;
use itertools::Itertools;

use super::goal::Goal;

/// Begins the name of an operation that carries its bits as words.
pub const ON_WORDS: &str = "w_";

#[derive(Clone)]
pub enum Formula {
    Parameter(usize),
    Number(u64),
    Apply(String, Vec<Formula>),
}

pub struct Operation {
    pub name: String,
    /// The network of each, and how many of its low bits may be set.
    pub parameters: Vec<(Network, u32)>,
    meaning: Option<Formula>,
    pub recipes: Vec<Formula>,
}

static OPERATIONS: LazyLock<IndexMap<String, Operation>> = LazyLock::new(|| table(include_str!("operations.txt")));

impl Operation {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        OPERATIONS.values()
    }

    pub fn find(name: &str) -> Option<&'static Self> {
        OPERATIONS.get(name)
    }

    /// The names are written in the program, so a wrong one is a bug.
    pub fn named(name: &str) -> &'static Self {
        Self::find(name).expect(name)
    }

    /// Whether it is an operation of `dataflow`, on either kind of bits.
    pub fn is_primitive(&self) -> bool {
        Primitive::named(self.name.trim_start_matches(ON_WORDS)).is_some()
    }

    pub fn is_on_floats(&self) -> bool {
        self.name.trim_start_matches(ON_WORDS).starts_with('f')
    }

    /// The operands are as wide as their networks.
    pub fn term(&self, t: &Terms, operands: &[Term]) -> Term {
        if let Some(twin) = self.name.strip_prefix(ON_WORDS).map(Self::named) {
            let own = |(&operand, &(network, _)): (&Term, &(Network, u32))| t.slice(operand, 0, network.width());
            return t.zext(twin.term(t, &operands.iter().zip(&twin.parameters).map(own).collect_vec()), 16);
        }
        match &self.meaning {
            Some(meaning) => meaning.term(t, operands, Network::Word),
            None => Primitive::named(&self.name).expect("a primitive").term(t, operands),
        }
    }

    /// With those operands that are constants.
    pub fn goal(&self, constants: &[Option<u64>]) -> Goal {
        let mut goal = Goal::builder();
        let operand = |(&(network, bits), constant): (&(Network, u32), &Option<u64>)| match *constant {
            Some(number) => goal.constant(network, number),
            None => goal.argument(network, bits),
        };
        let operands = self.parameters.iter().zip(constants).map(operand).collect_vec();
        goal.finish(|t| self.term(t, &operands))
    }

    pub fn general_goal(&self) -> Goal {
        self.goal(&vec![None; self.parameters.len()])
    }
}

impl Formula {
    fn parse(text: &str, parameters: &[String]) -> Self {
        Self::next(&mut text.replace('(', "( ").replace(')', " )").split_whitespace(), parameters).expect(text)
    }

    fn next(tokens: &mut std::str::SplitWhitespace, parameters: &[String]) -> Option<Self> {
        Some(match tokens.next()? {
            ")" => return None,
            "(" => Self::Apply(tokens.next()?.into(), std::iter::from_fn(|| Self::next(tokens, parameters)).collect()),
            word if let Some(position) = parameters.iter().position(|own| own == word) => Self::Parameter(position),
            "-1" => Self::Number(0xffff),
            word => Self::Number(
                word.strip_prefix("0x").map_or(word.parse(), |hex| u64::from_str_radix(hex, 16)).expect(word),
            ),
        })
    }

    /// `network` is that of a number. A name after `bit_` is a primitive on bits.
    fn term(&self, t: &Terms, parameters: &[Term], network: Network) -> Term {
        match self {
            Self::Parameter(position) => parameters[*position],
            Self::Number(number) => t.number(network.width(), *number),
            Self::Apply(name, operands) => {
                let on_bits = name.strip_prefix("bit_").and_then(Primitive::named);
                let network = on_bits.map_or(Network::Word, |_| Network::Bit);
                let operands = operands.iter().map(|operand| operand.term(t, parameters, network)).collect_vec();
                match on_bits {
                    Some(primitive) => primitive.term(t, &operands),
                    None => Operation::named(name).term(t, &operands),
                }
            }
        }
    }
}

fn table(text: &str) -> IndexMap<String, Operation> {
    let (mut table, mut letters) = (IndexMap::<String, Operation>::new(), IndexMap::<String, Vec<String>>::new());
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (head, recipes) = line.split_once(" : ").unwrap_or((line, ""));
        let (head, meaning) = head.split_once(" = ").map_or((head, None), |(head, meaning)| (head, Some(meaning)));
        let is_twin = head.starts_with('?');
        for prefix in ["", ON_WORDS].into_iter().take(1 + usize::from(is_twin)) {
            let mut words = head.trim_start_matches('+').split(' ').map(|word| word.replace('?', prefix));
            let name = words.next().expect("a name");
            let letters = letters.entry(name.clone()).or_insert(words.collect());
            let parameter = |letter: &String| match letter.as_str() {
                "p" | "q" | "r" if prefix.is_empty() => (Network::Bit, 1),
                "p" | "q" | "r" | "t" => (Network::Word, 1),
                "s" => (Network::Word, 4),
                _ => (Network::Word, 16),
            };
            let operation = table.entry(name.clone()).or_insert_with(|| Operation {
                name,
                parameters: letters.iter().map(parameter).collect(),
                meaning: meaning.map(|meaning| Formula::parse(meaning, letters)),
                recipes: Vec::new(),
            });
            let prefixes = if is_twin { &[prefix][..] } else { &["", ON_WORDS] };
            let spellings = recipes.split_terminator(" | ").cartesian_product(prefixes);
            let spellings = spellings.map(|(recipe, prefix)| recipe.replace('?', prefix)).unique();
            operation.recipes.extend(spellings.map(|recipe| Formula::parse(&recipe, letters)));
        }
    }
    let twins = table.keys().filter_map(|name| Some([name.strip_prefix(ON_WORDS)?.to_string(), name.clone()]));
    for [on_bits, on_words] in twins.collect_vec() {
        let recipes = [(&on_words, ["widen", "narrow"]), (&on_bits, ["narrow", "widen"])]
            .map(|(other, conversions)| by_twin(&table[&on_bits], other, conversions));
        [on_bits, on_words].iter().zip(recipes).for_each(|(name, recipe)| table[name].recipes.push(recipe));
    }
    table
}

/// An operation by the one that carries its bits on the other network.
fn by_twin(on_bits: &Operation, other: &str, [inward, outward]: [&str; 2]) -> Formula {
    let converted = |name: &str, formula| Formula::Apply(name.into(), vec![formula]);
    let operands = on_bits.parameters.iter().enumerate().map(|(position, &(network, _))| match network {
        Network::Bit => converted(inward, Formula::Parameter(position)),
        Network::Word => Formula::Parameter(position),
    });
    let result = Formula::Apply(other.into(), operands.collect());
    if on_bits.name == "select" { result } else { converted(outward, result) }
}
