//! The witness: one firing order for each input.

use cgra_tv_ir::program::Signal;
use cgra_tv_ir::tokens::{OperatorId, State};

/// Its terms are in the network's store.
pub struct Schedule {
    /// The first is the start of a call, to which no plan leads.
    pub points: Vec<CutPoint>,
}

pub struct CutPoint {
    /// Pairs of variables.
    pub words: Vec<Signal>,
    /// Over those and the parameters.
    pub state: State<Signal>,
    pub plan: Plan,
}

#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub then: Then,
}

#[derive(Clone, Copy)]
pub enum Step {
    /// With two new variables, if it loads.
    Fire(OperatorId, Option<Signal>),
    Release(OperatorId),
}

#[derive(Default)]
pub enum Then {
    /// By the bit that this operator needs in order to choose its rule: where it is 0, and where it is 1.
    Split(OperatorId, Box<[Plan; 2]>),
    /// The position of a cut point.
    Goto(usize),
    /// Nothing can fire. The call has ended, or else a proof must show that no run gets here.
    #[default]
    Stop,
}

impl Plan {
    pub fn leads_to(&self, is_wanted: &dyn Fn(usize) -> bool) -> bool {
        match &self.then {
            Then::Split(_, plans) => plans.iter().any(|own| own.leads_to(is_wanted)),
            Then::Goto(target) => is_wanted(*target),
            Then::Stop => false,
        }
    }
}
