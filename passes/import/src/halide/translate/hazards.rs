//! Operations for which Halide defines a result only if some value keeps within bounds.

use cgra_tv_ir::affine::{Int, Span};
use cgra_tv_ir::error::Error;
use rustc_hash::FxHashMap;

use super::Translator;
use crate::halide::graph::{Graph, NodeId};
use crate::halide::intervals::Intervals;
use crate::halide::program::Program;
use crate::halide::syntax::Type;

pub struct Hazard<'a> {
    pub value: NodeId,
    pub safe: Span,
    pub token: &'a str,
    pub cause: &'static str,
}

impl Hazard<'_> {
    fn error(&self, text: &cgra_tv_ir::text::Text) -> Error {
        Error::unmodelled(
            &text.place_of(self.token),
            format!("this may {}, for which Halide defines no result", self.cause),
        )
    }
}

impl<'a> Graph<'a> {
    /// Of an operation of the type `of`, whose exact result is `exact`.
    pub(super) fn hazard(&self, name: &str, of: Type, operands: &[NodeId], exact: NodeId) -> Option<Hazard<'a>> {
        let (last, reach, all) = (*operands.last()?, Int::from(of.bits) - 1, of.span());
        let (value, safe, cause) = match name {
            "+" | "-" | "*" | "/" if of.is_signed && of.bits >= 32 => (exact, all, "overflow"),
            "div_round_to_zero" | "mod_round_to_zero" => {
                let negative = Span { high: if self[operands[0]].span.low == all.low { -2 } else { -1 }, ..all };
                (
                    last,
                    if self[last].span.high < 0 { negative } else { Span { low: 1, ..all } },
                    "divide by 0 or overflow",
                )
            }
            _ if name.ends_with("mul_shift_right") => {
                (last, Span { low: 0, high: 2 * reach + 1 }, "shift by the width of its product or more")
            }
            _ if name.contains("shift_") => {
                (last, Span { low: -reach, high: reach }, "shift by the width of its type or more")
            }
            _ => return None,
        };
        Some(Hazard { value, safe, token: self.token, cause })
    }
}

impl<'a> Translator<'a> {
    /// What an allocation can hold is known only at the end, so a hazard that is not ruled out here waits until then.
    pub(super) fn add_hazard(&mut self, hazard: Hazard<'a>) {
        if self.graph[hazard.value].span.is_inside(hazard.safe.low, hazard.safe.high) {
            return;
        }
        match self.constants {
            // The nodes that compute a table are not kept.
            Some(_) => _ = self.undefined.get_or_insert_with(|| hazard.error(self.text)),
            None => self.hazards.push(hazard),
        }
    }
}

/// The first that the bounds on the whole program leave open.
pub fn first_possible(program: &Program, hazards: &[Hazard]) -> Option<Error> {
    hazards.first()?;
    let (intervals, mut known) = (Intervals::new(program), FxHashMap::default());
    let is_open =
        |hazard: &&Hazard| !intervals.span(hazard.value, None, &mut known).is_inside(hazard.safe.low, hazard.safe.high);
    hazards.iter().find(is_open).map(|hazard| hazard.error(program.text))
}
