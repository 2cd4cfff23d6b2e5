//! The walk through a unit's cases and cycles.

use cgra_tv_check::bridge::Miter;
use cgra_tv_check::bridge::serial::{Reasons, Refusal, Session};
use cgra_tv_ir::term::{Bits, Copier, Op, Term, Terms, wiring};
use cgra_tv_solve::{Simulation, any_violation};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::samples::{Row, Sampler, Samples};
use super::{Algorithm, is_wiring, low_bits, unextended};

/// No counter or state is wider.
const MAX_CONTROL_WIDTH: u32 = 8;
/// For each bit of an operand: a case for each latency and each pair of signs, and as many again.
const MAX_SPLITS_PER_BIT: u32 = 10;
/// How many forms are tried for one register, and how many may be refused in one case.
const MAX_CANDIDATES: usize = 3;
const MAX_REFUSALS: u32 = 16;
/// A first word with more terms than this is taken to depend on the case.
const MAX_SHARED_TERMS: usize = 200;
const FIRST_SAMPLES: usize = 512;
const SAMPLES_PER_MODEL: usize = 32;

/// Why the walk ends without a proof: an input on which the unit is wrong, or none.
struct Stop(Option<Row>);

/// How far a case has come.
#[derive(Clone, Default)]
struct Progress {
    cycle: usize,
    /// The algorithm, once a register was seen to follow one.
    algorithm: Option<usize>,
    done: u32,
    /// The first steps, which the unit did not take.
    skipped: u32,
    /// Whether there is nothing to follow, as in a division by 0.
    is_trivial: bool,
    /// What a step may need to know, apart from the registers. All else is kept from it, so that cases can share it.
    invariants: Vec<Term>,
    /// The same, for the next step alone.
    guard: Option<Term>,
    /// Counters that run on after the result is settled.
    unread: Vec<Term>,
    refusals: u32,
}

/// Some bits of a register, which held a form plus `bias` in every sample.
struct Match<F> {
    form: F,
    low: u32,
    width: u32,
    bias: u128,
}

pub struct Follower<'a, 's, A> {
    t: &'a Terms,
    session: &'a mut Session<'s>,
    algorithms: &'a [A],
    operands: [Term; 2],
    registers: Vec<Vec<Term>>,
    atoms: FxHashSet<Term>,
    /// The atoms, and the algorithms' inputs.
    leaves: FxHashSet<Term>,
    /// The words that registers were rewritten as.
    rewritten: FxHashSet<Term>,
    /// What [`Self::steers`] gave.
    steering: FxHashMap<(usize, Term), bool>,
    violation: Term,
    sampler: Sampler<'a>,
    /// Inputs near those that refused a move in this cycle.
    lessons: Vec<Row>,
    splits: u32,
}

impl<'a, 's, A: Algorithm> Follower<'a, 's, A> {
    pub fn new(miter: &'a Miter, session: &'a mut Session<'s>, algorithms: &'a [A], operands: [Term; 2]) -> Self {
        let (t, registers) = (&miter.terms, super::registers(miter));
        let violation = any_violation(t, &miter.claims());
        let atoms: FxHashSet<Term> = algorithms.iter().flat_map(A::atoms).collect();
        let leaves = atoms.iter().copied().chain(algorithms.iter().flat_map(A::inputs)).collect();
        let (sampler, rewritten) = (Sampler::new(t, [violation, miter.domain], operands), FxHashSet::default());
        Self {
            t,
            session,
            algorithms,
            operands,
            registers,
            atoms,
            leaves,
            rewritten,
            steering: FxHashMap::default(),
            violation,
            sampler,
            lessons: Vec::new(),
            splits: 0,
        }
    }

    /// Gives the suspects, if it finds the unit wrong.
    pub fn multiply(mut self) -> Option<Term> {
        let outcome = self.simulate().and_then(|()| self.prove_case(Progress::default(), &[]));
        self.suspects(outcome)
    }

    /// As [`Self::multiply`].
    pub fn divide(mut self) -> Option<Term> {
        let (t, divisor) = (self.t, self.operands[1]);
        let outcome = self.simulate().and_then(|()| {
            let start = Progress { algorithm: Some(0), ..Progress::default() };
            self.session.split(t.equals(divisor, 0));
            _ = self.session.rewrite(&[divisor], &[[divisor, t.number_like(divisor, 0)]], &Reasons::default());
            self.prove_case(Progress { is_trivial: true, ..start.clone() }, &[])?;
            let invariants = vec![t.not(t.equals(self.algorithms[0].inputs()[1], 0))];
            _ = self.session.establish(&invariants, &self.with_all_known(Reasons::default()));
            self.prove_case(Progress { invariants, ..start }, &[])
        });
        self.suspects(outcome)
    }

    fn suspects(&self, outcome: Result<(), Stop>) -> Option<Term> {
        let (t, row) = (self.t, outcome.err()?.0?);
        Some(t.all(self.sampler.variables.iter().zip(row).map(|(&variable, value)| t.equals(variable, value))))
    }

    /// Most slips show at once.
    fn simulate(&mut self) -> Result<(), Stop> {
        let mut simulation = Simulation::new(self.t, &[self.violation], FIRST_SAMPLES);
        let Some(lane) = simulation.words(self.violation).iter().position(|&bit| bit == 1) else { return Ok(()) };
        Err(Stop(Some(self.sampler.variables.iter().map(|&variable| simulation.words(variable)[lane]).collect())))
    }

    fn replay(&self, rows: Vec<Row>) -> Result<(), Stop> {
        self.sampler.satisfying(self.violation, rows).pop().map_or(Ok(()), |row| Err(Stop(Some(row))))
    }

    /// Whether a move was made. What refused it may show the unit wrong.
    fn is_made(&mut self, answer: Result<(), Refusal>) -> Result<bool, Stop> {
        match answer {
            Ok(()) => Ok(true),
            Err(Refusal(None)) => Err(Stop(None)),
            Err(Refusal(Some(model))) => {
                let rows = self.sampler.around(&model, SAMPLES_PER_MODEL);
                self.lessons.extend_from_slice(&rows);
                self.replay(rows).map(|()| false)
            }
        }
    }

    fn with_all_known<'t>(&self, reasons: Reasons<'t>) -> Reasons<'t> {
        Reasons { given: self.session.known().to_vec(), opaque: self.atoms.clone(), ..reasons }
    }

    /// Samples of the present case. `None` if it never occurs, and is dismissed.
    fn enter(&mut self, seeds: &[Row]) -> Result<Option<Samples<'a>>, Stop> {
        let holds = self.t.all(self.session.known().iter().copied());
        let mut rows = self.sampler.within(holds, seeds);
        if rows.is_empty() {
            let Err(Refusal(model)) = self.session.dismiss(&self.with_all_known(Reasons::default())) else {
                return Ok(None);
            };
            let seeds = self.sampler.around(&model.ok_or(Stop(None))?, 1);
            rows = self.sampler.within(holds, &seeds);
        }
        if rows.is_empty() { Err(Stop(None)) } else { Ok(Some(self.sampler.samples(rows))) }
    }

    fn prove_case(&mut self, mut progress: Progress, seeds: &[Row]) -> Result<(), Stop> {
        let Some(mut samples) = self.enter(seeds)? else { return Ok(()) };
        while progress.cycle < self.registers.len() {
            let mut last = None;
            while let Some(control) = self.control(&mut progress, last) {
                // What is the same for all values of a counter is proved once.
                if self.t.width(control) > 1 && last.is_none() && !progress.is_trivial && progress.done == 0 {
                    self.follow_cycle(&mut progress, &mut samples)?;
                }
                last = (self.t.width(control) > 1).then_some(control);
                self.prove_one_value(control, &progress, &mut samples)?;
                let Some(rest) = self.enter(&samples.rows)? else { return Ok(()) };
                samples = rest;
            }
            if !progress.is_trivial {
                self.follow_cycle(&mut progress, &mut samples)?;
            }
            if progress.refusals > MAX_REFUSALS || self.session.is_out_of_time() {
                return self.replay(samples.rows).and(Err(Stop(None)));
            }
            progress.cycle += 1;
        }
        let reasons = match progress.algorithm {
            Some(number) => self.with_all_known(self.algorithms[number].ending(progress.skipped, progress.done)),
            None if self.splits == 0 => return Err(Stop(None)),
            None => Reasons { given: self.session.known().to_vec(), needs_algebra: true, ..Reasons::default() },
        };
        let answer = self.session.close(&reasons);
        log::debug!("serial: a case ends after steps {} to {}: {}", progress.skipped, progress.done, answer.is_ok());
        if answer.is_err() {
            self.replay(samples.rows)?;
        }
        if self.is_made(answer)? { Ok(()) } else { Err(Stop(None)) }
    }

    /// A counter, state or flag of this cycle that still depends on the operands, or the bit that selects it.
    fn control(&mut self, progress: &mut Progress, last: Option<Term>) -> Option<Term> {
        let (t, cycle, operands) = (self.t, progress.cycle, self.t.variables(self.operands));
        let limit = MAX_CONTROL_WIDTH.min(t.width(self.operands[0]).min(t.width(self.operands[1])) - 1);
        let narrow = self.registers[cycle].iter().filter(|&&register| t.width(register) <= limit);
        let narrow = narrow.copied().sorted_by_key(|&register| t.width(register));
        let mut words = narrow.map(|register| (register, self.session.current(register))).collect_vec();
        // A copy of some of the operands' bits is a digit, but a sign may choose between forms.
        let is_sign =
            |word: Term| self.operands.iter().any(|&operand| word == wiring::part(t, operand, t.width(operand) - 1, 1));
        words.retain(|&(_, word)| !t.is_constant(word));
        words.retain(|&(_, word)| {
            let cone = t.cone([word]);
            (is_sign(word) || !is_wiring(t, word, |term| self.leaves.contains(&term)))
                && cone.iter().any(|term| operands.contains(term))
                && !cone.iter().any(|term| self.atoms.contains(term) || progress.unread.contains(term))
        });
        for (register, word) in words {
            if t.width(word) == 1 && cycle + 1 < self.registers.len() && !self.steers(cycle, register) {
                continue;
            } else if t.op(word) == Op::Ite {
                return Some(t.node(word).operands()[0]);
            }
            // Only a word has enough values for the test to pay.
            if t.width(word) == 1 || last == Some(word) || self.is_read(cycle, register) {
                return Some(word);
            }
            progress.unread.push(word);
        }
        None
    }

    /// Whether a word of the next cycle depends on `flag`. A sign that waits for the last cycle is split only there.
    fn steers(&mut self, cycle: usize, flag: Term) -> bool {
        let (t, now, next) = (self.t, &self.registers[cycle], self.registers.get(cycle + 1));
        *self.steering.entry((cycle, flag)).or_insert_with(|| {
            let words = next.into_iter().flatten().copied().filter(|&word| t.width(word) > 1);
            let logic = t.cone_until(words, |term| now.contains(&term));
            logic.into_iter().any(|term| t.node(term).operands().contains(&flag))
        })
    }

    /// Whether `register` may still reach a result in the present case.
    fn is_read(&mut self, cycle: usize, register: Term) -> bool {
        let (t, mut copier) = (self.t, Copier::new(self.t, self.t));
        let marker = t.variable(t.width(register));
        for &other in &self.registers[cycle] {
            let word = self.session.current(other);
            copier.bind(other, if t.is_constant(word) { word } else { t.variable(t.width(word)) });
        }
        copier.bind(register, marker);
        t.variables([copier.copy(self.violation)]).contains(&marker)
    }

    /// Splits off and proves the case in which `control` has one of its values.
    fn prove_one_value(&mut self, control: Term, progress: &Progress, samples: &mut Samples<'a>) -> Result<(), Stop> {
        let (t, mut registers) = (self.t, self.registers[progress.cycle].clone());
        // A sign is also part of the magnitudes, which must keep their form once a register is made of them.
        if progress.done > 0 && is_wiring(t, control, |_| false) {
            registers.retain(|&register| t.width(register) == 1);
        }
        self.splits += 1;
        if self.splits > MAX_SPLITS_PER_BIT * t.width(self.operands[0]) {
            return Err(Stop(None));
        }
        let is_bit = t.width(control) == 1;
        let value = if is_bit { t.truth(true) } else { t.number_like(control, samples.words(control)[0]) };
        log::debug!("serial: cycle {} splits on {control:?} = {:?}", progress.cycle, t.as_number(value));
        self.session.split(if is_bit { control } else { t.eq(control, value) });
        self.session.rewrite(&registers, &[[control, value]], &Reasons::default()).map_err(|_| Stop(None))?;
        self.prove_case(progress.clone(), &samples.rows)?;
        let otherwise = is_bit.then(|| [control, t.truth(false)]);
        self.session.rewrite(&registers, otherwise.as_slice(), &Reasons::default()).map_err(|_| Stop(None))
    }

    /// The registers of a cycle that are more than flags.
    fn data(&self, cycle: usize) -> Vec<Term> {
        self.registers[cycle].iter().copied().filter(|&register| self.t.width(register) > 2).collect()
    }

    fn follow_cycle(&mut self, progress: &mut Progress, samples: &mut Samples<'a>) -> Result<(), Stop> {
        let (t, algorithms, wide) = (self.t, self.algorithms, self.data(progress.cycle));
        if progress.algorithm.is_none() {
            let words = wide.iter().map(|&register| unextended(t, self.session.current(register))).collect_vec();
            let mut score = |own| words.iter().filter(|&&word| !self.matches(own, word, 0, samples).is_empty()).count();
            let scores = algorithms.iter().map(&mut score).collect_vec();
            progress.algorithm =
                scores.iter().max().and_then(|&best| scores.iter().position(|&own| own == best && own > 0));
        }
        let Some(algorithm) = progress.algorithm.map(|number| &algorithms[number]) else { return Ok(()) };
        // A case of one divisor, such as -1, often rests on its value.
        let second = algorithm.inputs()[1];
        if progress.guard.is_none()
            && let Ok(&value) = samples.words(second).iter().all_equal_value()
        {
            self.establish_guards(vec![t.equals(second, value)], progress);
        }
        let mut before = progress.clone();
        for may_retry in [true, false] {
            self.lessons.clear();
            self.follow_decisions(algorithm, &mut before, samples)?;
            (progress.skipped, progress.done) = (progress.skipped.max(before.skipped), progress.done.max(before.done));
            if self.follow_words(algorithm, &before, progress, samples, may_retry)? {
                break;
            }
            let seeds = [&self.lessons[..], &samples.rows].concat();
            *samples = self.enter(&seeds)?.ok_or(Stop(None))?;
        }
        if progress.done == 0 && algorithms.len() > 1 {
            progress.algorithm = None;
        }
        Ok(())
    }

    /// Once both sides choose by the same bit, what is left of a step is only its sum.
    fn follow_decisions(&mut self, algorithm: &A, before: &mut Progress, samples: &mut Samples) -> Result<(), Stop> {
        let mut step = before.done;
        if algorithm.digit(step).is_none() {
            return Ok(());
        }
        for register in self.data(before.cycle) {
            let word = unextended(self.t, self.session.current(register));
            let found = self.matches(algorithm, word, before.done, samples);
            step = step.max(found.first().map_or(0, |found| algorithm.step_of(found.form)));
        }
        if before.done == 0 && step > 1 {
            self.skip_idle_steps(algorithm, step - 1, before, samples)?;
        }
        self.follow_digits(algorithm, step, before, samples)
    }

    /// Rewrites each register as the form that it holds. If `may_retry`, it gives `false` as soon as one is refused: the
    /// samples may have lacked the rare operands for which a step does anything.
    fn follow_words(
        &mut self,
        algorithm: &A,
        before: &Progress,
        progress: &mut Progress,
        samples: &mut Samples,
        may_retry: bool,
    ) -> Result<bool, Stop> {
        let t = self.t;
        for register in self.data(before.cycle) {
            let word = unextended(t, self.session.current(register));
            for found in self.matches(algorithm, word, before.done, samples) {
                let (step, new) = (algorithm.step_of(found.form), self.rewritten_as(algorithm, word, &found));
                let from = self.rewrite(algorithm, [word, new], step, before)?;
                log::debug!("serial: cycle {}: {register:?} is {:?} from step {from:?}", before.cycle, found.form);
                let Some(from) = from else {
                    if may_retry {
                        return Ok(false);
                    }
                    progress.refusals += 1;
                    continue;
                };
                self.rewritten.insert(unextended(t, new));
                progress.skipped = progress.skipped.max(if from > before.done { from } else { 0 });
                progress.done = progress.done.max(step);
                self.establish_guards(algorithm.guards(found.form), progress);
                break;
            }
        }
        Ok(true)
    }

    /// If the first `count` steps change nothing, rewrites the unit's input as what they leave. Its first step is then
    /// the same question as in the cases that come to it the long way.
    fn skip_idle_steps(
        &mut self,
        algorithm: &A,
        count: u32,
        progress: &mut Progress,
        samples: &mut Samples,
    ) -> Result<(), Stop> {
        let is_likely = |&[input, word]: &[Term; 2]| !samples.words(self.t.ne(input, word)).contains(&1);
        let Some(pair) = algorithm.idle(count).filter(is_likely) else { return Ok(()) };
        let reasons = self.with_all_known(algorithm.steps(count, count, true));
        let answer = self.session.rewrite(&self.registers[progress.cycle], &[pair], &reasons);
        if self.is_made(answer)? {
            log::debug!("serial: cycle {} skips {count} steps", progress.cycle);
            (progress.skipped, progress.done) = (count, count);
        }
        Ok(())
    }

    fn establish_guards(&mut self, guards: Vec<Term>, progress: &mut Progress) {
        let Some(&first) = guards.first() else { return };
        let reasons = self.with_all_known(Reasons::default());
        if reasons.given.contains(&first) || self.session.establish(&guards, &reasons).is_ok() {
            progress.guard = Some(first);
        }
    }

    /// Rewrites the unit's own comparisons up to `step`, where they went into a register, as bits of the result.
    fn follow_digits(
        &mut self,
        algorithm: &A,
        step: u32,
        before: &Progress,
        samples: &mut Samples,
    ) -> Result<(), Stop> {
        let t = self.t;
        for done in before.done.max(step.saturating_sub(A::MAX_STRIDE))..=step {
            let Some(digit) = algorithm.digit(done) else { break };
            let digits = samples.words(digit).to_vec();
            // Many bits are constant in a narrow case, so that is evidence only of a step that is known to be taken.
            if done + 1 != step && digits.iter().all_equal() {
                continue;
            }
            let words = self.data(before.cycle).into_iter().map(|word| self.session.current(word)).collect_vec();
            let mut bits = t.cone_until(words, |term| self.leaves.contains(&term));
            bits.retain(|&bit| t.width(bit) == 1 && !is_wiring(t, bit, |term| self.leaves.contains(&term)));
            bits.retain(|&bit| t.op(bit) != Op::Not);
            let mut pair =
                |bit: Term| match samples.words(bit).iter().zip(&digits).map(|(a, b)| a ^ b).all_equal_value() {
                    Ok(flipped) => Some([bit, if flipped == 1 { t.not(digit) } else { digit }]),
                    Err(_) => None,
                };
            let pairs = bits.into_iter().rev().filter_map(&mut pair).take(MAX_CANDIDATES).collect_vec();
            for pair in pairs {
                let from = self.rewrite(algorithm, pair, done + 1, before)?;
                log::debug!("serial: cycle {}: {:?} is digit {done} from step {from:?}", before.cycle, pair[0]);
                if from.is_some() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Gives the step from which the pair was proved equal at `step`. The least is assumed first.
    fn rewrite(&mut self, algorithm: &A, pair: [Term; 2], step: u32, before: &Progress) -> Result<Option<u32>, Stop> {
        let (registers, done) = (self.registers[before.cycle].clone(), before.done);
        let starts = if step > done + A::MAX_STRIDE { vec![step - 1, step - 2] } else { vec![done] };
        if pair[0] == pair[1] {
            return Ok(Some(done));
        } else if starts == [done] && (done > 0 || self.t.cone([pair[0]]).len() <= MAX_SHARED_TERMS) {
            let given = before.invariants.iter().copied().chain(before.guard).collect();
            let local = Reasons { given, opaque: self.leaves.clone(), ..algorithm.steps(done, step, false) };
            match self.session.rewrite(&registers, &[pair], &local) {
                Ok(()) => return Ok(Some(done)),
                Err(Refusal(None)) => return Err(Stop(None)),
                Err(_) => {}
            }
        }
        for from in starts {
            let reasons = self.with_all_known(algorithm.steps(from, step, true));
            let answer = self.session.rewrite(&registers, &[pair], &reasons);
            if self.is_made(answer)? {
                return Ok(Some(from));
            }
        }
        Ok(None)
    }

    fn matches(&self, algorithm: &A, word: Term, done: u32, samples: &mut Samples) -> Vec<Match<A::Form>> {
        let t = self.t;
        if t.is_constant(word) || t.width(word) == 1 || self.rewritten.contains(&word) {
            return Vec::new();
        }
        let mut forms = algorithm.forms(done);
        if is_wiring(t, word, |term| self.leaves.contains(&term) || self.rewritten.contains(&term)) {
            forms.retain(|&form| algorithm.is_moving_operand(form));
        }
        let [first, second] = algorithm.inputs().map(|input| samples.words(input).to_vec());
        let mut found = Vec::new();
        for (low, width) in algorithm.fields(t.width(word)).into_iter().filter(|&(_, width)| width <= u128::BITS) {
            let values = samples.field(word, low, width);
            let matching = forms.iter().filter_map(|&form| {
                let difference = |(value, &a, &b): (&u128, _, _)| value.wrapping_sub(algorithm.value(form, [a, b]));
                let differences = itertools::izip!(&values, &first, &second).map(difference);
                let bias = differences.map(|difference| low_bits(difference, width)).all_equal_value().ok()?;
                (A::HAS_BIAS || bias == 0).then_some(Match { form, low, width, bias })
            });
            found.extend(matching.take(MAX_CANDIDATES - found.len()));
        }
        found
    }

    /// `word`, with the form in place of the bits that hold it.
    fn rewritten_as(&self, algorithm: &A, word: Term, &Match { form, low, width, bias }: &Match<A::Form>) -> Term {
        let (t, end) = (self.t, low + width);
        let mut middle = algorithm.term(form, width);
        if bias != 0 {
            middle = t.add(middle, t.constant(&Bits::from_big(width, bias.into())));
        }
        let below = (low > 0).then(|| self.part(word, 0, low));
        let above = (end < t.width(word)).then(|| self.part(word, end, t.width(word) - end));
        below.into_iter().chain([middle]).chain(above).reduce(|low, high| t.concat(high, low)).unwrap_or(middle)
    }

    /// Some bits of `word`, without the logic of the others as far as that is plain.
    fn part(&self, word: Term, low: u32, width: u32) -> Term {
        match (self.t.op(word), self.t.node(word).operands()) {
            (Op::Ite, &[select, then, otherwise]) if !self.leaves.contains(&word) => {
                let arm = |arm| wiring::part(self.t, arm, low, width);
                self.t.ite(select, arm(then), arm(otherwise))
            }
            _ => wiring::part(self.t, word, low, width),
        }
    }
}
