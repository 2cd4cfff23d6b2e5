//! Finds where the difference arises that reaches a wrong output: first at which port of the running array, and then, in
//! that tile and from power-on, at which signal.

use cgra_tv_check::correspondence::{Pair, Systems};
use cgra_tv_fabric::rtl::proof::{CLOCK_ENABLE, Probed, Source, Unproved, output_pads};
use cgra_tv_infer::correspondence::falsify::{Failure, Sides, Stimulus};
use cgra_tv_infer::correspondence::{Counterpart, counterparts};
use cgra_tv_ir::affine::Int;
use cgra_tv_ir::system::{Runner, TransitionSystem};
use cgra_tv_ir::term::{Op, Term};
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::trace::{Origin, Tracer};

pub struct Fault {
    pub(super) tile: Tile,
    pub(super) site: Site,
}

pub enum Site {
    /// This output of the top level does not give what its tile does.
    Pad(String),
    /// This input of the tile does not get what it should.
    Input(String, Option<Difference>),
    Inside(Box<Inside>),
}

#[derive(Clone, Copy)]
pub struct Difference {
    /// It is negative while the bitstream is loaded.
    pub cycle: Int,
    /// In the model, and in the Verilog.
    pub values: [u64; 2],
}

pub struct Inside {
    /// The model's tile and the Verilog's, with the terms of the counterparts.
    pub systems: [TransitionSystem; 2],
    /// Those of words come first, in the order that `origin` counts.
    pub counterparts: Vec<Counterpart>,
    pub origin: Origin,
    /// Of the pair that is to be named.
    pub difference: Difference,
    /// For each counterpart that is a word, whether it agrees where the difference arises.
    pub agreeing: Vec<bool>,
    /// The conditions by which the model chooses the value that it has there.
    pub choices: Vec<(Term, bool)>,
}

impl Fault {
    /// The one in which it first shows, if it is known.
    pub(super) fn cycle(&self) -> Option<Int> {
        match &self.site {
            Site::Pad(_) => None,
            Site::Input(_, difference) => difference.map(|own| own.cycle),
            Site::Inside(inside) => Some(inside.difference.cycle.max(0)),
        }
    }
}

pub fn locate(unproved: &Unproved, sides: &Sides, failure: &Failure) -> Option<Fault> {
    let pads = output_pads(unproved.bitstream);
    let probed @ [model, verilog] =
        &[unproved.configured[0].probed(&pads).ok()?, unproved.configured[1].probed(&pads).ok()?];
    let sides = &Sides { systems: [&model.system, &verilog.system], ..*sides };
    let pair = |specification, implementation| Pair { specification, implementation };
    let ports = verilog.ports.iter().filter_map(|(port, &own)| Some((port, pair(*model.ports.get(port)?, own))));
    let (ports, mut pairs): (Vec<_>, Vec<_>) = ports.unzip();
    let output = pair(model.system.outputs[failure.port], verilog.system.outputs[failure.port]);
    pairs.extend((!pairs.contains(&output)).then_some(output));

    let mut tracer = Tracer::new(&verilog.system, &pairs, |_| false);
    sides.run_while(
        &failure.stimulus,
        failure.cycle + 1,
        |cycle, runners| {
            tracer.follow(runners);
            if cycle < failure.cycle {
                tracer.clock(&runners[1]);
            }
            true
        },
        |_, _| true,
    );
    let origin = tracer.origin(output)?;
    let position = origin.misplaced.unwrap_or(origin.pair);
    let Some((tile, port)) = ports.get(position) else {
        let tile = sides.interface.outputs[failure.port].tile;
        return Some(Fault { tile, site: Site::Pad(pads[failure.port].clone()) });
    };
    let (inputs, values) = record(sides, failure, probed, *tile, pairs[position], origin.cycle);
    let site = if unproved.comparison.model.array.tiles[tile].inputs.contains_key(port) {
        Site::Input(port.clone(), Some(Difference { cycle: origin.cycle as Int, values }))
    } else {
        let noise = if let Stimulus::Random { noise, .. } = failure.stimulus { noise } else { 0 };
        match (Replay { unproved, tile: *tile, inputs, noise }).inside(port, origin.cycle) {
            Some(inside) => Site::Inside(inside.into()),
            // The tile does what the model would do in its place.
            None => Site::Input(wrong_input(unproved, *tile)?, None),
        }
    };
    Some(Fault { tile: *tile, site })
}

/// Of the inputs that are not wired as in the model, the likeliest to matter. Ports of the bus come before tracks.
fn wrong_input(unproved: &Unproved, tile: Tile) -> Option<String> {
    let given = &unproved.comparison.verilog.array.tiles[&tile].inputs;
    let wanted = &unproved.comparison.model.array.tiles[&tile].inputs;
    let further = given.keys().filter(|port| !wanted.contains_key(*port));
    unproved.comparison.miswired(tile).into_iter().chain(further).next().cloned()
}

/// The inputs of `tile` up to the cycle `last`, as the Verilog has them if it uses them, and the values of `pair` then.
fn record<'a>(
    sides: &Sides,
    failure: &Failure,
    probed: &'a [Probed; 2],
    tile: Tile,
    pair: Pair,
    last: usize,
) -> (FxHashMap<&'a str, Vec<u64>>, [u64; 2]) {
    let ports = probed.iter().enumerate().flat_map(|(side, own)| own.ports.iter().map(move |port| (side, port)));
    let ports =
        ports.filter(|(_, ((own, _), _))| *own == tile).map(|(side, ((_, name), &term))| (&**name, (side, term)));
    let mut traces = FxHashMap::from_iter(ports).into_iter().map(|port| (port, Vec::new())).collect_vec();
    let mut values = [0; 2];
    let observe = |_, runners: &[Runner; 2]| {
        traces.iter_mut().for_each(|((_, (side, term)), trace)| trace.push(runners[*side].get(*term)));
        values = [runners[0].get(pair.specification), runners[1].get(pair.implementation)];
        true
    };
    sides.run_while(&failure.stimulus, last as Int + 1, observe, |_, _| true);
    (traces.into_iter().map(|((name, _), trace)| (name, trace)).collect(), values)
}

/// The model's tile and the Verilog's, from power-on, both on the inputs that the Verilog's has in its array.
struct Replay<'a> {
    unproved: &'a Unproved<'a>,
    tile: Tile,
    /// From cycle 0 on.
    inputs: FxHashMap<&'a str, Vec<u64>>,
    noise: u64,
}

impl Replay<'_> {
    /// `observe` sees each cycle, counted from power-on, up to `last`.
    fn run(
        &self,
        systems: &[TransitionSystem; 2],
        last: usize,
        mut observe: impl FnMut(usize, &[Runner; 2]),
    ) -> Option<()> {
        let (controls, comparison) = (&self.unproved.configured[1].controls, self.unproved.comparison);
        let wirings = [&comparison.verilog.array, &comparison.model.array].map(|array| &array.tiles[&self.tile].inputs);
        let inputs = systems.iter().enumerate().flat_map(|(side, system)| {
            system.inputs.iter().map(move |(name, &input)| {
                // A gate in front of the tile is no fault of the tile.
                let sources = wirings.iter().find_map(|wiring| wiring.get(name)).map(Vec::as_slice);
                let sources = if name == CLOCK_ENABLE { Some(&[Source::Fixed(true)][..]) } else { sources };
                (side, input, sources.and_then(|sources| controls.wave(sources)), self.inputs.get(name.as_str()))
            })
        });
        let inputs = inputs.collect_vec();
        let mut runners = [Runner::new(&systems[0], self.noise)?, Runner::new(&systems[1], self.noise)?];
        for cycle in 0..=last {
            for (side, input, wave, trace) in &inputs {
                let traced = || trace.as_ref()?.get(cycle.checked_sub(controls.start())?).copied();
                runners[*side].set(*input, wave.as_ref().and_then(|wave| wave.at(cycle)).or_else(traced).unwrap_or(0));
            }
            runners.iter_mut().for_each(Runner::settle);
            observe(cycle, &runners);
            runners.iter_mut().for_each(Runner::clock);
        }
        Some(())
    }

    /// `None` unless `output` differs in `cycle`.
    fn inside(&self, output: &str, cycle: usize) -> Option<Inside> {
        let (comparison, start) = (self.unproved.comparison, self.unproved.configured[1].controls.start());
        let kinds = [&comparison.model.array, &comparison.verilog.array].map(|array| &array.tiles[&self.tile].kind);
        let mut systems = kinds.map(|kind| kind.system.clone());
        systems[1].states.iter_mut().for_each(|state| state.initial = None);
        let mut counterparts = counterparts(Systems { specification: &systems[0], implementation: &systems[1] });
        let is_word = |own: &Counterpart| systems[0].terms.node(own.pair.specification).index_width == 0;
        counterparts.sort_by_key(|own| !is_word(own));
        let pairs = counterparts.iter().filter(|own| is_word(own)).map(|own| own.pair).collect_vec();
        let mut watching = systems.clone();
        for (position, pair) in pairs.iter().enumerate() {
            watching[0].signals.insert(format!("pair {position}"), pair.specification);
            watching[1].signals.insert(format!("pair {position}"), pair.implementation);
        }

        let places = &kinds[1].provenance.terms;
        let (mut tracer, last) = (Tracer::new(&systems[1], &pairs, |term| places.contains_key(&term)), start + cycle);
        let output =
            Pair { specification: *systems[0].outputs.get(output)?, implementation: systems[1].outputs[output] };
        let mut is_wrong = false;
        self.run(&watching, last, |cycle, runners| {
            tracer.follow(runners);
            is_wrong = runners[0].get(output.specification) != runners[1].get(output.implementation);
            if cycle < last {
                tracer.clock(&runners[1]);
            }
        })?;
        let origin = tracer.origin(output).filter(|_| is_wrong)?;

        // A register goes wrong at the edge before it shows. A setting is named as it is in cycle 0.
        let (root, named) = (pairs[origin.pair].specification, pairs[origin.misplaced.unwrap_or(origin.pair)]);
        let is_register = systems[0].states.iter().any(|state| state.variable == root);
        let arises = origin.cycle.saturating_sub(is_register.into());
        let (mut difference, mut agreeing, mut choices) = (None, Vec::new(), Vec::new());
        self.run(&watching, origin.cycle.max(start), |cycle, [model, verilog]| {
            let values = |pair: &Pair| [model.get(pair.specification), verilog.get(pair.implementation)];
            if cycle == arises {
                agreeing = pairs.iter().map(|pair| values(pair).iter().all_equal()).collect();
                choices = choices_of(&systems[0], root, &pairs, model);
            }
            let is_shown =
                [arises, origin.cycle].contains(&cycle) || cycle == start && cycle > origin.cycle && is_register;
            if is_shown && !values(&named).iter().all_equal() {
                difference = Some(Difference { cycle: cycle as Int - start as Int, values: values(&named) });
            }
        })?;
        let difference = difference.unwrap_or(Difference { cycle: origin.cycle as Int - start as Int, values: [0; 2] });
        Some(Inside { systems, counterparts, origin, difference, agreeing, choices })
    }
}

/// The conditions on the way from `root` down to the arm that is chosen, or to another paired signal.
fn choices_of(model: &TransitionSystem, root: Term, pairs: &[Pair], runner: &Runner) -> Vec<(Term, bool)> {
    let (t, mut choices, mut term) = (&model.terms, Vec::new(), root);
    while let (Op::Ite, &[condition, then, otherwise]) = (t.op(term), t.node(term).operands())
        && (term == root || pairs.iter().all(|pair| pair.specification != term))
    {
        let holds = runner.get(condition) == 1;
        choices.push((condition, holds));
        term = if holds { then } else { otherwise };
    }
    choices
}
