//! The only module that talks to Z3.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use cgra_tv_ir::term::{Assignment, Bits, Op, Term, Terms, Value, smtlib};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use z3::ast::{Array, BV, Bool};
use z3::{Config, FuncDecl, Model, Params, SatResult, Solver, Sort};

pub enum Answer {
    /// The formula is 0 for all values of its variables.
    Never,
    /// Values that make it 1, given some meaning of the black boxes.
    Model(Assignment),
    Unknown(String),
}

#[derive(Clone, Copy)]
pub struct Limit {
    pub deadline: Instant,
    /// In Z3's resource units, which do not depend on the machine. 0 is no limit.
    pub effort: u32,
}

impl Limit {
    pub fn until(deadline: Instant) -> Self {
        Self { deadline, effort: 0 }
    }

    fn milliseconds(self) -> u32 {
        self.deadline.saturating_duration_since(Instant::now()).as_millis().min(u32::MAX.into()) as u32
    }

    fn impose_on(self, solver: &Solver) {
        let mut parameters = Params::new();
        // To Z3, 0 is no limit.
        parameters.set_u32("timeout", self.milliseconds().max(1));
        parameters.set_u32("rlimit", self.effort);
        // Z3 would otherwise catch Ctrl-C and carry on with the next question.
        parameters.set_bool("ctrl_c", false);
        solver.set_params(&parameters);
    }
}

pub const OUT_OF_TIME: &str = "the time limit was reached";

/// Can the bit `formula` be 1?
pub fn solve(terms: &Terms, formula: Term, limit: Limit) -> Answer {
    if terms.as_number(formula) == Some(0) {
        return Answer::Never;
    } else if limit.milliseconds() == 0 {
        return Answer::Unknown(OUT_OF_TIME.into());
    }
    // A fresh context makes the answer independent of what this thread was asked before.
    let owned = terms.clone();
    let terms = std::sync::Mutex::new(owned);
    z3::with_z3_config(&Config::new(), || {
        let terms = &*terms.lock().expect("no other thread has the lock");
        let cone = terms.cone([formula]);
        let mut translation = Translation { terms, words: FxHashMap::default(), arrays: FxHashMap::default() };
        cone.iter().for_each(|&term| translation.add(term));
        let is_plain = |&term: &Term| terms.node(term).index_width == 0 && !matches!(terms.op(term), Op::Apply(_));
        let logic = if cone.iter().all(is_plain) { "QF_BV" } else { "QF_AUFBV" };
        let solver = Solver::new_for_logic(logic).expect("a logic that Z3 knows");
        limit.impose_on(&solver);
        solver.assert(is_set(&translation.words[&formula]));
        let started = Instant::now();
        let result = solver.check();
        log::debug!("Z3: {result:?} on {} terms after {:?}", cone.len(), started.elapsed());
        log::trace!("{}", smtlib::script(terms, formula, &[]));
        match result {
            SatResult::Unsat => Answer::Never,
            SatResult::Sat => match solver.get_model().and_then(|model| translation.assignment(&model, &cone)) {
                Some(assignment) => Answer::Model(assignment),
                None => Answer::Unknown("Z3 gave no model".into()),
            },
            SatResult::Unknown => Answer::Unknown(reason(&solver)),
        }
    })
}

/// Values of the integers `d0`, `d1` and so on that satisfy `script`, or why that is not known.
pub fn solve_integers(script: &str, count: usize, deadline: Instant) -> Result<Option<Vec<i128>>, String> {
    if Limit::until(deadline).milliseconds() == 0 {
        return Err(OUT_OF_TIME.into());
    }
    z3::with_z3_config(&Config::new(), || {
        let (solver, started) = (Solver::new(), Instant::now());
        Limit::until(deadline).impose_on(&solver);
        solver.from_string(script);
        let result = solver.check();
        log::debug!("Z3: {result:?} on {count} indices after {:?}", started.elapsed());
        log::trace!("{script}");
        let value = |model: &Model, level| model.eval(&z3::ast::Int::new_const(format!("d{level}")), true)?.as_i64();
        let point = |model: Model| (0..count).map(|level| value(&model, level).map(i128::from)).collect();
        match result {
            SatResult::Unsat => Ok(None),
            SatResult::Sat => solver.get_model().and_then(point).map(Some).ok_or("Z3 gave no model".into()),
            SatResult::Unknown => Err(reason(&solver)),
        }
    })
}

fn reason(solver: &Solver) -> String {
    match solver.get_reason_unknown().unwrap_or_default().as_str() {
        "timeout" | "canceled" => OUT_OF_TIME.into(),
        reason => format!("Z3 gave up: {reason}"),
    }
}

fn is_set(bit: &BV) -> Bool {
    bit.eq(BV::from_u64(1, 1))
}

fn to_bit(condition: Bool) -> BV {
    condition.ite(&BV::from_u64(1, 1), &BV::from_u64(0, 1))
}

struct Translation<'a> {
    terms: &'a Terms,
    words: FxHashMap<Term, BV>,
    arrays: FxHashMap<Term, Array>,
}

impl Translation<'_> {
    fn add(&mut self, term: Term) {
        let node = self.terms.node(term);
        if node.index_width == 0 {
            self.words.insert(term, self.word(term));
            return;
        }
        let word = |position: usize| &self.words[&node.operands()[position]];
        let array = |position: usize| &self.arrays[&node.operands()[position]];
        let value = match node.op {
            Op::Write => array(0).store(word(1), word(2)),
            Op::Ite => is_set(word(0)).ite(array(1), array(2)),
            _ => {
                let (index, element) = (Sort::bitvector(node.index_width.into()), Sort::bitvector(node.width));
                Array::new_const(smtlib::symbol(term), &index, &element)
            }
        };
        self.arrays.insert(term, value);
    }

    fn word(&self, term: Term) -> BV {
        let node = self.terms.node(term);
        let operand = |position: usize| &self.words[&node.operands()[position]];
        let (a, b) = (|| operand(0), || operand(1));
        match node.op {
            Op::Const(value) => BV::from_u64(value, node.width),
            Op::WideConst(_) => {
                let digits = self.terms.as_constant(term).expect("a constant").to_big().to_string();
                BV::from_str(node.width, &digits).expect("decimal digits")
            }
            Op::Var(_) => BV::new_const(smtlib::symbol(term), node.width),
            Op::Not => a().bvnot(),
            Op::And => a().bvand(b()),
            Op::Or => a().bvor(b()),
            Op::Xor => a().bvxor(b()),
            Op::Add => a().bvadd(b()),
            Op::Sub => a().bvsub(b()),
            Op::Mul => a().bvmul(b()),
            Op::Udiv => a().bvudiv(b()),
            Op::Urem => a().bvurem(b()),
            Op::Sdiv => a().bvsdiv(b()),
            Op::Srem => a().bvsrem(b()),
            Op::Shl => a().bvshl(b()),
            Op::Lshr => a().bvlshr(b()),
            Op::Ashr => a().bvashr(b()),
            Op::Umin => a().bvult(b()).ite(a(), b()),
            Op::Umax => a().bvult(b()).ite(b(), a()),
            Op::Smin => a().bvslt(b()).ite(a(), b()),
            Op::Smax => a().bvslt(b()).ite(b(), a()),
            Op::Eq => to_bit(a().eq(b())),
            Op::Ult => to_bit(a().bvult(b())),
            Op::Slt => to_bit(a().bvslt(b())),
            Op::Ite => is_set(a()).ite(b(), operand(2)),
            Op::Concat => a().concat(b()),
            Op::Extract { low } => a().extract(low + node.width - 1, low),
            Op::Zext => a().zero_ext(node.width - a().get_size()),
            Op::Sext => a().sign_ext(node.width - a().get_size()),
            Op::Lookup(table) => lookup(&self.terms.table(table), node.width, a()),
            Op::Read => self.arrays[&node.operands()[0]].select(b()).as_bv().expect("an array of words"),
            Op::Write => unreachable!("a write gives an array"),
            Op::Apply(_) => {
                let sorts =
                    node.operands().iter().map(|&operand| Sort::bitvector(self.terms.width(operand))).collect_vec();
                let name = smtlib::function_symbol(self.terms, node).unwrap_or_default();
                let declaration = FuncDecl::new(name, &sorts.iter().collect_vec(), &Sort::bitvector(node.width));
                let result = match node.op.arity() {
                    1 => declaration.apply(&[a()]),
                    3 => declaration.apply(&[a(), b(), operand(2)]),
                    // Ordered operands make the function commute without a quantifier.
                    _ if node.op.commutes() => {
                        let ordered = a().bvult(b());
                        declaration.apply(&[&ordered.ite(a(), b()), &ordered.ite(b(), a())])
                    }
                    _ => declaration.apply(&[a(), b()]),
                };
                result.as_bv().expect("a function to words")
            }
        }
    }

    fn assignment(&self, model: &Model, cone: &[Term]) -> Option<Assignment> {
        let value_of = |word: &BV| {
            let mut bits = Bits::new(word.get_size(), 0);
            for low in (0..bits.width()).step_by(64) {
                let width = (bits.width() - low).min(64);
                bits = bits.with_field(low, width, model.eval(&word.extract(low + width - 1, low), true)?.as_u64()?);
            }
            Some(bits)
        };
        let nodes = cone.iter().map(|&term| self.terms.node(term));
        let indices: Vec<&BV> =
            nodes.filter(|node| node.op == Op::Read).map(|node| &self.words[&node.operands()[1]]).collect();
        let mut assignment = Assignment::default();
        for &variable in cone.iter().filter(|&&term| self.terms.is_variable(term)) {
            let Some(array) = self.arrays.get(&variable) else {
                assignment.insert(variable, Value::Bits(value_of(&self.words[&variable])?));
                continue;
            };
            let mut cells = BTreeMap::new();
            for &index in
                indices.iter().filter(|index| index.get_size() == u32::from(self.terms.node(variable).index_width))
            {
                cells.insert(value_of(index)?.low_u64(), value_of(&array.select(index).as_bv()?)?);
            }
            assignment.insert(variable, Value::Array(Arc::new(cells)));
        }
        Some(assignment)
    }
}

fn lookup(entries: &[u64], width: u32, index: &BV) -> BV {
    if entries.iter().all_equal() {
        return BV::from_u64(entries[0], width);
    }
    let (clear, set) = entries.split_at(entries.len() / 2);
    let bit = clear.len().ilog2();
    is_set(&index.extract(bit, bit)).ite(&lookup(set, width, index), &lookup(clear, width, index))
}
