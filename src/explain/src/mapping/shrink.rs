//! Makes a failing input plain: small scalars, and few words that are not 0.

use std::mem::discriminant;
use std::rc::Rc;

use cgra_tv_check::mapping::{Failure, Input, MEMORY, Trial};
use cgra_tv_ir::term::{mask, to_signed};
use itertools::Itertools;

/// How many failures are shrunk, and how many steps each may take in all.
const SHRUNK: usize = 4;
const BUDGET: usize = 60_000;

struct Shrinker<'r, 'a> {
    replay: &'r mut dyn Trial<'a>,
    input: Input,
    failure: Failure,
    steps: usize,
    spent: usize,
}

/// A wrong value says most. Among those, the input with the fewest words comes first, and then the one that fails soonest.
pub fn plainest<'a>(replay: &mut impl Trial<'a>, failures: &[(Input, Failure)], steps: usize) -> Option<Input> {
    let rank = |failure: &Failure| [matches!(failure, Failure::Overrun), matches!(failure, Failure::Fault(_))];
    let best = failures.iter().min_set_by_key(|(_, failure)| rank(failure));
    let shrunk = best
        .into_iter()
        .take(SHRUNK)
        .map(|(input, failure)| Shrinker { replay, input: input.clone(), failure: *failure, steps, spent: 0 }.shrunk());
    let input = shrunk.min_by_key(|own| (own.words.len(), own.words.keys().next_back().copied()))?;
    replay.confirms(&input, steps).then_some(input)
}

impl Shrinker<'_, '_> {
    /// Takes the change if the failure stays.
    fn tries(&mut self, change: impl FnOnce(&mut Input)) -> bool {
        if self.spent > BUDGET {
            return false;
        }
        let mut changed = self.input.clone();
        change(&mut changed);
        let runs = self.replay.run(&changed, self.steps);
        self.spent += runs.source.steps + runs.array.map_or(0, |log| log.steps);
        let stays = runs.failure.is_some_and(|own| discriminant(&own) == discriminant(&self.failure));
        if stays {
            self.input = changed;
        }
        stays
    }

    /// `set` puts a value in its place.
    fn shrink_number(&mut self, mut value: u64, width: u32, set: impl Fn(&mut Input, u64)) {
        let size = |value: u64| to_signed(value, width).unsigned_abs();
        let simple =
            [0, 1, mask(width), 2 & mask(width)].into_iter().filter(|&own| size(own) < size(value)).collect_vec();
        if simple.into_iter().any(|own| self.tries(|input| set(input, own))) {
            return;
        }
        for shift in [16, 8, 4, 2, 1, 1] {
            let smaller = (to_signed(value, width) / (1 << shift)) as u64 & mask(width);
            if size(smaller) > 1 && self.tries(|input| set(input, smaller)) {
                value = smaller;
            }
        }
    }

    fn shrunk(mut self) -> Input {
        let host = self.replay.host();
        let scalars = host.t.variables(host.parameters.iter().filter(|own| own.array.is_none()).map(|own| own.word));
        for &variable in &scalars {
            let set = |input: &mut Input, value| input.variables.extend([(variable, value)]);
            self.shrink_number(self.input.variables[&variable], host.t.width(variable), set);
        }
        let runs = self.replay.run(&self.input, self.steps);
        let touched = runs
            .array
            .iter()
            .chain([&runs.source])
            .flat_map(|log| log.touches())
            .filter(|(_, own)| own.buffer == MEMORY);
        self.input.words = touched
            .map(|(_, own)| (own.address, self.input.word(own.address)))
            .filter(|&(_, word)| word != 0)
            .collect();
        self.input.filler = Rc::new(|_| 0);
        let mut chunk = self.input.words.len();
        while chunk > 0 {
            for addresses in self.input.words.keys().rev().copied().collect_vec().chunks(chunk) {
                self.tries(|input| input.words.retain(|address, _| !addresses.contains(address)));
            }
            chunk = if chunk == 1 { 0 } else { chunk.div_ceil(2).min(self.input.words.len()) };
        }
        for (address, word) in self.input.words.clone() {
            self.shrink_number(word, super::WORD.width(), |input, value| input.words.extend([(address, value)]));
        }
        self.input.words.retain(|_, word| *word != 0);
        self.input
    }
}
