//! One module of a hierarchy, laid out for simulation.

use cgra_tv_ir::system::hierarchy::Module;
use cgra_tv_ir::term::{Node, Op, Term};

#[derive(Clone, Copy)]
pub(super) enum Leaf {
    /// By its position among the module's states.
    State(usize),
    /// A port, or in the top level the output of an instance.
    Input,
    Undefined,
}

pub(super) struct Logic {
    /// By term.
    pub nodes: Vec<Node>,
    /// By term. Only those of variables mean anything.
    pub leaves: Vec<Leaf>,
    /// By term: whether the second operand is more likely than the first to settle a conjunction or a disjunction.
    pub starts_with_second: Vec<bool>,
}

impl Logic {
    pub fn of(module: &Module) -> Self {
        let nodes = module.terms.nodes();
        let mut leaves = vec![Leaf::Input; nodes.len()];
        module.undefined.variables().for_each(|variable| leaves[variable.index()] = Leaf::Undefined);
        module.states.iter().enumerate().for_each(|(at, state)| leaves[state.variable.index()] = Leaf::State(at));

        // A select comes from a register, and from few inputs. Asking it first spares a walk along every track.
        let (mut supports, mut count) = (Vec::<(u128, bool)>::new(), 0);
        for (node, leaf) in nodes.iter().zip(&leaves) {
            let of_operands = node.operands().iter().map(|operand| supports[operand.index()]);
            let support = match (node.op, leaf) {
                (Op::Var(_), Leaf::State(_)) => (0, true),
                (Op::Var(_), Leaf::Input) => {
                    count += 1;
                    (1 << (count % u128::BITS), false)
                }
                _ => of_operands.fold((0, false), |all, own| (all.0 | own.0, all.1 | own.1)),
            };
            supports.push(support);
        }
        let cost = |term: &Term| (supports[term.index()].0.count_ones(), !supports[term.index()].1);
        let starts_with_second =
            nodes.iter().map(|node| matches!(node.operands(), [a, b] if cost(b) < cost(a))).collect();
        Self { nodes, leaves, starts_with_second }
    }
}
