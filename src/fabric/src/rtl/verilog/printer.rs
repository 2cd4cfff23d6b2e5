//! One module as text. A term that is used once is written in place, and any other gets a wire.
//!
//! The operands of every operator have one width, and signed operators stand alone, so that Verilog's rules for
//! the width and the sign of a context change nothing.

use std::fmt::Write;

use cgra_tv_ir::term::{Op, Term, Terms};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{range, wrapped};
use crate::rtl::module::{Item, Module};

/// A longer expression gets a wire.
const MAX_INLINE: usize = 60;
/// Only an array that is not configured has combinational loops.
const LOOPS: &str = "/* verilator lint_off UNOPTFLAT */";
/// A chain with this many tests of one selector is a `case`.
const MIN_CASES: usize = 3;

struct Printer<'a> {
    terms: &'a Terms,
    uses: FxHashMap<Term, usize>,
    given_names: FxHashMap<Term, &'a str>,
    declared: FxHashMap<Term, String>,
    /// The signals of which not every bit is known to be read, for a linter's sake.
    partly_read: IndexSet<String>,
    read: FxHashSet<String>,
    body: String,
}

pub fn print(module: &Module) -> String {
    let (terms, mut roots, mut given_names) = (&*module.terms, Vec::new(), FxHashMap::default());
    for item in &module.items {
        match item {
            Item::Wire(name, term) => _ = given_names.entry(*term).or_insert(&**name),
            Item::Output(_, term) | Item::Update { next: term, .. } => roots.push(*term),
            Item::Instance { inputs, .. } => roots.extend(inputs),
            _ => {}
        }
    }
    let cone = terms.cone(roots.iter().copied());
    let uses =
        cone.iter().flat_map(|&term| terms.node(term).operands().to_vec()).chain(roots).counts().into_iter().collect();
    let (declared, partly_read, read, body) = Default::default();
    let mut printer = Printer { terms, uses, given_names, declared, partly_read, read, body };
    module.inputs().for_each(|(name, term)| _ = printer.declare(term, name.into()));
    module.items.iter().for_each(|item| printer.item(item));
    let port = |direction: &'static str| {
        move |(name, term): (&str, Term)| format!("{direction} wire {}{name}", range(terms.width(term)))
    };
    let ports = ["input wire clk".into()]
        .into_iter()
        .chain(module.inputs().map(port("input")))
        .chain(module.outputs().map(port("output")));
    let unread = printer.partly_read.iter().filter(|name| !printer.read.contains(*name)).cloned().collect_vec();
    let unread = if unread.is_empty() {
        String::new()
    } else {
        format!("\n  wire unused_bits = &{{1'b0, {}}};\n", wrapped(unread, 4).trim_start())
    };
    format!(
        "// {}\n{LOOPS}\nmodule {} (\n  {}\n);\n{}{unread}endmodule\n",
        module.purpose,
        module.name,
        ports.format(",\n  "),
        printer.body
    )
}

impl Printer<'_> {
    fn line(&mut self, text: impl std::fmt::Display) {
        let _ = writeln!(self.body, "  {text}");
    }

    fn declare(&mut self, term: Term, name: String) -> String {
        self.partly_read.extend((self.terms.node(term).index_width == 0).then(|| name.clone()));
        self.declared.insert(term, name.clone());
        name
    }

    fn item(&mut self, item: &Item) {
        match item {
            Item::Section(title) => self.body += &format!("\n  // {title}\n"),
            Item::Input(..) => {}
            Item::Wire(_, term) if self.terms.is_constant(*term) || !self.uses.contains_key(term) => {}
            Item::Wire(_, term) => _ = self.identifier(*term),
            Item::Output(name, term) => {
                let value = self.value(*term);
                self.line(format!("assign {name} = {value};"));
            }
            Item::Register(name, term) => {
                let node = self.terms.node(*term);
                let depth = if node.index_width == 0 {
                    String::new()
                } else {
                    format!(" [0:{}]", (1u64 << node.index_width) - 1)
                };
                self.line(format!("reg {}{name}{depth};", range(node.width)));
                self.declare(*term, name.clone());
            }
            &Item::Update { register, next } => self.update(register, next),
            Item::Instance { name, module, inputs, outputs } => {
                let mut connections = vec![".clk(clk)".to_string()];
                connections.extend(
                    module.inputs().zip(inputs).map(|((port, _), &term)| format!(".{port}({})", self.value(term))),
                );
                for ((port, _), &term) in module.outputs().zip(outputs) {
                    let wire = self.declare(term, format!("{name}_{port}"));
                    self.line(format!("wire {}{wire};", range(self.terms.width(term))));
                    connections.push(format!(".{port}({wire})"));
                }
                self.line(format!("{} {name} (\n{});", module.name, wrapped(connections, 4)));
            }
        }
    }

    fn update(&mut self, register: Term, mut next: Term) {
        let (name, mut branches) = (self.declared[&register].clone(), Vec::new());
        while next != register {
            let (condition, value) = match self.terms.node(next).operands() {
                &[condition, then, otherwise]
                    if self.terms.op(next) == Op::Ite && !self.given_names.contains_key(&next) =>
                {
                    next = otherwise;
                    (format!("if ({}) ", self.value(condition)), then)
                }
                _ => (String::new(), std::mem::replace(&mut next, register)),
            };
            branches.push(match self.terms.node(value).operands() {
                &[_, address, data] if self.terms.op(value) == Op::Write => {
                    format!("{condition}{name}[{}] <= {};", self.value(address), self.value(data))
                }
                _ => format!("{condition}{name} <= {};", self.value(value)),
            });
        }
        self.line(format!(
            "always @(posedge clk){}{}",
            if branches.len() > 1 { "\n    " } else { " " },
            branches.join("\n    else ")
        ));
    }

    /// The selector of a chain of tests for constants, the constants of each result, and the default.
    fn cases(&self, term: Term) -> Option<(Term, IndexMap<Term, Vec<Term>>, Term)> {
        let test = |term: Term| match (self.terms.op(term), self.terms.node(term).operands()) {
            (Op::Ite, &[condition, then, otherwise]) => {
                match (self.terms.op(condition), self.terms.node(condition).operands()) {
                    (Op::Eq, &[selector, label]) if self.terms.is_constant(label) => {
                        Some((selector, label, then, otherwise))
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        let chain = std::iter::successors(test(term), |&(selector, .., otherwise)| {
            test(otherwise).filter(|next| next.0 == selector)
        })
        .collect_vec();
        let &(selector, .., default) = chain.last().filter(|_| chain.len() >= MIN_CASES)?;
        let mut arms = IndexMap::<Term, Vec<Term>>::new();
        chain
            .iter()
            .unique_by(|test| test.1)
            .filter(|test| test.2 != default)
            .for_each(|&(_, label, then, _)| arms.entry(then).or_default().push(label));
        Some((selector, arms, default))
    }

    /// A name for `term`, which is declared first if need be.
    fn identifier(&mut self, term: Term) -> String {
        if let Some(name) = self.declared.get(&term) {
            return name.clone();
        }
        let (node, width) = (self.terms.node(term), range(self.terms.width(term)));
        let name = self.name_for(term);
        if let Some((selector, arms, default)) = self.cases(term) {
            let arm = |(result, labels): (Term, Vec<Term>)| {
                let labels = wrapped(labels.into_iter().map(|label| self.value(label)), 6);
                format!("{labels}: {name} = {};\n", self.value(result))
            };
            let arms: String = arms.into_iter().map(arm).collect();
            let (selector, default) = (self.value(selector), self.value(default));
            self.line(format!("reg {width}{name};\n  always @*\n    case ({selector})\n{arms}      default: {name} = {default};\n    endcase"));
        } else if let Op::Apply(unit) = node.op {
            let [a, b] = [0, 1].map(|operand| self.value(node.operands()[operand]));
            self.line(format!("wire {width}{name};\n  {} {name}_unit (.a({a}), .b({b}), .y({name}));", unit.name()));
        } else {
            let (text, _) = self.expression(term);
            self.line(format!("wire {width}{name} = {text};"));
        }
        self.declare(term, name)
    }

    fn name_for(&mut self, term: Term) -> String {
        let stem = match self.terms.op(term) {
            _ if let Some(name) = self.given_names.get(&term) => return name.to_string(),
            Op::Add => "sum",
            Op::Sub => "difference",
            Op::Mul => "product",
            Op::Shl | Op::Lshr | Op::Ashr => "shifted",
            Op::Zext | Op::Sext => "extended",
            Op::Not => "inverted",
            Op::Extract { .. } | Op::Concat => "bits",
            _ if self.terms.width(term) == 1 => "test",
            Op::And | Op::Or | Op::Xor => "masked",
            _ => "choice",
        };
        let name = (1..)
            .map(|number| format!("{stem}_{number}"))
            .find(|name| !self.partly_read.contains(name))
            .expect("numbers do not run out");
        self.partly_read.insert(name.clone());
        name
    }

    fn whole(&mut self, term: Term) -> String {
        let name = if self.terms.is_constant(term) { self.expression(term).0 } else { self.identifier(term) };
        self.read.insert(name.clone());
        name
    }

    /// The text that stands for `term`, and whether an operator around it needs parentheses.
    fn reference(&mut self, term: Term) -> (String, bool) {
        let node = self.terms.node(term);
        let is_short = self.terms.is_constant(term)
            || matches!(node.op, Op::Extract { .. })
            || node.op == Op::Not && self.declared.contains_key(&node.operands()[0])
            || node.op == Op::Eq && self.terms.is_constant(node.operands()[1]);
        let is_named =
            self.declared.contains_key(&term) || self.given_names.contains_key(&term) && !self.terms.is_constant(term);
        let stands_alone =
            matches!(node.op, Op::Ashr | Op::Sdiv | Op::Srem | Op::Apply(_)) || self.cases(term).is_some();
        if is_named || stands_alone || !is_short && self.uses.get(&term).is_some_and(|&uses| uses > 1) {
            return (self.whole(term), false);
        }
        Some(self.expression(term))
            .filter(|(text, _)| text.len() <= MAX_INLINE)
            .unwrap_or_else(|| (self.whole(term), false))
    }

    fn value(&mut self, term: Term) -> String {
        self.reference(term).0
    }

    fn operand(&mut self, term: Term) -> String {
        match self.reference(term) {
            (text, true) => format!("({text})"),
            (text, false) => text,
        }
    }

    fn expression(&mut self, term: Term) -> (String, bool) {
        let (t, node) = (self.terms, self.terms.node(term));
        if let Some(value) = t.as_constant(term) {
            let digits =
                if value.to_big() < 256u32.into() { format!("d{}", value.low_u64()) } else { format!("h{value:x}") };
            return (format!("{}'{digits}", node.width), false);
        }
        let (a, b) = (node.operands()[0], node.operands()[node.op.arity() - 1]);
        let added = node.width.saturating_sub(t.width(a));
        let symbol = match node.op {
            Op::Not => {
                return (
                    format!("{}{}", if node.width == 1 { '!' } else { '~' }, self.operand(a)),
                    matches!(t.op(a), Op::Not),
                );
            }
            Op::Eq if t.width(a) == 1 && t.as_number(b) == Some(0) => return (format!("!{}", self.operand(a)), true),
            Op::Extract { low } if node.width == 1 => return (format!("{}[{low}]", self.identifier(a)), false),
            Op::Extract { low } => return (format!("{}[{}:{low}]", self.identifier(a), low + node.width - 1), false),
            Op::Concat => return (format!("{{{}, {}}}", self.value(a), self.value(b)), false),
            Op::Zext => return (format!("{{{added}'d0, {}}}", self.value(a)), false),
            Op::Sext => return (format!("{{{{{added}{{{}}}}}, {}}}", self.value(t.sign(a)), self.whole(a)), false),
            Op::Read => return (format!("{}[{}]", self.whole(a), self.value(b)), false),
            Op::Ite => {
                return (
                    format!("{} ? {} : {}", self.operand(a), self.operand(node.operands()[1]), self.operand(b)),
                    true,
                );
            }
            Op::Ashr => return (format!("$signed({}) >>> {}", self.value(a), self.operand(b)), true),
            Op::Slt => return (format!("$signed({}) < $signed({})", self.value(a), self.value(b)), true),
            Op::Umin | Op::Umax | Op::Smin | Op::Smax => {
                let [a, b] = [a, b].map(|operand| self.whole(operand));
                let test = if matches!(node.op, Op::Smin | Op::Smax) {
                    format!("$signed({a}) < $signed({b})")
                } else {
                    format!("{a} < {b}")
                };
                return (
                    if matches!(node.op, Op::Umin | Op::Smin) {
                        format!("{test} ? {a} : {b}")
                    } else {
                        format!("{test} ? {b} : {a}")
                    },
                    true,
                );
            }
            Op::And => ["&", "&&"][usize::from(node.width == 1)],
            Op::Or => ["|", "||"][usize::from(node.width == 1)],
            Op::Xor => "^",
            Op::Add => "+",
            Op::Sub => "-",
            Op::Mul => "*",
            Op::Shl => "<<",
            Op::Lshr => ">>",
            Op::Eq => "==",
            Op::Ult => "<",
            Op::Udiv => "/",
            Op::Urem => "%",
            Op::Sdiv => return (format!("$signed({}) / $signed({})", self.value(a), self.value(b)), true),
            Op::Srem => return (format!("$signed({}) % $signed({})", self.value(a), self.value(b)), true),
            op => unreachable!("the fabric has no {op:?}"),
        };
        (format!("{} {symbol} {}", self.operand(a), self.operand(b)), true)
    }
}
