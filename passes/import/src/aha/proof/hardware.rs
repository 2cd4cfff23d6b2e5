//! Follows an output of a design back through its cells, from the closed forms of its controllers.

use cgra_tv_fabric::Sequence;
use cgra_tv_ir::affine::{Expr, Int, System};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::term::Term;
use cgra_tv_solve::Prover;
use itertools::Itertools;

use super::cone::Cone;
use super::piece::{Choice, Step};
use super::storage::{Origin, Storage};
use crate::aha::{Design, Link, Port, Role};

pub struct Hardware<'a> {
    pub design: &'a Design,
    /// For each of its arrays, the one that it is in the proof.
    pub arrays: Vec<usize>,
    pub memories: Vec<Storage<'a>>,
    /// Whether a port carries zeros above a narrow element, or else anything.
    pub zero_extends: bool,
}

/// The iteration in `cycle`. Without `is_exact`, `None` only says that there is none at the first element.
pub fn firing(cone: &Cone, sequence: &Sequence, cycle: &Expr, is_exact: bool) -> Step<Option<Vec<Expr>>> {
    let (piece, Sequence { extents, cycle: due, .. }) = (cone.piece, sequence);
    let doubt = |guess: &Choice<Expr>| match guess {
        Some((_, at)) => Ok(piece.astray(at, extents, [due.of(at) - cycle])),
        None if is_exact => {
            let (system, own) = piece.beside(extents, None);
            cone.prover.point(&system.and_equal(&[due.of(&own)], std::slice::from_ref(cycle)))
        }
        None => Ok(None),
    };
    Ok(piece.fit(&|point| Ok(sequence.in_cycle(cycle.at(point)).map(|at| (0, at))), doubt)?.map(|(_, at)| at))
}

impl<'a> Hardware<'a> {
    pub fn new(design: &'a Design, arrays: Vec<usize>, prover: &Prover, seeks_losses: bool) -> Result<Self> {
        let memories = design.memories.iter().map(|memory| Storage::new(memory, prover, seeks_losses)).try_collect()?;
        Ok(Self { design, arrays, memories, zero_extends: true })
    }

    /// What the output holds at the end, or `None` where no port writes it.
    pub fn output(&self, cone: &mut Cone, array: usize) -> Step<Option<Term>> {
        let (piece, prover) = (cone.piece, cone.prover);
        let ports = self.design.outputs.iter().filter(|(port, _)| self.arrays[port.array] == array).collect_vec();
        let carrying = |system: &System, port: &Port, at: &[Expr], position: &Expr| {
            system.and_equal(&[port.sequence.value.of(at)], std::slice::from_ref(position))
        };
        let oracle = |point: &[Int]| {
            let mut carriers = Vec::new();
            for (number, (port, _)) in ports.iter().enumerate() {
                let (Sequence { extents, cycle, .. }, position) = (&port.sequence, piece.position.at(point).into());
                let system = carrying(&System::over(extents), port, &Expr::indices(extents.len()), &position);
                carriers.extend(prover.least(&system, &-&cycle.expr())?.map(|at| (cycle.at(&at), number, at)));
            }
            Ok(carriers.into_iter().max().map(|(_, number, at)| (number, at)))
        };
        let doubt = |guess: &Choice<Expr>| {
            let chosen = guess.as_ref().map(|(number, at)| (*number, &ports[*number].0.sequence, &at[..]));
            let stray =
                chosen.and_then(|(_, own, at)| piece.astray(at, &own.extents, [own.value.of(at) - &piece.position]));
            let later = ports.iter().enumerate().map(|(number, (port, _))| {
                let near = chosen.filter(|(own, ..)| *own == number).map(|(.., at)| at);
                let (system, other) = piece.beside(&port.sequence.extents, near);
                let order = chosen
                    .map(|(_, own, at)| port.sequence.cycle.of(&other) - own.cycle.of(at) - Int::from(near.is_some()));
                prover.point(&carrying(&system, port, &other, &piece.position).and(order))
            });
            stray.map(Ok).into_iter().chain(later.flatten_ok()).next().transpose()
        };
        let Some((number, at)) = piece.fit(&oracle, doubt)? else { return Ok(None) };
        let (port, link) = ports[number];
        let cycle = port.sequence.cycle.of(&at);
        cone.exit = Some((cycle.offset(), port.label.clone()));
        self.through(cone, *link, &cycle).map(Some)
    }

    fn through(&self, cone: &mut Cone, link: Link, cycle: &Expr) -> Step<Term> {
        let cycle = [cycle - link.delay];
        let value = cone
            .remembered(link.cell, &cycle, |cone| self.shown(cone, link.cell, &cycle[0]).map(|word| cone.plain(word)));
        Ok(value?.word)
    }

    fn shown(&self, cone: &mut Cone, cell: usize, cycle: &Expr) -> Step<Term> {
        let (crate::aha::Cell { role, label, width }, t) = (&self.design.cells[cell], cone.terms);
        let idle = |cone: &mut Cone| {
            cone.fault(*width, label, || format!("{} is used in cycle {cycle}, when it carries nothing", label.text))
        };
        Ok(match role {
            _ if !cone.piece.holds(cycle)? => {
                cone.fault(*width, label, || format!("a register after {} is used before it is loaded", label.text))
            }
            Role::Open => idle(cone),
            Role::Pulse(sequence) => t.truth(firing(cone, sequence, cycle, true)?.is_some()),
            Role::Input(port) => match firing(cone, &port.sequence, cycle, false)? {
                Some(at) => {
                    let element = cone.first_contents(self.arrays[port.array], port.sequence.value.of(&at));
                    match *width - t.width(element) {
                        above @ 1.. if !self.zero_extends => t.concat(cone.latitude(above, label), element),
                        _ => t.zext(element, *width),
                    }
                }
                None => idle(cone),
            },
            Role::Logic(function, links) => function.apply(t, |pin, width| match pin.and_then(|pin| links[pin]) {
                Some(link) => self.through(cone, link, cycle),
                None => Ok(cone.latitude(width, label)),
            })?,
            &Role::Read { memory, port, chained } => {
                let storage = &self.memories[memory];
                match (firing(cone, &storage.memory.reads[port].sequence, cycle, chained.is_some())?, chained) {
                    (None, None) => idle(cone),
                    (None, Some(link)) => self.through(cone, link, cycle)?,
                    (Some(at), _) => match storage.origin(cone, port, at)? {
                        Origin::Written { pin, cycle } => self.through(cone, storage.memory.inputs[pin], &cycle)?,
                        Origin::Undefined(story) => cone.fault(*width, &storage.memory.label, || story),
                    },
                }
            }
        })
    }
}
