//! Seeded inputs. Each argument is drawn in a style of its own, since it may be a trip count, an index or data.

use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;

use cgra_tv_check::mapping::{Host, Input, Parameter, Trial, WORD_BITS, value};
use cgra_tv_ir::term::{Term, Terms, mask, to_signed};
use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::simulation::ordinary_float;

/// Of an array whose length the caller chooses, in elements.
const LENGTH: u64 = 1 << 17;
/// How many lie before its address, in some inputs.
const ORIGIN: u64 = 16;
/// Between two arrays, in words.
const GAP: u64 = 1 << 16;
const MAX_UNIFORM: usize = 3;

#[derive(Clone, Copy)]
enum Style {
    /// From 0 to below this.
    Small(u64),
    /// Between this and its negative.
    Signed(u64),
    Wild,
    /// Near the constants of the two sides, in one word in so many, and otherwise small.
    Special(u64),
    /// This everywhere.
    Only(u64),
}

const STYLES: [Style; 12] = [
    Style::Small(4),
    Style::Small(12),
    Style::Small(16),
    Style::Small(40),
    Style::Small(40),
    Style::Signed(8),
    Style::Signed(1000),
    Style::Wild,
    Style::Wild,
    Style::Special(1),
    Style::Special(4),
    Style::Special(32),
];

pub struct Inputs<'a> {
    host: &'a Host<'a>,
    constants: Rc<[u64]>,
    /// Those of the source that are words, the greatest first.
    of_source: Vec<u64>,
    random: Pcg64,
    count: u64,
    /// Whether the arrays that may overlap are laid over each other, by their positions.
    pub overlapping: Vec<usize>,
}

fn drawn(style: Style, constants: &[u64], element: cgra_tv_ir::program::Scalar, seed: u64) -> u64 {
    let (mut random, width) = (Pcg64::seed_from_u64(seed), element.width());
    let noise: u64 = random.random();
    let value = match style {
        Style::Wild => noise,
        Style::Only(value) => value,
        Style::Special(rarity) if random.random_range(0..rarity) == 0 => {
            constants.choose(&mut random).unwrap_or(&0).wrapping_add([0, 0, 1, u64::MAX][noise as usize % 4])
        }
        _ if element.format().is_some() => {
            ordinary_float(width, noise) | u64::from(matches!(style, Style::Signed(_))) << (width - 1) & noise
        }
        Style::Small(limit) => noise % limit,
        Style::Signed(limit) => (noise % (2 * limit)).wrapping_sub(limit),
        Style::Special(_) => noise % 8,
    };
    value & mask(width)
}

/// For each array: its position among the parameters, its address, and the addresses that it covers.
pub fn extents(host: &Host, variables: &FxHashMap<Term, u64>) -> Vec<(usize, u64, Range<u64>)> {
    let extent = |(position, own, array): (usize, &Parameter, cgra_tv_check::mapping::Array)| {
        let [address, origin, length] =
            [own.word, array.origin, array.length].map(|term| value(host.t, variables, term));
        let span = |count: u64| {
            count.saturating_mul(own.element.width().into()).div_ceil(WORD_BITS.into()).saturating_mul(host.word_stride)
        };
        let start = address.saturating_sub(span(origin));
        (position, address, start..start.saturating_add(span(length)))
    };
    host.arrays().map(extent).collect()
}

impl<'a> Inputs<'a> {
    /// `later` are the terms of the later side, with their store.
    pub fn new(replay: &impl Trial<'a>, (store, later): (&Terms, Vec<Term>)) -> Self {
        let (host, t) = (replay.host(), replay.host().t);
        let earlier = replay.earlier().points.iter().flat_map(|point| point.terms()).collect_vec();
        let cones = if std::ptr::eq(t, store) {
            vec![(t, [&earlier[..], &later].concat())]
        } else {
            vec![(t, earlier.clone()), (store, later)]
        };
        let constants = cones.into_iter().flat_map(|(t, roots)| {
            let words = t.cone(roots).into_iter().filter(move |&own| (8..=64).contains(&t.width(own)));
            words.filter_map(move |own| Some(to_signed(t.as_number(own)?, t.width(own)) as u64))
        });
        let constants = constants.chain([0, 1 << (WORD_BITS - 1)]).unique().collect();
        let of_source = t.cone(earlier).into_iter();
        let of_source = of_source.filter(|&own| t.width(own) == WORD_BITS).filter_map(|own| t.as_number(own));
        let of_source =
            of_source.sorted_by_key(|&own| std::cmp::Reverse(to_signed(own, WORD_BITS).unsigned_abs())).collect();
        Self { host, constants, of_source, random: Pcg64::seed_from_u64(0), count: 0, overlapping: Vec::new() }
    }

    /// The addresses and extents of the arrays. One at a fixed address ends at the next, if `is_tight`.
    fn placed(&mut self, has_origin: bool, is_tight: bool) -> FxHashMap<Term, u64> {
        let (host, t, mut variables) = (self.host, self.host.t, FxHashMap::default());
        let fixed = host.arrays().filter_map(|(_, own, _)| t.as_number(own.word)).collect_vec();
        let (mut free, mut shared) =
            (fixed.iter().max().map_or(0, |last| last / host.word_stride + LENGTH) + GAP, None);
        for (position, own, array) in host.arrays() {
            let next = t
                .as_number(own.word)
                .and_then(|own| fixed.iter().filter_map(|other| other.checked_sub(own)).filter(|&gap| gap > 0).min());
            let length = next.filter(|_| is_tight).map_or(LENGTH, |gap| gap / host.word_stride);
            let sizes = t
                .variables([array.length])
                .into_iter()
                .filter(|own| !t.variables([array.origin]).contains(own))
                .collect_vec();
            let side = (length as f64).powf(1.0 / sizes.len().max(1) as f64).round() as u64;
            variables.extend(sizes.into_iter().map(|size| (size, side)));
            variables.extend(
                t.variables([array.origin]).into_iter().map(|origin| (origin, if has_origin { ORIGIN } else { 0 })),
            );
            let address = match self.overlapping.contains(&position) {
                true => *shared.get_or_insert(free) + self.random.random_range(0..6),
                // No register may look constant only because it holds an address.
                false => free + self.random.random_range(0..GAP / 4),
            };
            variables.extend(t.variables([own.word]).into_iter().map(|own| (own, address & mask(t.width(own)))));
            let words =
                value(t, &variables, array.length).saturating_mul(own.element.width().div_ceil(WORD_BITS).into());
            free = free.saturating_add(words).saturating_add(GAP).min(1 << 40).next_multiple_of(GAP);
        }
        variables
    }

    /// An input whose arrays have no elements before their addresses, and end where the next begins.
    pub fn layout(&mut self) -> Input {
        self.count = 0;
        self.draw()
    }

    /// For each of the greatest constants that the source has, an input whose arrays hold nothing else.
    pub fn uniform(&mut self) -> Vec<Input> {
        let constants = self.of_source.clone().into_iter().take(MAX_UNIFORM);
        constants.map(|own| self.in_style(Some(Style::Only(own)))).collect()
    }

    pub fn draw(&mut self) -> Input {
        self.in_style(None)
    }

    fn in_style(&mut self, of_arrays: Option<Style>) -> Input {
        let (host, count, seed) = (self.host, self.count, self.random.random::<u64>());
        self.count += 1;
        let (mut variables, constants) = (self.placed(count % 8 == 7, count % 4 != 3), self.constants.clone());
        let mut style = || *STYLES.choose(&mut self.random).expect("there are some");
        let styles =
            host.parameters.iter().map(|own| own.array.and(of_arrays).unwrap_or_else(&mut style)).collect_vec();
        for (position, own) in host.parameters.iter().enumerate().filter(|(_, own)| own.array.is_none()) {
            let scalar = drawn(styles[position], &constants, own.element, seed ^ position as u64);
            variables.extend(
                host.t
                    .variables([own.word])
                    .into_iter()
                    .map(|variable| (variable, scalar & mask(host.t.width(variable)))),
            );
        }
        let word = cgra_tv_ir::program::Scalar::Integer(WORD_BITS);
        let style_of = |(position, _, range): (usize, u64, Range<u64>)| {
            (
                range,
                styles[position],
                Some(host.parameters[position].element).filter(|own| own.width() == WORD_BITS).unwrap_or(word),
            )
        };
        let arrays = extents(host, &variables)
            .into_iter()
            .map(style_of)
            .sorted_by_key(|own| std::cmp::Reverse(own.0.start))
            .collect_vec();
        let filler = move |address: u64| {
            let own = arrays.iter().find(|(range, ..)| range.contains(&address));
            let (style, element) = own.map_or((Style::Wild, word), |&(_, style, element)| (style, element));
            drawn(style, &constants, element, FxBuildHasher.hash_one((seed, address)))
        };
        Input { variables, words: Default::default(), filler: Rc::new(filler) }
    }
}
