//! Which value of which iteration each word of the later side holds.
//!
//! A word that carries a recurrence is found among the earlier side's words, now or some iterations on. Any other is followed
//! back through the later side's own steps, to such words and to loads. That gives the values that only the later side has, such
//! as byte addresses and flags.

use cgra_tv_ir::program::Side::{Earlier, Later};
use cgra_tv_ir::program::automaton::interpreter::{Visit, Word};
use cgra_tv_ir::program::automaton::{Effect, PointId};
use cgra_tv_ir::program::{Signal, defined};
use cgra_tv_ir::term::{Term, mask, to_signed};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::super::affine::combination;
use super::rows::Rows;

const MAX_FACTOR: u64 = 1 << 20;

/// For each row, a visit of the later side at or before its own. All are at one point, and some rows have none.
type View = Vec<Option<usize>>;

pub struct Words<'r, 'a, 't> {
    rows: &'r mut Rows<'a, 't>,
    /// What a word may be, the likeliest first, each with its values and where it is poison.
    known: Vec<(Signal, [Vec<u64>; 2])>,
    /// Whether a word may be anything where the earlier side's is poison.
    inherits_poison: bool,
    found: FxHashMap<(PointId, usize, View), Option<Signal>>,
    /// The words that are being followed back.
    open: Vec<(PointId, usize)>,
}

fn resized(value: u64, from: u32, to: u32, is_signed: bool) -> u64 {
    (if is_signed { to_signed(value, from) as u64 } else { value }) & mask(to)
}

impl<'r, 'a, 't> Words<'r, 'a, 't> {
    pub fn new(rows: &'r mut Rows<'a, 't>, known: &[Signal], inherits_poison: bool) -> Self {
        let known = known.iter().map(|&own| (own, [own.value, own.poison].map(|term| rows.column(term)))).collect();
        Self { rows, known, inherits_poison, found: FxHashMap::default(), open: Vec::new() }
    }

    /// What the word at `position` may be, as far as the rows show, the likeliest first.
    pub fn meanings(&mut self, position: usize) -> Vec<Signal> {
        let (point, view) =
            (self.rows.points[Later], self.rows.rows.iter().map(|row| Some(row.visits[Later])).collect_vec());
        let (column, width) = (self.column(&view, |visit| Some(visit.state[position])), self.width(point, position));
        let first = self.word(point, position, &view);
        let others = [self.followed_back(point, position, &view), self.constant(&column, width)];
        let all =
            first.into_iter().chain(self.matches(&column, width)).chain(others.into_iter().flatten()).collect_vec();
        all.into_iter().unique_by(|own| (own.value, own.poison)).filter(|&own| self.fits(own, &column)).collect()
    }

    pub fn points(&self) -> [PointId; 2] {
        self.rows.points
    }

    fn fits(&mut self, signal: Signal, column: &[Option<Word>]) -> bool {
        let [values, poisons] = [signal.value, signal.poison].map(|term| self.rows.column(term));
        let rows = itertools::izip!(column, values, poisons);
        rows.into_iter().all(|(word, value, poison)| poison == 1 || word.is_none_or(|own| own == Word::defined(value)))
    }

    fn width(&self, point: PointId, position: usize) -> u32 {
        self.rows.product.t.width(self.rows.product.sides[Later].points[point].state[position].value)
    }

    fn column(&self, view: &View, word: impl Fn(&Visit) -> Option<Word>) -> Vec<Option<Word>> {
        self.rows.rows.iter().zip(view).map(|(row, &visit)| word(&row.trace.logs[Later].visits[visit?])).collect()
    }

    fn matches(&self, column: &[Option<Word>], width: u32) -> Vec<Signal> {
        let (t, mut found) = (self.rows.product.t, Vec::new());
        for (signal, [values, poisons]) in &self.known {
            let own = t.width(signal.value);
            for is_signed in [false, true].into_iter().take(1 + usize::from(own < width)) {
                let agrees = |(word, &value, &poison): (&Option<Word>, &u64, &u64)| {
                    let is_free = self.inherits_poison && poison == 1;
                    is_free
                        || word.is_none_or(|word| word.is_poison || word.value == resized(value, own, width, is_signed))
                };
                if itertools::izip!(column, values, poisons).all(agrees) {
                    let value = if own < width {
                        t.extend(is_signed, signal.value, width)
                    } else {
                        t.slice(signal.value, 0, width)
                    };
                    found.push(if self.inherits_poison { Signal { value, ..*signal } } else { defined(t, value) });
                }
            }
        }
        found
    }

    fn constant(&self, column: &[Option<Word>], width: u32) -> Option<Signal> {
        let (t, word) = (self.rows.product.t, column.iter().flatten().all_equal_value().ok()?);
        Some(Signal { value: t.number(width, word.value), poison: t.truth(word.is_poison) })
    }

    /// A sum of multiples of the earlier side's words and of arguments, such as a pointer that moves with a counter.
    fn affine(&self, column: &[Option<Word>], width: u32) -> Option<Signal> {
        let product = self.rows.product;
        let (t, count) = (
            product.t,
            product.sides[Earlier].points[self.rows.points[Earlier]].state.len() + product.interface.choices.len(),
        );
        let known = self.known.iter().take(count).filter(|(own, _)| t.width(own.value) >= width).collect_vec();
        let present = |values: &[u64]| {
            values.iter().zip(column).filter(|(_, own)| own.is_some()).map(|(own, _)| own & mask(width)).collect()
        };
        let columns =
            [present(&vec![1; column.len()])].into_iter().chain(known.iter().map(|(_, [values, _])| present(values)));
        let factors =
            combination(&columns.collect_vec(), &column.iter().flatten().map(|own| own.value).collect_vec(), width)?;
        let summands = known.iter().zip(&factors[1..]).filter(|&(_, &factor)| factor != 0).collect_vec();
        let is_small = summands.iter().all(|&(_, &factor)| to_signed(factor, width).unsigned_abs() < MAX_FACTOR);
        let products =
            summands.iter().map(|((own, _), factor)| t.mul(t.slice(own.value, 0, width), t.number(width, **factor)));
        (is_small && width > 1)
            .then(|| defined(t, products.fold(t.number(width, factors[0]), |sum, own| t.add(sum, own))))
    }

    fn word(&mut self, point: PointId, position: usize, view: &View) -> Option<Signal> {
        let key = (point, position, view.clone());
        if let Some(&known) = self.found.get(&key) {
            return known;
        }
        let (column, width) = (self.column(view, |visit| Some(visit.state[position])), self.width(point, position));
        let (constant, matched) = (self.constant(&column, width), self.matches(&column, width).first().copied());
        // A bit or a constant may match by chance, unless the earlier side carries it too.
        let state = &self.rows.product.sides[Earlier].points[self.rows.points[Earlier]].state;
        let is_carried = |own: &Signal| state.iter().any(|word| word.value == own.value);
        let meaning = matched.filter(|own| width > 1 && constant.is_none() || is_carried(own)).or_else(|| {
            let followed = self.followed_back(point, position, view).filter(|&own| self.fits(own, &column));
            followed.or(constant).or(matched).or_else(|| self.affine(&column, width))
        });
        self.found.insert(key, meaning);
        meaning
    }

    /// By the step that wrote it in most rows.
    fn followed_back(&mut self, point: PointId, position: usize, view: &View) -> Option<Signal> {
        let points = &self.rows.product.sides[Later].points;
        let writer = |visits: &[Visit], mut visit: usize| {
            let mut position = position;
            loop {
                visit = visit.checked_sub(1)?;
                let (from, edge) = (visits[visit].point, visits[visit].edge?);
                let given = points[from].edges[edge].next[position];
                match points[from].state.iter().position(|&own| own == given) {
                    Some(earlier) => position = earlier,
                    None => return Some((visit, (from, edge, position))),
                }
            }
        };
        let writers = self
            .rows
            .rows
            .iter()
            .zip(view)
            .map(|(row, &visit)| writer(&row.trace.logs[Later].visits, visit?))
            .collect_vec();
        let counts = writers.iter().flatten().map(|&(_, step)| step).counts();
        let (step @ (from, edge, written), _) = counts.into_iter().max_by_key(|&(step, count)| (count, step))?;
        if self.open.contains(&(point, position)) {
            return None;
        }
        let view = writers.iter().map(|own| own.filter(|own| own.1 == step).map(|(visit, _)| visit)).collect();
        self.open.push((point, position));
        let Signal { value, poison } = points[from].edges[edge].next[written];
        let meaning = self.term(from, value, &view).zip(self.term(from, poison, &view));
        self.open.pop();
        meaning.map(|(value, poison)| Signal { value, poison })
    }

    /// Of the step from `point`.
    fn term(&mut self, point: PointId, term: Term, view: &View) -> Option<Term> {
        let (t, own) = (self.rows.product.t, &self.rows.product.sides[Later].points[point]);
        let leaf = |variable: Term| {
            let is_part = |word: &Signal| [word.value, word.poison].contains(&variable);
            let load = own.actions.iter().position(|action| action.effect.loaded().as_ref().is_some_and(is_part));
            let (word, meaning) = match (own.state.iter().position(is_part), load) {
                (Some(position), _) => (own.state[position], self.word(point, position, view)),
                (_, Some(action)) => (own.actions[action].effect.loaded().ok_or(())?, self.load(point, action, view)),
                _ => return Ok(variable),
            };
            meaning.map(|meaning| if variable == word.value { meaning.value } else { meaning.poison }).ok_or(())
        };
        t.substitute(t, term, leaf).ok()
    }

    /// The earlier side may keep the word too, while memory changes.
    fn load(&mut self, point: PointId, action: usize, view: &View) -> Option<Signal> {
        let product = self.rows.product;
        let Effect::Load { buffer, address, signal } = product.sides[Later].points[point].actions[action].effect else {
            return None;
        };
        let column = self.column(view, |visit| Some(visit.touches.iter().find(|own| own.action == action)?.word));
        let width = product.t.width(signal.value);
        let kept = self.matches(&column, width).first().copied().filter(|_| self.constant(&column, width).is_none());
        kept.or_else(|| {
            let address =
                self.term(point, address, view).filter(|_| product.sides[Earlier].buffers.contains_key(&buffer))?;
            Some((self.rows.memory().first)(buffer, address))
        })
    }
}
