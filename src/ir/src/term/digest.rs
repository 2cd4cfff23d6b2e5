//! A name for what terms compute, which does not depend on the order in which they were built.

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use super::{Op, Term, Terms};

impl Terms {
    /// In hexadecimal. Variables count by their position in `variables`, which has all that `roots` depend on.
    pub fn digest(&self, variables: &[Term], roots: &[Term]) -> String {
        let mut known = FxHashMap::<Term, [u8; 32]>::default();
        for term in self.cone(roots.iter().chain(variables).copied()) {
            let node = self.node(term);
            let head = match node.op {
                Op::Var(_) => format!("{}", variables.iter().position(|&own| own == term).expect("a listed variable")),
                Op::Const(_) | Op::WideConst(_) => format!("{:?}", self.as_constant(term)),
                Op::Lookup(table) => format!("{:?}", self.table(table)),
                op => format!("{op:?}"),
            };
            let mut operands: Vec<[u8; 32]> = node.operands().iter().map(|operand| known[operand]).collect();
            if node.op.commutes() {
                operands.sort_unstable();
            }
            let hash = Sha256::new().chain_update(format!("{head} {} {};", node.width, node.index_width));
            known.insert(term, hash.chain_update(operands.concat()).finalize().into());
        }
        let parts = variables.iter().chain(roots).fold(Sha256::new(), |hash, term| hash.chain_update(known[term]));
        parts.chain_update(roots.len().to_string()).finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }
}
