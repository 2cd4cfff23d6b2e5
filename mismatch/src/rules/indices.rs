//! A simulator reads x outside an array or a vector, and writes nothing there. Yosys does so for some shapes. For the
//! others it cuts the index, takes it as unsigned or drops a whole part-select, so their indices must stay in range.

use super::Graph;
use super::ranges::{Facts, Interval, Ranges};
use crate::FrontEnd;
use crate::finding::Result;
use crate::model::{Process, Step, all_steps, targets};
use crate::syntax::tree::Binary;
use crate::term::{Layout, Node, Select, Term};

struct Walk<'a> {
    graph: &'a Graph<'a>,
    ranges: &'a Ranges<'a>,
    front_end: FrontEnd,
    process: &'a Process,
}

fn has_select(term: &Term) -> bool {
    term.subterms().any(|part| matches!(*part.node, Node::Select(_)))
}

pub fn check(graph: &Graph, front_end: FrontEnd) -> Result<()> {
    let ranges = &Ranges::new(graph);
    let selects = |process: &&Process| all_steps(&process.steps).flat_map(Step::terms).any(has_select);
    for process in graph.model.processes.iter().filter(selects) {
        Walk { graph, ranges, front_end, process }.steps(&process.steps, &mut Facts::default())?;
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
        let Select { index, bounds, extent, .. } = select;
        let interval = self.ranges.of(index, facts);
        let (lowest, highest) = (interval.low + i128::from(extent.start), interval.high + i128::from(extent.end) - 1);
        let access = Access {
            select,
            is_written,
            index: interval,
            is_below: lowest < bounds.start.into(),
            is_above: highest >= bounds.end.into(),
            may_wrap: self.ranges.may_wrap(index, facts),
        };
        let Some(flaw) = access.flaw(self.front_end) else { return Ok(()) };
        let signal = select.base.subterms().find_map(Term::as_read);
        let name = signal.map_or("a constant", |(signal, _)| self.graph.name(signal));
        let (first, last, stray) = (bounds.start, bounds.end - 1, if access.is_below { lowest } else { highest });
        Err(term.span.finding(match flaw {
            Flaw::Outside => format!(
                "this select of {name} may reach the index {stray}, outside {first} to {last}, where Yosys and a simulator differ"
            ),
            Flaw::Wraps => format!("this index of {name} may overflow its own width, and Yosys computes it in a wider one"),
            Flaw::Negative => format!("this index of {name} may be negative, and Yosys takes it as unsigned"),
        }))
    }
}

enum Flaw {
    Outside,
    Wraps,
    Negative,
}

struct Access<'a> {
    select: &'a Select,
    is_written: bool,
    index: Interval,
    is_below: bool,
    is_above: bool,
    may_wrap: bool,
}

impl Access<'_> {
    fn flaw(&self, front_end: FrontEnd) -> Option<Flaw> {
        let _ = (front_end, self.select.layout == Layout::Memory, self.is_written);
        if self.is_below || self.is_above {
            Some(Flaw::Outside)
        } else if self.index.low < 0 {
            Some(Flaw::Negative)
        } else {
            self.may_wrap.then_some(Flaw::Wraps)
        }
    }
}
