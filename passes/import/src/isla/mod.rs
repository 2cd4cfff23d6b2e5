//! An Isla trace: the paths of one instruction through the Sail model, joined into a function of the registers.

mod terms;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::sexp::Sexp;
use cgra_tv_ir::term::wiring::{Narrower, several};
use cgra_tv_ir::term::{Copier, Term, Terms};
use cgra_tv_ir::text::Text;
use indexmap::IndexMap;
use itertools::Itertools;

use terms::{Variables, error_at, field};

pub const PC: &str = "PC";
/// The model's own note of where to go, which it copies to the PC.
const NEXT_PC: &str = "nextPC";
pub const PRIVILEGE: &str = "cur_privilege";
pub const PRIVILEGES: u64 = 3;

pub struct Register {
    /// A variable.
    pub before: Term,
    pub after: Term,
    pub is_written: Term,
}

pub struct Trace {
    /// Those that are written, or read as an unknown.
    pub registers: IndexMap<String, Register>,
    /// The bit that is 1 where exactly one path applies.
    pub is_covered: Term,
}

#[derive(Default)]
struct Path<'a> {
    conditions: Vec<Term>,
    /// First reads that give no unknown of their own, such as a platform's setting.
    settings: Vec<(&'a Sexp<'a>, Term)>,
    written: IndexMap<&'a str, Term>,
}

struct Reader<'a> {
    t: &'a Terms,
    text: &'a Text,
    initial: IndexMap<&'a str, Term>,
}

fn register_name<'a>(node: &Sexp<'a>) -> &'a str {
    node.token.trim_matches('|')
}

impl<'a> Reader<'a> {
    fn initial(&mut self, register: &Sexp<'a>, width: u32) -> Result<Term> {
        let value = *self.initial.entry(register_name(register)).or_insert_with(|| self.t.variable(width));
        self.require_width(register, value, width).map(|()| value)
    }

    fn require_width(&self, node: &Sexp, term: Term, width: u32) -> Result<()> {
        match self.t.width(term) {
            own if own == width => Ok(()),
            own => Err(error_at(self.text, node, format!("a value of {own} bits meets one of {width}"))),
        }
    }

    fn path(&mut self, events: &'a [Sexp<'a>]) -> Result<Path<'a>> {
        let (t, text, mut path) = (self.t, self.text, Path::default());
        // An unknown may be used before the read that ties it to a register.
        let accesses = events.iter().filter_map(|event| match event.split() {
            (kind @ ("read-reg" | "write-reg"), [register, _, value]) => Some((kind, register, field(value).token)),
            _ => None,
        });
        let first_reads =
            accesses.unique_by(|(_, register, _)| register.token).filter(|&(kind, ..)| kind == "read-reg");
        let holders: IndexMap<&str, &Sexp> = first_reads.map(|(_, register, value)| (value, register)).collect();
        let mut variables = Variables { t, text, known: Default::default() };
        for event in events {
            match event.split() {
                ("cycle" | "branch" | "branch-address" | "assume", _) => {}
                ("declare-const" | "define-const", [name, _]) if variables.known.contains_key(name.token) => {
                    return Err(error_at(text, name, "this variable is already there"));
                }
                ("declare-const", [name, sort]) => {
                    let width = variables.width_of(sort)?;
                    let held = holders.get(name.token).map(|register| self.initial(register, width)).transpose()?;
                    variables.known.insert(name.token, held.unwrap_or_else(|| t.variable(width)));
                }
                ("define-const", [name, value]) => _ = variables.known.insert(name.token, variables.term(value)?),
                ("assert", [condition]) => {
                    let term = variables.term(condition)?;
                    self.require_width(condition, term, 1)?;
                    path.conditions.push(term);
                }
                ("read-reg" | "assume-reg" | "write-reg", [_, field, _]) if field.token != "nil" => {
                    return Err(Error::unmodelled(&text.place_of(field.token), "an access to a field has no model"));
                }
                ("read-reg" | "assume-reg", [register, _, value]) => {
                    let value = variables.term(value)?;
                    match path.written.get(register_name(register)) {
                        Some(&written) => {
                            self.require_width(register, value, t.width(written))?;
                            path.conditions.push(t.eq(value, written));
                        }
                        None => path.settings.push((register, value)),
                    }
                }
                ("write-reg", [register, _, value]) => {
                    let value = variables.term(value)?;
                    self.initial(register, t.width(value))?;
                    path.written.insert(register_name(register), value);
                }
                ("read-mem" | "write-mem", _) => {
                    return Err(Error::unmodelled(&text.place_of(event.token), "an access to memory has no model"));
                }
                _ => return Err(error_at(text, event, "this is no event that is known")),
            }
        }
        Ok(path)
    }

    fn condition(&self, path: &Path) -> Result<Term> {
        let mut all = path.conditions.clone();
        for &(register, value) in &path.settings {
            if let Some(&initial) = self.initial.get(register_name(register)) {
                self.require_width(register, value, self.t.width(initial))?;
                all.push(self.t.eq(value, initial));
            }
        }
        Ok(self.t.all(all.into_iter().unique()))
    }
}

impl Trace {
    pub fn read(t: &Terms, text: &Text) -> Result<Self> {
        let nodes = Sexp::parse(text.contents());
        let nodes = nodes.map_err(|error| Error::bad_input(&text.place_of(error.at), error.message))?;
        let mut reader = Reader { t, text, initial: IndexMap::new() };
        let paths = nodes.iter().map(|node| match node.split() {
            ("trace", events) => reader.path(events),
            _ => Err(error_at(text, node, "`(trace` is expected")),
        });
        let paths: Vec<Path> = paths.try_collect()?;
        let conditions: Vec<Term> = paths.iter().map(|path| reader.condition(path)).try_collect()?;
        // Where no path applies, any path's value will do. `usual` is taken if it is one, so that rare paths can fold away.
        let by_path = |usual: Term, value: &dyn Fn(&Path) -> Term| {
            let values = paths.iter().map(value).collect_vec();
            let last = values.last().copied().filter(|_| !values.contains(&usual)).unwrap_or(usual);
            conditions.iter().zip(values).rfold(last, |rest, (&condition, value)| t.ite(condition, value, rest))
        };
        let (mut narrower, mut registers) = (Narrower::new(t), IndexMap::new());
        for (&name, &before) in &reader.initial {
            let after = by_path(before, &|path| path.written.get(name).copied().unwrap_or(before));
            let is_written = by_path(t.truth(false), &|path| t.truth(path.written.contains_key(name)));
            let [after, is_written] = [after, is_written].map(|term| narrower.whole(term));
            registers.insert(name.to_string(), Register { before, after, is_written });
        }
        let is_covered = t.and(t.any(conditions.iter().copied()), t.not(several(t, &conditions)));
        let mut trace = Self { registers, is_covered: narrower.whole(is_covered) };
        if trace.registers.get(NEXT_PC).map(|own| own.after) == trace.registers.get(PC).map(|own| own.after) {
            trace.registers.shift_remove(NEXT_PC);
        }
        let used = t.variables(trace.registers.values().map(|own| own.after).chain([trace.is_covered]));
        if trace.registers.is_empty() {
            Err(Error::bad_input(&text.whole(), "there is no trace of a register here"))
        } else if used.iter().any(|&variable| trace.registers.values().all(|own| own.before != variable)) {
            Err(Error::unmodelled(&text.whole(), "the trace depends on an unknown that no register holds"))
        } else {
            Ok(trace)
        }
    }

    /// Whether the next instruction is always the one that follows.
    pub fn falls_through(&self, t: &Terms) -> bool {
        self.registers.get(PC).is_none_or(|pc| pc.after == t.add(pc.before, t.number_like(pc.before, 4)))
    }

    /// `None` unless this is `OP x1, x2, x3` with no other effect.
    pub fn operation<'a>(&self, t: &'a Terms) -> Option<Operation<'a>> {
        let [result, left, right] = ["x1", "x2", "x3"].map(|name| self.registers.get(name));
        let is_kept = |(name, own): (&String, &Register)| name == "x1" || name == PC || own.before == own.after;
        if let (Some(result), Some(left), Some(right)) = (result, left, right)
            && let sources = [left.before, right.before]
            && t.variables([result.after, self.is_covered]).iter().all(|variable| sources.contains(variable))
            && sources.iter().all(|&source| t.width(source) == t.width(result.after))
            && self.falls_through(t)
            && self.registers.iter().all(is_kept)
        {
            return Some(Operation { t, sources, result: result.after, is_covered: self.is_covered });
        }
        None
    }
}

/// An instruction that computes one register from two others.
pub struct Operation<'a> {
    t: &'a Terms,
    sources: [Term; 2],
    result: Term,
    is_covered: Term,
}

impl Operation<'_> {
    pub fn width(&self) -> u32 {
        self.t.width(self.result)
    }

    /// Adds to `coverage` the bit that is 1 where exactly one path applies to these operands.
    pub fn apply(&self, operands: [Term; 2], coverage: &mut Vec<Term>) -> Term {
        let mut copier = Copier::new(self.t, self.t);
        self.sources.into_iter().zip(operands).for_each(|(source, operand)| copier.bind(source, operand));
        coverage.push(copier.copy(self.is_covered));
        copier.copy(self.result)
    }
}
