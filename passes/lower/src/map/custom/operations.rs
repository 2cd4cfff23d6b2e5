//! The operations that a PE is searched for, what they mean, and how each can be spelt with others.

use std::sync::OnceLock;

use cgra_tv_dialects::design::Primitive;
use cgra_tv_fabric::Network;
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::term::{Term, Terms, mask};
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

#[derive(Clone, Copy)]
pub struct Parameter {
    pub network: Network,
    /// How many of its low bits may be set.
    pub bits: u32,
}

pub struct Operation {
    pub name: String,
    pub word_bits: u32,
    pub parameters: Vec<Parameter>,
    meaning: Option<Formula>,
    pub recipes: Vec<Formula>,
}

/// All operations on words of one width.
pub struct Operations {
    pub word_bits: u32,
    by_name: IndexMap<String, Operation>,
}

impl Operations {
    pub fn of(word_bits: u32) -> &'static Self {
        static BY_WIDTH: [OnceLock<Operations>; 65] = [const { OnceLock::new() }; 65];
        BY_WIDTH[word_bits as usize].get_or_init(|| Self::new(word_bits))
    }

    fn new(word_bits: u32) -> Self {
        let half = word_bits / 2;
        let (sign, low_sign) = (1u64 << (word_bits - 1), 1u64 << (half - 1));
        let text = format!(
            include_str!("operations.txt"),
            bits = word_bits,
            top = word_bits - 1,
            half = half,
            upper_half = word_bits - half,
            distances = mask(distance_bits(word_bits)),
            ones = mask(word_bits),
            sign = sign,
            low_sign = low_sign,
            lane_signs = sign | low_sign,
            low_lane = mask(half),
            high_lane = mask(word_bits) - mask(half),
        );
        let mut operations = Self { word_bits, by_name: IndexMap::new() };
        operations.read(&text);
        operations.add_twin_recipes();
        if word_bits != PortType::Bfloat.width() {
            operations.by_name.retain(|_, operation| !operation.is_on_floats());
        }
        operations
    }

    pub fn all(&self) -> impl Iterator<Item = &Operation> {
        self.by_name.values()
    }

    pub fn find(&self, name: &str) -> Option<&Operation> {
        self.by_name.get(name)
    }

    /// The names are written in the program, so a wrong one is a bug.
    pub fn named(&self, name: &str) -> &Operation {
        self.find(name).expect(name)
    }

    fn read(&mut self, text: &str) {
        // A line that adds recipes does not repeat the parameters.
        let mut letters = IndexMap::<String, Vec<String>>::new();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (head, recipes) = line.split_once(" : ").unwrap_or((line, ""));
            let (head, meaning) = head.split_once(" = ").map_or((head, None), |(head, meaning)| (head, Some(meaning)));
            let has_twin = head.starts_with('?');
            for prefix in ["", ON_WORDS].into_iter().take(1 + usize::from(has_twin)) {
                let mut words = head.trim_start_matches('+').split(' ').map(|word| word.replace('?', prefix));
                let name = words.next().expect("a name");
                let letters = letters.entry(name.clone()).or_insert(words.collect());
                let operation = self
                    .by_name
                    .entry(name.clone())
                    .or_insert_with(|| Operation::new(name, letters, meaning, self.word_bits));
                let prefixes = if has_twin { &[prefix][..] } else { &["", ON_WORDS] };
                let spellings = recipes.split_terminator(" | ").cartesian_product(prefixes);
                let spellings = spellings.map(|(recipe, prefix)| recipe.replace('?', prefix)).unique();
                operation.recipes.extend(spellings.map(|recipe| Formula::parse(&recipe, letters)));
            }
        }
    }

    /// Lets each operation on bits and its twin on words stand for one another.
    fn add_twin_recipes(&mut self) {
        let table = &mut self.by_name;
        let twins = table.keys().filter_map(|name| Some([name.strip_prefix(ON_WORDS)?.to_string(), name.clone()]));
        for [on_bits, on_words] in twins.collect_vec() {
            let through_words = by_twin(&table[&on_bits], &on_words, ["widen", "narrow"]);
            let through_bits = by_twin(&table[&on_bits], &on_bits, ["narrow", "widen"]);
            table[&on_bits].recipes.push(through_words);
            table[&on_words].recipes.push(through_bits);
        }
    }
}

/// How many bits it takes to shift a word by anything less than its width.
pub fn distance_bits(word_bits: u32) -> u32 {
    word_bits.next_power_of_two().ilog2()
}

impl Operation {
    fn new(name: String, letters: &[String], meaning: Option<&str>, word_bits: u32) -> Self {
        let parameter = |letter: &String| match letter.as_str() {
            "p" | "q" | "r" if !name.starts_with(ON_WORDS) => Parameter { network: Network::Bit, bits: 1 },
            "p" | "q" | "r" | "t" => Parameter { network: Network::Word, bits: 1 },
            "s" => Parameter { network: Network::Word, bits: distance_bits(word_bits) },
            _ => Parameter { network: Network::Word, bits: word_bits },
        };
        let parameters = letters.iter().map(parameter).collect();
        let meaning = meaning.map(|meaning| Formula::parse(meaning, letters));
        Self { name, word_bits, parameters, meaning, recipes: Vec::new() }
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
        let operations = Operations::of(self.word_bits);
        if let Some(twin) = self.name.strip_prefix(ON_WORDS).map(|name| operations.named(name)) {
            let own = |(&operand, own): (&Term, &Parameter)| t.slice(operand, 0, own.network.bits(self.word_bits));
            return t.zext(twin.term(t, &operands.iter().zip(&twin.parameters).map(own).collect_vec()), self.word_bits);
        }
        match &self.meaning {
            Some(meaning) => meaning.term(t, operations, operands, Network::Word),
            None => Primitive::named(&self.name).expect("a primitive").term(t, operands),
        }
    }

    /// With those operands that are constants.
    pub fn goal(&self, constants: &[Option<u64>]) -> Goal {
        let mut goal = Goal::builder(self.word_bits);
        let operand = |(&Parameter { network, bits }, constant): (&Parameter, &Option<u64>)| match *constant {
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
            word => Self::Number(word.parse().expect(word)),
        })
    }

    /// `network` is that of a number. A name after `bit_` is a primitive on bits.
    fn term(&self, t: &Terms, operations: &Operations, parameters: &[Term], network: Network) -> Term {
        match self {
            Self::Parameter(position) => parameters[*position],
            Self::Number(number) => t.number(network.bits(operations.word_bits), *number),
            Self::Apply(name, operands) => {
                let on_bits = name.strip_prefix("bit_").and_then(Primitive::named);
                let network = on_bits.map_or(Network::Word, |_| Network::Bit);
                let operands =
                    operands.iter().map(|operand| operand.term(t, operations, parameters, network)).collect_vec();
                match on_bits {
                    Some(primitive) => primitive.term(t, &operands),
                    None => operations.named(name).term(t, &operands),
                }
            }
        }
    }
}

/// An operation by the one that carries its bits on the other network.
fn by_twin(on_bits: &Operation, other: &str, [inward, outward]: [&str; 2]) -> Formula {
    let converted = |name: &str, formula| Formula::Apply(name.into(), vec![formula]);
    let operands = on_bits.parameters.iter().enumerate().map(|(position, parameter)| match parameter.network {
        Network::Bit => converted(inward, Formula::Parameter(position)),
        Network::Word => Formula::Parameter(position),
    });
    let result = Formula::Apply(other.into(), operands.collect());
    if on_bits.name == "select" { result } else { converted(outward, result) }
}
