//! Guesses a comparison of one input with a number that holds wherever the array fails, as `n <= 0` does if a guard was lost.

use cgra_tv_check::evidence::{Certainty, Explanation};
use cgra_tv_check::mapping::{Input, MEMORY, Replay, Trial, value};
use cgra_tv_infer::mapping::Trials;
use cgra_tv_ir::term::{Terms, smtlib, to_signed};
use itertools::Itertools;

use super::WORD;
use super::memory::Layout;

/// Gives one scalar or word of an input.
type Reader<'a> = Box<dyn Fn(&Input) -> u64 + 'a>;

pub struct Guess {
    name: String,
    width: u32,
    /// The least and the greatest value for which the array fails. At least one is given.
    bounds: [Option<i64>; 2],
}

impl Guess {
    /// Where the array fails, in the language of waivers.
    pub fn formula(&self) -> String {
        match self.bounds {
            [Some(only), Some(_)] => format!("{} == {only}", self.name),
            [Some(least), None] => format!("{} >= {least}", self.name),
            [None, greatest] => format!("{} <= {}", self.name, greatest.unwrap_or(0)),
        }
    }

    /// Its opposite.
    pub fn precondition(&self) -> String {
        match self.bounds {
            [Some(only), Some(_)] => format!("{} != {only}", self.name),
            [Some(least), None] => format!("{} <= {}", self.name, i128::from(least) - 1),
            [None, greatest] => format!("{} >= {}", self.name, i128::from(greatest.unwrap_or(0)) + 1),
        }
    }

    /// Once the mapping is proved under the precondition.
    pub fn explanation(&self, is_sufficient: bool) -> Explanation {
        let t = &Terms::default();
        let (word, [least, greatest]) =
            (t.variable(self.width), self.bounds.map(|own| own.map(|own| t.number(self.width, own as u64))));
        let holds = t.all(
            least
                .map(|own| t.at_most(true, own, word))
                .into_iter()
                .chain(greatest.map(|own| t.at_most(true, word, own))),
        );
        Explanation {
            label: if is_sufficient { Certainty::Exact } else { Certainty::Likely },
            formula: self.formula(),
            smtlib: smtlib::named_script(t, holds, [(&*self.name, word)].into_iter()),
            necessary: true,
            failure: None,
            exact_for: None,
            start: None,
        }
    }
}

/// Those that part the failures of `trials` from the successes, over the scalars and what the source loads before its loops.
pub fn guesses(replay: &mut Replay, plainest: &Input, trials: &Trials, steps: usize) -> Vec<Guess> {
    let (host, first) = (&replay.pair.host, replay.run(plainest, steps).source.visits.swap_remove(0));
    let mut inputs: Vec<(String, u32, Reader)> = Vec::new();
    for own in host.parameters.iter().filter(|own| own.array.is_none() && own.element.format().is_none()) {
        inputs.push((
            own.name.clone(),
            own.element.width(),
            Box::new(|input| value(host.t, &input.variables, own.word)),
        ));
    }
    for address in
        first.touches.iter().filter(|own| own.buffer == MEMORY && !own.is_store).map(|own| own.address).unique()
    {
        let layout = Layout::new(host, plainest);
        if let ((name, WORD), Some((position, index))) = (layout.word(address), layout.element(address)) {
            let place = host.address(host.parameters[position].word, host.t.number(64, index as u64));
            inputs.push((
                name,
                WORD.width(),
                Box::new(move |input| input.word(value(host.t, &input.variables, place))),
            ));
        }
    }
    let mut guesses = Vec::new();
    for (name, width, word) in inputs.into_iter().filter(|_| trials.succeeds_in_loop) {
        let number = |input: &Input| to_signed(word(input), width);
        let failing = trials.failures.iter().map(|(input, _)| number(input)).chain([number(plainest)]);
        let (least, greatest) = failing.minmax().into_option().unwrap_or_default();
        let options = [[Some(least), Some(greatest)], [None, Some(greatest)], [Some(least), None]];
        for bounds in options.into_iter().skip(usize::from(least != greatest)) {
            let range = bounds[0].unwrap_or(i64::MIN)..=bounds[1].unwrap_or(i64::MAX);
            if !trials.successes.iter().any(|input| range.contains(&number(input))) {
                guesses.push(Guess { name: name.clone(), width, bounds });
            }
        }
    }
    guesses
}
