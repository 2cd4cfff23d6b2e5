//! The program of a mapped function: an instruction for each operation, and a move for each hop of a route.

use cgra_tv_check::mapping::{Breach, Slot};
use cgra_tv_dialects::ir::{Attribute, Op, Value};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Architecture;
use super::dialect::{self, Given};
use super::graph::{Fixed, feeders, is_wiring, named};
use super::operation::Operation;
use super::program::{Instruction, Location, Program, Source};

const KEYS: [&str; 8] =
    ["id", "index_per_ii", "invalid_iterations", "per_tile_register_id", "resource", "time_step", "x", "y"];

/// One entry of `mapping_locs`.
struct Use<'a> {
    op: &'a Op,
    entries: &'a [(String, Attribute)],
}

struct Router<'a> {
    architecture: &'a Architecture,
    interval: usize,
    /// The op that defines each value, and the `ctrl_mov` that feeds each reserve.
    definitions: FxHashMap<usize, &'a Op>,
    feeders: FxHashMap<usize, &'a Op>,
    /// The instruction of each value that an operation gives.
    producers: FxHashMap<usize, usize>,
    instructions: Vec<Instruction>,
    /// For each location and slot: the instruction whose result it holds, and in which cycle of that one's iteration.
    occupied: FxHashMap<(Location, usize), (usize, usize)>,
    /// The ops whose resources are accounted for.
    followed: FxHashSet<*const Op>,
    breach: Option<Breach>,
}

fn field<'a>(entries: &'a [(String, Attribute)], key: &str) -> Option<&'a Attribute> {
    entries.iter().find(|(known, _)| known == key).map(|(_, value)| value)
}

fn count(entries: &[(String, Attribute)], key: &str) -> Option<usize> {
    if let Some(&Attribute::Integer(number)) = field(entries, key) {
        u32::try_from(number).ok().map(|own| own as usize)
    } else {
        None
    }
}

impl<'a> Use<'a> {
    fn all(op: &'a Op) -> Result<Vec<Self>> {
        let one = |item: &'a Attribute| match item {
            Attribute::Dictionary(entries) if entries.iter().all(|(key, _)| KEYS.contains(&&**key)) => {
                Some(Self { op, entries })
            }
            _ => None,
        };
        let all = match op.attribute("mapping_locs") {
            Some(Attribute::List(items)) => items.iter().map(one).collect(),
            other => other.is_none().then(Vec::new),
        };
        all.ok_or_else(|| {
            op.malformed("mapping_locs", format!("a list of dictionaries, with no keys but {}", KEYS.join(", ")))
        })
    }

    fn count(&self, key: &str) -> Result<usize> {
        count(self.entries, key)
            .ok_or_else(|| self.op.malformed(&format!("{key} in mapping_locs"), "a number from 0 up"))
    }

    fn is(&self, resource: &str) -> bool {
        matches!(field(self.entries, "resource"), Some(Attribute::String(own)) if own == resource)
    }

    /// Its cycle, and whether its slot and its prologue count agree with that.
    fn time(&self, interval: usize) -> Result<(usize, bool)> {
        let time = self.count("time_step")?;
        Ok((
            time,
            [self.count("invalid_iterations")?, self.count("index_per_ii")?] == [time / interval, time % interval],
        ))
    }
}

const COUNTS: &str = "time_step must be invalid_iterations times the initiation interval, plus index_per_ii";

/// With the first route that is broken. Its operand then comes from nowhere.
pub fn program(function: &Op, architecture: &Architecture) -> Result<(Program, Option<Breach>)> {
    let Some(Attribute::Dictionary(info)) = function.attribute("mapping_info") else {
        return Err(function.malformed("mapping_info", "a dictionary"));
    };
    let interval = Program::require_interval(count(info, "compiled_ii").unwrap_or(0), function.place())?;
    let size = [("x_tiles", architecture.columns), ("y_tiles", architecture.rows)];
    if let Some((key, side)) =
        size.into_iter().find(|&(key, side)| count(info, key).is_some_and(|own| own != usize::from(side)))
    {
        return Err(Error::bad_input(
            function.place(),
            format!("{key} is not the architecture's {side}, so links have other numbers"),
        ));
    }
    let definitions = function.children().filter_map(|op| Some((op.results.first()?.number, op))).collect();
    let (producers, instructions, occupied, followed) = Default::default();
    let mut router = Router {
        architecture,
        interval,
        definitions,
        feeders: feeders(function)?,
        producers,
        instructions,
        occupied,
        followed,
        breach: None,
    };
    let mut operands = Vec::new();
    for op in function.children() {
        if !is_wiring(op)?
            && let (operation, given) = dialect::read(op, function)?
            && !operation.is_move()
        {
            router.place(op, operation)?;
            operands.push(given);
        }
    }
    for (consumer, given) in operands.into_iter().enumerate() {
        let source = |given: Given| match given {
            Given::Value(value) => router.route(value, consumer, function),
            Given::Argument(position) => Ok(Source::Fixed(Fixed::Argument(position))),
            Given::Number(bits) => Ok(Source::Fixed(Fixed::Number(bits))),
        };
        router.instructions[consumer].sources = given.into_iter().map(source).try_collect()?;
    }
    // The code generator makes instructions of these too, which may overwrite a value.
    let is_stray = |op: &&Op| {
        !router.followed.contains(&std::ptr::from_ref(*op)) && !Use::all(op).is_ok_and(|uses| uses.is_empty())
    };
    let doubt = function
        .children()
        .find(is_stray)
        .map(|op| Error::unmodelled(op.place(), format!("{} has resources, but is on no operand's route", op.name)));
    Ok((Program::new(interval, router.instructions, doubt, function.place().clone())?, router.breach))
}

impl Router<'_> {
    fn place(&mut self, op: &Op, operation: Operation) -> Result<()> {
        let only = Use::all(op)?.into_iter().exactly_one().ok().filter(|own| own.is("tile"));
        let only =
            only.ok_or_else(|| Error::unmodelled(op.place(), "an operation must have one tile, for one cycle"))?;
        let side = |key| u8::try_from(only.count(key)?).map_err(|_| op.malformed(key, "below 256"));
        let (tile, (time, agrees)) = (Tile { x: side("x")?, y: side("y")? }, only.time(self.interval)?);
        let (sources, destinations, name, place) = (Vec::new(), Vec::new(), named(op), op.place().clone());
        let own = Instruction { operation, tile, time, sources, destinations, name, place };
        self.breach = self.breach.take().or((!agrees).then(|| own.breach(self.interval, COUNTS.into())));
        self.producers.extend(op.results.first().map(|result| (result.number, self.instructions.len())));
        self.instructions.push(own);
        self.followed.insert(op);
        Ok(())
    }

    /// The producer of `value`, how many iterations back it lies, and the resources between.
    fn way<'v>(&'v self, mut value: &'v Value, consumer: &Instruction) -> Result<(usize, usize, Vec<Use<'v>>)> {
        let (mut distance, mut uses) = (0, Vec::new());
        while !self.producers.contains_key(&value.number) {
            let feeder = self.feeders.get(&value.number);
            let mover = feeder
                .or(self.definitions.get(&value.number))
                .filter(|op| op.operands.len() == 1 + usize::from(feeder.is_some()));
            let mover = mover.filter(|_| distance <= self.feeders.len());
            let mover = mover.ok_or_else(|| {
                Error::unmodelled(&consumer.place, "an operand that no operation gives is not supported")
            })?;
            distance += usize::from(feeder.is_some());
            uses.splice(0..0, Use::all(mover)?);
            value = &mover.operands[0];
        }
        Ok((self.producers[&value.number], distance, uses))
    }

    /// The location of each cycle, as far as the route is whole, and the rule that it breaks there.
    fn locations(
        &self,
        uses: &[Use],
        [producer, consumer]: [&Instruction; 2],
        distance: usize,
    ) -> Result<(Vec<Location>, Option<String>)> {
        let (mut tile, mut locations) = (producer.tile, Vec::new());
        for (cycle, own) in (producer.time..).zip(uses) {
            let location = match own.time(self.interval)? {
                (_, false) => Err(COUNTS.into()),
                (time, _) if time != cycle => {
                    Err(format!("a route has a resource for each cycle, but has one for {time} in place of {cycle}"))
                }
                _ if own.is("register") => Ok(Location::Register(tile, own.count("per_tile_register_id")?)),
                _ if own.is("link") => match (own.count("id")?, self.architecture.links.get(own.count("id")?)) {
                    (_, Some(&Some([from, to]))) if from == tile => Ok(Location::Link(from, to)),
                    (number, Some(&Some([from, _]))) => {
                        Err(format!("link {number} leaves PE {from}, but the value is on PE {tile}"))
                    }
                    (number, _) => Err(format!("the architecture has no link {number}")),
                },
                _ => return Err(own.op.malformed("a resource in mapping_locs", "a link or a register")),
            };
            match location {
                Ok(location) => locations.push(location),
                Err(rule) => return Ok((locations, Some(rule))),
            }
            tile = locations[locations.len() - 1].reader();
        }
        let (arrives, needed) = (producer.time + uses.len(), consumer.time + distance * self.interval);
        let is_whole = !uses.is_empty() && (tile, arrives) == (consumer.tile, needed);
        let rule = format!(
            "a route must end at its consumer, but this one gets to PE {tile} for cycle {arrives}, not to PE {} for cycle {needed}",
            consumer.tile
        );
        Ok((locations, (!is_whole).then_some(rule)))
    }

    fn route(&mut self, value: &Value, consumer: usize, function: &Op) -> Result<Source> {
        if let Some(position) = function.blocks[0].arguments.iter().position(|(own, _)| own.number == value.number) {
            return Ok(Source::Fixed(Fixed::Argument(position)));
        }
        let (interval, reader) = (self.interval, &self.instructions[consumer]);
        let (producer, distance, uses) = self.way(value, reader)?;
        let place = uses.first().map_or(&reader.place, |own| own.op.place()).clone();
        let (locations, broken) = self.locations(&uses, [&self.instructions[producer], reader], distance)?;
        let movers = uses.iter().map(|own| std::ptr::from_ref(own.op)).collect_vec();
        self.followed.extend(movers);
        let (start, mut failure) =
            (self.instructions[producer].time, broken.clone().map(|rule| (rule, "nothing".to_string())));
        for (cycle, &location) in (start..).zip(&locations) {
            let previous = (cycle - start).checked_sub(1).map(|hop| locations[hop]);
            match self.occupied.insert((location, cycle % interval), (producer, cycle)) {
                Some(same) if same == (producer, cycle) => {}
                Some((other, time)) => {
                    let rule = format!(
                        "{location} holds one value in a slot, but two routes have it in slot {}",
                        cycle % interval
                    );
                    let iterations = (cycle as i64 - time as i64) / interval as i64;
                    failure = failure.or(Some((rule, self.described(other, iterations))));
                }
                None if previous == Some(location) => {}
                None => self.write(producer, previous, location, cycle, &place),
            }
        }
        if let Some((rule, arrived)) = failure.filter(|_| self.breach.is_none()) {
            let mut breach = Breach { place, ..self.instructions[consumer].breach(interval, rule) };
            let tiles = [self.instructions[producer].tile].into_iter().chain(locations.iter().map(|own| own.reader()));
            let evidence = &mut breach.evidence;
            evidence.route.splice(
                0..0,
                tiles.zip(start..).map(|(tile, cycle)| Slot { tile, slot: cycle % interval }).collect_vec(),
            );
            (evidence.iteration, evidence.cycle) =
                (Some(distance), evidence.cycle.map(|cycle| cycle + distance * interval));
            (evidence.arrived, evidence.expected) = (Some(arrived), Some(self.described(producer, 0)));
            self.breach = Some(breach);
        }
        // No route can write a link from a tile to itself.
        let nowhere = Location::Link(self.instructions[consumer].tile, self.instructions[consumer].tile);
        Ok(Source::At(locations.last().copied().filter(|_| broken.is_none()).unwrap_or(nowhere)))
    }

    fn described(&self, instruction: usize, iteration: i64) -> String {
        let Instruction { name, tile, .. } = &self.instructions[instruction];
        format!("iteration {iteration} of {name} on PE {tile}")
    }

    /// Has the result of `producer` written to `location`, by that itself or by a move.
    fn write(
        &mut self,
        producer: usize,
        previous: Option<Location>,
        location: Location,
        time: usize,
        place: &cgra_tv_ir::error::Place,
    ) {
        let Some(previous) = previous else { return self.instructions[producer].destinations.push(location) };
        let Instruction { operation, name, .. } = &self.instructions[producer];
        self.instructions.push(Instruction {
            operation: Operation::typed("data_mov", "", vec![operation.output], Some(operation.output))
                .expect("a move takes any type"),
            name: format!("a move of {}", name.split(" = ").next().unwrap_or(name)),
            tile: previous.reader(),
            time,
            sources: vec![Source::At(previous)],
            destinations: vec![location],
            place: place.clone(),
        });
    }
}
