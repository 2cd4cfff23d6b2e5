//! All that is claimed of one instruction, and the guards that keep the claims from being empty.

use std::time::{Duration, Instant};

use cgra_tv_check::Verdict;
use cgra_tv_check::problem::{Origin, Signal};
use cgra_tv_check::waiver::{Kind, Word};
use cgra_tv_ir::assume::Assumption;
use cgra_tv_ir::circuit::Label;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::system::Undefined;
use cgra_tv_ir::term::{Term, Terms};
use cgra_tv_solve::{Claim, Engine, Outcome, Prover};
use itertools::Itertools;

use crate::bridge::binding::{Bound, Piece, bind};
use crate::bridge::file::Instruction;
use crate::bridge::library::Library;
use crate::bridge::operands::{Operands, Unknowns};
use crate::bridge::{Checker, asking, words};

pub struct Question {
    pub terms: Terms,
    /// The `when` of each holds all the assumptions.
    pub pieces: Vec<Piece>,
    /// The bit that is 1 for the values that are asked about.
    pub assumed: Term,
    /// The bit that is 1 where the oracle's traces say what happens.
    pub is_covered: Term,
    pub signals: Vec<Signal>,
    pub latency: u32,
    pub is_program: bool,
    pub place: Place,
    pub notes: Vec<String>,
    pub waivers: Vec<String>,
    /// What it took to build.
    pub seconds: f64,
    /// What is left of the time limit, after reading and building.
    pub time_left: Duration,
    /// The variables for an `x`. Under `--assume synthesis` they are like any others, and are not listed.
    pub undefined: Undefined,
    /// What stands in place of a proof, since only one of two bridges maps some result in full.
    pub unchecked: Option<Verdict>,
}

/// Where both bridges map a result, the rival's value stands for the oracle's.
fn common_pieces(t: &Terms, own: &[Piece], rival: &[Piece]) -> Vec<Piece> {
    let rivals = rival.iter().into_group_map_by(|piece| &piece.result);
    let overlap = |own: &Piece, rival: &Piece| {
        let (low, end) = (own.low.max(rival.low), (own.low + t.width(own.given)).min(rival.low + t.width(rival.given)));
        let part = |piece: &Piece| words::part(t, piece.given, low - piece.low, end - low);
        (low < end).then(|| Piece {
            low,
            wanted: part(rival),
            given: part(own),
            when: t.and(own.when, rival.when),
            poison: t.or(own.poison, rival.poison),
            ..own.clone()
        })
    };
    own.iter()
        .flat_map(|own| rivals.get(&own.result).into_iter().flatten().filter_map(|rival| overlap(own, rival)))
        .collect()
}

fn without_position(name: &str) -> &str {
    let name = name.split('@').next().unwrap_or(name);
    name.rsplit_once('[').filter(|_| name.ends_with(']')).map_or(name, |(whole, _)| whole)
}

fn signals(t: &Terms, values: &[(Label, Term)], prefix: &str, origin: impl Fn(Term) -> Origin) -> Vec<Signal> {
    let signal = |(label, term): &(Label, Term)| Signal {
        name: format!("{prefix}{}", label.text),
        word: Word { term: *term, kind: Kind::Signed },
        origin: origin(*term),
        // One bug is the same in each cycle, lane and instruction.
        label: Label { text: without_position(&label.text).into(), ..label.clone() },
    };
    values.iter().filter(|(_, term)| !t.is_variable(*term)).map(signal).collect()
}

impl Question {
    pub fn new(
        library: &Library,
        instruction: &Instruction,
        rival: Option<&Instruction>,
        checker: &Checker,
    ) -> Result<Self> {
        let (started, terms, unknowns) = (Instant::now(), Terms::default(), Unknowns::default());
        let reading = [instruction].into_iter().chain(rival).map(|own| library.reading_time(&own.implementation)).max();
        let limit = checker.prover.timeout().saturating_sub(reading.unwrap_or_default());
        let guard = Guard { t: &terms, prover: Prover::new(Engine::Auto, limit).started() };
        let (t, deadline) = (&terms, guard.prover.deadline());
        let bound = |instruction| bind(library, &Operands::new(t, instruction, &unknowns, deadline));
        let (own, rival) = (bound(instruction)?, rival.map(bound).transpose()?);
        let sides = || [&own].into_iter().chain(&rival);
        let mut notes = sides().flat_map(|side| side.notes.clone()).unique().collect_vec();
        let mut pieces =
            rival.as_ref().map_or(own.pieces.clone(), |rival| common_pieces(t, &own.pieces, &rival.pieces));
        if pieces.is_empty() {
            return Err(Error::bad_input(&instruction.place, "the two bridges map no result in common"));
        }
        let bits = |pieces: &[Piece], name: &str| {
            pieces.iter().filter(|own| own.result == name).map(|own| t.width(own.given)).sum::<u32>()
        };
        let mapped = sides()
            .flat_map(|side| side.pieces.iter().map(move |piece| (side, &piece.result)).dedup_by(|a, b| a.1 == b.1));
        let alone =
            mapped.filter(|(side, name)| bits(&pieces, name) < bits(&side.pieces, name)).map(|own| own.1).unique();
        let mut unchecked = None;
        for result in alone {
            let cause = format!("{result} is not compared in full, since one bridge maps less of it");
            match checker.skips.unless_named(result, &cause) {
                Some(unknown) => _ = unchecked.get_or_insert(Verdict::unknown(unknown).at(instruction.place.clone())),
                None => notes.push(format!("skipped: {cause}")),
            }
        }
        let mut undefined = Undefined::default();
        if !checker.assumptions.grants(Assumption::Synthesis) {
            sides().for_each(|side| undefined.merge(&side.undefined));
        }

        let mut signals = unknowns.signals.take();
        let mut assumed = t.all(sides().flat_map(|side| side.oracle.domain.clone()).chain(unknowns.conditions.take()));
        guard.require(assumed, &instruction.place, "no operands are as `fix` says")?;
        for (holds, expression) in sides().flat_map(|side| &side.assumptions) {
            assumed = t.and(assumed, *holds);
            guard.require(
                assumed,
                &expression.place,
                &format!("`{}` never holds with the ties and the assumptions before it", expression.text),
            )?;
        }
        for (_, own) in &pieces.iter().chunk_by(|piece| (&piece.result, &piece.expression.place)) {
            let own = own.collect_vec();
            let name = if let [only] = own[..] { &only.name } else { &own[0].result };
            let ever = t.any(own.iter().map(|piece| piece.when).unique());
            guard.require(t.and(assumed, ever), &own[0].expression.place, &format!("{name} is never compared"))?;
        }
        if sides()
            .flat_map(|side| side.oracle.results.values())
            .flat_map(|own| &own.lanes)
            .any(|lane| t.as_number(lane.is_specified) != Some(1))
        {
            notes.push("any result will do where the oracle's is undefined".into());
        }

        signals.extend(inner_signals(t, &own, rival.as_ref()));
        // A faulty implementation must not choose what is waived.
        let may_name =
            |signal: &&Signal| signal.origin == Origin::Input || signal.origin == Origin::Earlier && rival.is_none();
        let look_up = |name: &str| Some(signals.iter().filter(may_name).find(|signal| signal.name == name)?.word);
        let waived = checker.explaining.waivers.of(&instruction.name, t, &look_up);
        let matters = t.and(assumed, t.any(pieces.iter().map(|piece| piece.when).unique()));
        waived.require_rest(&instruction.name, t, matters, &guard.prover)?;
        let assumed = t.and(assumed, t.not(waived.when));
        pieces.iter_mut().for_each(|piece| piece.when = t.and(piece.when, assumed));
        let is_covered = t.all(own.oracle.coverage.iter().copied().filter(|_| rival.is_none()).unique());
        let (place, waivers, seconds) = (instruction.place.clone(), waived.formulas, started.elapsed().as_secs_f64());
        let time_left = guard.prover.timeout();
        Ok(Self {
            terms,
            pieces,
            assumed,
            is_covered,
            signals,
            latency: own.latency,
            is_program: own.oracle.is_program,
            place,
            notes,
            waivers,
            seconds,
            time_left,
            undefined,
            unchecked,
        })
    }
}

fn inner_signals(t: &Terms, own: &Bound, rival: Option<&Bound>) -> Vec<Signal> {
    let mut all = match rival {
        Some(rival) => signals(t, &rival.values, "against.", |_| Origin::Earlier),
        None => signals(t, &own.oracle.values, "", |_| Origin::Earlier),
    };
    let origin = |term| if own.oracle.is_program && t.width(term) == 1 { Origin::Inside } else { Origin::Later };
    all.extend(signals(t, &own.values, crate::bridge::binding::IMPLEMENTATION, origin));
    all
}

struct Guard<'a> {
    t: &'a Terms,
    /// Its examples are replayed, so it needs no second opinion.
    prover: Prover,
}

impl Guard<'_> {
    /// Fails unless values are found for which `bit` is 1.
    fn require(&self, bit: Term, place: &Place, otherwise: &str) -> Result<()> {
        match asking::prove(&self.prover, self.t, &[Claim::always(self.t, self.t.truth(false), bit)]) {
            Outcome::Refuted { .. } => Ok(()),
            Outcome::Proved => Err(Error::bad_input(place, format!("{otherwise}, so nothing would be checked"))),
            Outcome::Unknown(reason) => Err(Error::unmodelled(place, format!("it may be that {otherwise}: {reason}"))),
        }
    }
}
