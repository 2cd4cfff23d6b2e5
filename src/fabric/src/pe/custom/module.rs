//! A user's datapath in the PE's module.

use cgra_tv_ir::term::{Op, Term, Terms};
use itertools::Itertools;

use super::Custom;
use crate::rtl::Module;

impl Custom {
    /// What the datapath leaves open is 0 here. Its wires keep their names, after `dp_`.
    pub(in crate::pe) fn add_to(&self, m: &mut Module, instruction: Term, operands: [Term; 6]) -> [Term; 2] {
        let t = &*m.terms.clone();
        let zeros = self.arbitrary_widths().into_iter().map(|width| t.number(width, 0)).collect_vec();
        let meaning = self.meaning();
        let mut copier = self.copier((&meaning, t), instruction, operands, &zeros);
        let results = meaning.results.map(|result| copier.copy(result));
        let own = meaning.wires.iter().filter_map(|(name, &wire)| {
            let plain = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
            Some((format!("dp_{}", &plain[..plain.len().min(100)]), copier.copied(wire)?))
        });
        // The proof of the Verilog is cut at named wires, and no solver sees through a multiplier.
        let cone = t.cone_until(results, |term| operands.contains(&term));
        let hard =
            cone.iter().filter(|&&term| matches!(t.op(term), Op::Mul | Op::Udiv | Op::Urem | Op::Sdiv | Op::Srem));
        let cuts = hard.flat_map(|&term| {
            let node = t.node(term);
            [unextended(t, node.operands()[0]), unextended(t, node.operands()[1]), term]
        });
        let cuts = cuts.unique().enumerate().map(|(number, term)| (format!("arithmetic_{number}"), term));
        let is_computed = |&(_, term): &(String, Term)| cone.contains(&term) && t.op(term).arity() > 0;
        let wires =
            own.chain(cuts).filter(is_computed).unique_by(|&(_, term)| term).unique_by(|(name, _)| name.clone());
        m.section("The datapath");
        wires.sorted_by_key(|&(_, term)| term).for_each(|(name, term)| _ = m.wire(&name, term));
        results
    }
}

fn unextended(t: &Terms, term: Term) -> Term {
    if matches!(t.op(term), Op::Zext | Op::Sext) { unextended(t, t.node(term).operands()[0]) } else { term }
}
