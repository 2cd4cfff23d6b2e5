//! A module: ports, named wires, registers and instances, in the order in which they are printed.

use std::rc::Rc;

use cgra_tv_ir::system::{State, TransitionSystem};
use cgra_tv_ir::term::{Copier, Term, Terms};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

pub enum Item {
    Section(String),
    Input(String, Term),
    Output(String, Term),
    Wire(String, Term),
    Register(String, Term),
    Update {
        register: Term,
        next: Term,
    },
    /// With a term for each input of the module, and a variable for each of its outputs.
    Instance {
        name: String,
        module: Rc<Module>,
        inputs: Vec<Term>,
        outputs: Vec<Term>,
    },
}

pub struct Module {
    pub name: String,
    pub purpose: &'static str,
    pub terms: Rc<Terms>,
    pub items: Vec<Item>,
}

impl Module {
    pub fn new(name: &str, purpose: &'static str) -> (Self, Rc<Terms>) {
        let terms = Rc::<Terms>::default();
        (Self { name: name.into(), purpose, terms: terms.clone(), items: Vec::new() }, terms)
    }

    fn declare(&mut self, item: fn(String, Term) -> Item, name: &str, term: Term) -> Term {
        self.items.push(item(name.into(), term));
        term
    }

    pub fn section(&mut self, title: &str) {
        self.items.push(Item::Section(title.into()));
    }

    pub fn input(&mut self, name: &str, width: u32) -> Term {
        self.declare(Item::Input, name, self.terms.variable(width))
    }

    pub fn output(&mut self, name: &str, value: Term) {
        self.declare(Item::Output, name, value);
    }

    pub fn wire(&mut self, name: &str, value: Term) -> Term {
        self.declare(Item::Wire, name, value)
    }

    pub fn register(&mut self, name: &str, width: u32) -> Term {
        self.memory(name, 0, width)
    }

    pub fn memory(&mut self, name: &str, address_bits: u8, width: u32) -> Term {
        self.declare(Item::Register, name, self.terms.array_variable(address_bits, width))
    }

    /// The register takes the value of the first case that holds, and otherwise stays.
    pub fn update<const N: usize>(&mut self, register: Term, cases: [(Term, Term); N]) {
        let next =
            cases.into_iter().rev().fold(register, |otherwise, (when, value)| self.terms.ite(when, value, otherwise));
        self.items.push(Item::Update { register, next });
    }

    /// `connect` is given the name of each input. Gives the outputs in order.
    pub fn instance(&mut self, name: &str, module: &Rc<Module>, connect: impl Fn(&str) -> Term) -> Vec<Term> {
        let inputs = module.inputs().map(|(name, _)| connect(name)).collect();
        let outputs: Vec<Term> =
            module.outputs().map(|(_, term)| self.terms.variable(module.terms.width(term))).collect();
        self.items.push(Item::Instance { name: name.into(), module: module.clone(), inputs, outputs: outputs.clone() });
        outputs
    }

    pub fn inputs(&self) -> impl Iterator<Item = (&str, Term)> {
        self.items
            .iter()
            .filter_map(|item| if let Item::Input(name, term) = item { Some((&**name, *term)) } else { None })
    }

    pub fn outputs(&self) -> impl Iterator<Item = (&str, Term)> {
        self.items
            .iter()
            .filter_map(|item| if let Item::Output(name, term) = item { Some((&**name, *term)) } else { None })
    }

    /// The port, wire or register of this name.
    pub fn signal(&self, wanted: &str) -> Term {
        let named = self.items.iter().find_map(|item| match item {
            Item::Input(name, term) | Item::Wire(name, term) | Item::Register(name, term) if name == wanted => {
                Some(*term)
            }
            _ => None,
        });
        named.unwrap_or_else(|| panic!("{} has no {wanted}", self.name))
    }

    /// With its instances in it, and for each signal the module that declares it.
    pub fn flattened(&self) -> (TransitionSystem, FxHashMap<String, String>) {
        let (terms, mut system, mut owners) = (Terms::default(), TransitionSystem::default(), FxHashMap::default());
        system.inputs =
            self.inputs().map(|(name, term)| (name.into(), terms.variable(self.terms.width(term)))).collect();
        let inputs: Vec<Term> = system.inputs.values().copied().collect();
        system.outputs = self.flatten("", &inputs, &terms, &mut system, &mut owners);
        (TransitionSystem { terms, ..system }, owners)
    }

    fn flatten(
        &self,
        path: &str,
        inputs: &[Term],
        terms: &Terms,
        system: &mut TransitionSystem,
        owners: &mut FxHashMap<String, String>,
    ) -> IndexMap<String, Term> {
        let mut copier = Copier::new(&self.terms, terms);
        self.inputs().zip(inputs).for_each(|((_, port), &value)| copier.bind(port, value));
        for item in &self.items {
            match item {
                Item::Section(_) => {}
                Item::Input(name, term)
                | Item::Output(name, term)
                | Item::Wire(name, term)
                | Item::Register(name, term) => {
                    system.signals.insert(format!("{path}{name}"), copier.copy(*term));
                    owners.insert(format!("{path}{name}"), self.name.clone());
                }
                &Item::Update { register, next } => {
                    let variable = copier.copy(register);
                    let name = system
                        .signals
                        .iter()
                        .find(|(_, term)| **term == variable)
                        .expect("a declared register")
                        .0
                        .clone();
                    system.states.push(State { name, variable, initial: None, next: Some(copier.copy(next)) });
                }
                Item::Instance { name, module, inputs, outputs } => {
                    let inputs: Vec<Term> = inputs.iter().map(|&input| copier.copy(input)).collect();
                    let results = module.flatten(&format!("{path}{name}."), &inputs, terms, system, owners);
                    outputs.iter().zip(results.into_values()).for_each(|(&output, result)| copier.bind(output, result));
                }
            }
        }
        self.outputs().map(|(name, term)| (name.into(), copier.copy(term))).collect()
    }
}
