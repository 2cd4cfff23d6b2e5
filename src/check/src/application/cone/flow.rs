//! The cone of an element of a flow.

use cgra_tv_ir::affine::{self, Expr, Int};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::flow::{Flow, Operand};
use cgra_tv_ir::program::plan::{BufferId, Producer};
use cgra_tv_ir::term::Term;
use itertools::Itertools;

use super::{Symbols, Traced};

impl Symbols<'_> {
    /// What an element of an output holds at the end.
    pub fn element_of_flow(&mut self, flow: &Flow, array: usize, position: Int) -> Result<Traced> {
        let element = affine::unrank(&flow.arrays[array].shape, position).into_iter().map(Expr::from).collect_vec();
        for export in flow.plan.exports.iter().rev().filter(|export| export.array == array) {
            if let Some((iteration, _)) = export.writer(&element, &[]).filter(|(_, unmet)| unmet.is_empty()) {
                let iteration = affine::all_at(&iteration, &[]);
                let word = self.buffer_word(flow, export.buffer, &iteration)?;
                let value = self.terms.slice(word, 0, flow.arrays[array].element.width());
                let cycle = flow.exported(export).map(|cycle| cycle.at(&iteration));
                return Ok(Traced { cycle, ..self.plain(value) });
            }
        }
        let kept = self.first_contents(&flow.arrays, array, position);
        Ok(self.plain(kept))
    }

    fn buffer_word(&mut self, flow: &Flow, buffer: BufferId, at: &[Int]) -> Result<Term> {
        let (own, kernels, terms) = (&flow.plan.buffers[buffer], &flow.kernels, self.terms);
        if let Producer::Host { array } = own.producer {
            let element = self.first_contents(&flow.arrays, array, flow.host_position(buffer, array, at));
            return Ok(terms.zext(element, flow.word_bits));
        }
        let traced =
            self.remembered((buffer.index(), affine::rank_of(&flow.plan.producer(buffer).extents, at)), |symbols| {
                let output = kernels.outputs[&own.name].value;
                let value =
                    terms.substitute(&kernels.terms, output, |variable| symbols.kernel_input(flow, variable, at))?;
                Ok(symbols.plain(value))
            })?;
        Ok(traced.value)
    }

    fn kernel_input(&mut self, flow: &Flow, variable: Term, at: &[Int]) -> Result<Term> {
        let width = flow.kernels.terms.width(variable);
        match flow.operand(variable) {
            Operand::Index(expr, part) => Ok(self.terms.number(width, part.extract(expr.at(at), flow.word_bits))),
            Operand::Channel(channel) => match channel.source(at) {
                Some(source) => self.buffer_word(flow, channel.buffer, &source),
                None => {
                    let what = format!("the port {} in iteration {at:?}, when it has no element", channel.port);
                    Ok(self.unknown(what, width))
                }
            },
            Operand::Open => Ok(self.terms.number(width, 0)),
        }
    }
}
