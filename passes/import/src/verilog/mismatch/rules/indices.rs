//! A simulator reads x outside an array or a vector, and writes nothing there. Yosys does so for some shapes. For the
//! others it cuts the index, takes it as unsigned or drops a whole part-select, so their indices must stay in range.

use super::Graph;
use super::ranges::{Facts, Interval, Ranges};
use crate::verilog::mismatch::diagnostic::Result;
use crate::verilog::mismatch::model::{Process, Step, all_steps, targets};
use crate::verilog::mismatch::syntax::tree::Binary;
use crate::verilog::mismatch::term::{Layout, Node, Select, Term};
use crate::verilog::mismatch::{Design, FrontEnd};

struct Walk<'a> {
    graph: &'a Graph<'a>,
    ranges: &'a Ranges<'a>,
    design: &'a Design<'a>,
    has_memory_styles: bool,
    process: &'a Process,
}

fn has_select(term: &Term) -> bool {
    term.subterms().any(|part| matches!(*part.node, Node::Select(_)))
}

pub fn check(graph: &Graph, design: &Design, has_memory_styles: bool) -> Result<()> {
    let ranges = &Ranges::new(graph);
    let selects = |process: &&Process| all_steps(&process.steps).flat_map(Step::terms).any(has_select);
    for process in graph.model.processes.iter().filter(selects) {
        Walk { graph, ranges, design, has_memory_styles, process }.steps(&process.steps, &mut Facts::default())?;
    }
    Ok(())
}

impl Walk<'_> {
    fn assuming(&self, facts: &Facts, condition: &Term, truth: bool) -> Facts {
        self.ranges.assuming(facts, condition, truth, Some(self.process))
    }

    fn steps(&self, steps: &[Step], facts: &mut Facts) -> Result<()> {
        for step in steps {
            match step {
                Step::Assign { target, value, is_blocking } => {
                    self.term(value, facts, false)?;
                    self.term(target, facts, true)?;
                    if *is_blocking {
                        let interval = self.ranges.of(value, facts);
                        targets(target).into_iter().flatten().for_each(|part| facts.forget(part.signal));
                        target.as_read().into_iter().for_each(|_| facts.add(target, interval));
                    }
                }
                Step::Branch { arms, otherwise } => {
                    let mut outcomes = Vec::new();
                    for arm in arms {
                        self.term(&arm.condition, facts, false)?;
                        outcomes.push(self.assuming(facts, &arm.condition, true));
                        *facts = self.assuming(facts, &arm.condition, false);
                    }
                    outcomes.extend(otherwise.as_ref().map(|_| facts.clone()));
                    for (body, outcome) in step.bodies().into_iter().zip(&mut outcomes) {
                        self.steps(body, outcome)?;
                    }
                    *facts = outcomes.into_iter().reduce(|a, b| a.join(&b)).unwrap_or_default();
                }
                Step::Block { steps, .. } if !all_steps(steps).any(|step| matches!(step, Step::Leave(_))) => {
                    self.steps(steps, facts)?
                }
                Step::Block { steps, .. } => {
                    self.steps(steps, &mut facts.clone())?;
                    for step in all_steps(steps) {
                        if let Step::Assign { target, .. } = step {
                            targets(target).into_iter().flatten().for_each(|part| facts.forget(part.signal));
                        }
                    }
                }
                Step::Leave(_) => {}
            }
        }
        Ok(())
    }

    fn term(&self, term: &Term, facts: &Facts, is_written: bool) -> Result<()> {
        self.graph.budget.spend(term.span)?;
        let guarded = |operand, condition, truth| match has_select(operand) {
            true => self.term(operand, &self.assuming(facts, condition, truth), false),
            false => Ok(()),
        };
        match &*term.node {
            Node::Conditional(condition, then, otherwise) => {
                self.term(condition, facts, false)?;
                guarded(then, condition, true)?;
                guarded(otherwise, condition, false)
            }
            Node::Binary(operator @ (Binary::LogicalAnd | Binary::LogicalOr), a, b) => {
                let is_open = *operator == Binary::LogicalAnd;
                self.term(a, facts, false)?;
                guarded(b, a, is_open)
            }
            Node::Select(select) => {
                self.term(&select.index, facts, false)?;
                self.term(&select.base, facts, is_written)?;
                self.select(term, select, facts, is_written)
            }
            _ => term.operands().into_iter().try_for_each(|operand| self.term(operand, facts, is_written)),
        }
    }

    fn select(&self, term: &Term, select: &Select, facts: &Facts, is_written: bool) -> Result<()> {
        let Select { index, bounds, extent, layout, .. } = select;
        let signal = select.base.subterms().find_map(Term::as_read);
        let name = signal.map_or("a constant", |(signal, _)| self.graph.name(signal));
        let refuse = |cause| Err(term.span.diagnostic(cause));
        if *layout != Layout::Vector && bounds.start < 0 {
            return Err(term.span.unlisted(format_args!("a variable index of {name}, which has a negative bound,")));
        } else if *layout != Layout::Vector && index.width < 32 && self.ranges.may_wrap(index, facts) {
            return refuse(format!(
                "this index of {name} may overflow, and tools differ on the width that they compute it in"
            ));
        }
        let interval = self.ranges.of(index, facts);
        let reach =
            Interval { low: interval.low + i128::from(extent.start), high: interval.high + i128::from(extent.end) - 1 };
        let may_be_memory = self.has_memory_styles || self.design.memories.contains(&name);
        let agreed = agreed_indices(select, is_written, self.design, may_be_memory);
        let stray = match reach {
            Interval { low, .. } if low < agreed.low => low,
            Interval { high, .. } if high > agreed.high => high,
            _ => return Ok(()),
        };
        let (first, last) = (bounds.start, bounds.end - 1);
        refuse(format!(
            "this select of {name} may reach the index {stray}, which Yosys does not place in {first} to {last} as a simulator does"
        ))
    }
}

/// The indices, in range or not, at which the two agree. This was measured on Yosys 0.23 and 0.69 against Icarus.
fn agreed_indices(select: &Select, is_written: bool, design: &Design, may_be_memory: bool) -> Interval {
    let Select { index, bounds, extent, layout, .. } = select;
    let declared = Interval { low: bounds.start.into(), high: i128::from(bounds.end) - 1 };
    // Tools hold an index in 32 bits. One element at a large unsigned index is missed whatever they take its sign for.
    let is_single = extent.end - extent.start == 1 && bounds.start >= 0 && !index.is_signed;
    let any = Interval { low: i32::MIN.into(), high: if is_single { u32::MAX.into() } else { i32::MAX.into() } };
    match layout {
        _ if index.value().is_some() && is_written => declared,
        Layout::Memory | Layout::Word | Layout::Nested if design.front_end == FrontEnd::ReadSlang && may_be_memory => {
            declared
        }
        _ if design.front_end == FrontEnd::ReadSlang => any,
        Layout::Vector | Layout::Word if is_written && !index.is_signed && extent.start < 0 => {
            Interval { low: 0, ..any }
        }
        Layout::Vector | Layout::Word => any,
        Layout::Memory if design.has_register_arrays => {
            Interval { low: 0, high: (bounds.end.unsigned_abs().next_power_of_two() - 1).into() }
        }
        Layout::Memory => Interval { low: 0, ..any },
        Layout::Nested => declared,
    }
}
