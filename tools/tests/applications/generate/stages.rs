//! The kinds of stage that a random pipeline is made of.

use super::Image;
use super::LARGE;
use super::Nest;
use super::Writer;
use super::oriented;
use itertools::Itertools;
use rand::seq::IndexedRandom;

impl Writer {
    /// Joins crops of two images, perhaps of the same one.
    fn join(&mut self, source: Image) {
        let other = *self.images.choose(&mut self.random).unwrap();
        self.consumed[other.id] = true;
        let size = [0, 1].map(|axis| source.size[axis].min(other.size[axis]));
        self.map(size, |w, nest, bits| {
            let [a, b] = [source, other].map(|image| {
                let offset = [0, 1].map(|axis| w.number(0..=image.size[axis] - size[axis]));
                w.load(image, &nest.shifted(offset), bits)
            });
            w.combine(&a, &b, bits)
        });
    }

    /// A few taps of a window, written out.
    fn stencil(&mut self, source: Image) {
        let [window, stride, size] = self.window(source);
        self.map(size, |w, nest, bits| {
            let mut value = w.load(source, &nest.strided(stride, window.map(|extent| extent - 1)), bits);
            for tap in (0..window[0]).cartesian_product(0..window[1]).take((window[0] * window[1] - 1) as usize) {
                if !w.chance(3) {
                    let next = w.load(source, &nest.strided(stride, tap.into()), bits);
                    value = w.combine(&value, &next, bits);
                }
            }
            value
        });
    }

    /// Loops over weighted taps, with the sum in `iter_args` or in memory.
    fn convolve(&mut self, source: Image) {
        let [window, stride, size] = self.window(source);
        let image = self.image(size);
        let bits = image.bits;
        let ((weights, memref), initial) = (self.table(&window, -4..=7, bits), self.constant(0..=2, bits));
        let accumulate = |w: &mut Self, nest: Nest, sum: &str| {
            let [row, column] = nest.strided(stride, [0, 0]);
            let pixel = w.load(source, &[row + " + %i", column + " + %j"], bits);
            let weight = w.op(format!("affine.load {weights}[%i, %j] : {memref}"));
            let term = w.op(format!("arith.muli {pixel}, {weight} : i{bits}"));
            w.combine(sum, &term, bits)
        };
        let update = |w: &mut Self, nest: Nest| {
            let sum = w.load(image, &nest.here(), bits);
            let sum = accumulate(w, nest, &sum);
            w.store(&sum, image, &nest.here());
        };
        let taps = |w: &mut Self, body: &dyn Fn(&mut Self)| {
            w.repeat("%i", 0, window[0], 1, |w| w.repeat("%j", 0, window[1], 1, body));
        };
        let clear = |w: &mut Self, nest: Nest| w.store(&initial, image, &nest.here());
        match self.number(0..=5) {
            0 => self.nest(size, |w, nest| {
                clear(w, nest);
                taps(w, &|w| update(w, nest));
            }),
            1 => {
                self.nest(size, clear);
                self.nest(size, |w, nest| taps(w, &|w| update(w, nest)));
            }
            2 => {
                self.nest(size, clear);
                taps(self, &|w| w.nest(size, update));
            }
            _ => self.nest(size, |w, nest| {
                let sum = w.fold("%i", window[0], &initial, bits, |w, above| {
                    w.fold("%j", window[1], above, bits, |w, sum| accumulate(w, nest, sum))
                });
                w.store(&sum, image, &nest.here());
            }),
        }
    }

    /// Repeats pixels, or the whole image.
    fn upsample(&mut self, source: Image) {
        let factor =
            source.size.map(|extent| if extent < LARGE { *[1, 2, 2, 3].choose(&mut self.random).unwrap() } else { 1 });
        let division = self.pick("floordiv floordiv floordiv ceildiv mod");
        let lost = |axis: usize| if division == "ceildiv" { factor[axis] - 1 } else { 0 };
        self.map([0, 1].map(|axis| source.size[axis] * factor[axis] - lost(axis)), |w, nest, bits| {
            let subscripts = [0, 1].map(|axis| match (&nest.here()[axis], factor[axis]) {
                (index, 1) => index.clone(),
                (index, _) if division == "mod" => format!("({index}) mod {}", source.size[axis]),
                (index, factor) => format!("({index}) {division} {factor}"),
            });
            w.load(source, &subscripts, bits)
        });
    }

    fn transpose(&mut self, source: Image) {
        self.map([source.size[1], source.size[0]], |w, nest, bits| {
            let [row, column] = nest.here();
            w.load(source, &[column, row], bits)
        });
    }

    fn flip(&mut self, source: Image) {
        let scale = *[[-1, 1], [1, -1], [-1, -1]].choose(&mut self.random).unwrap();
        let offset = [0, 1].map(|axis| if scale[axis] < 0 { source.size[axis] - 1 } else { 0 });
        self.map(source.size, |w, nest, bits| w.load(source, &nest.strided(scale, offset), bits));
    }

    /// Reduces each row or column to one value, and mostly folds that back into every pixel.
    fn reduce(&mut self, source: Image) {
        let axis = self.number(0..=1) as usize;
        let totals = self.image([0, 1].map(|other| if other == axis { 1 } else { source.size[other] }));
        let (bits, total, element) = (totals.bits, oriented(axis, "0", "%i"), oriented(axis, "%k", "%i"));
        let initial = self.constant(0..=2, bits);
        let accumulate = |w: &mut Self, sum: &str| {
            let pixel = w.load(source, &element, bits);
            w.combine(sum, &pixel, bits)
        };
        let update = |w: &mut Self| {
            let sum = w.load(totals, &total, bits);
            let sum = accumulate(w, &sum);
            w.store(&sum, totals, &total);
        };
        let (length, count) = (source.size[axis], source.size[1 - axis]);
        if self.chance(2) {
            self.repeat("%i", 0, count, 1, |w| {
                let sum = w.fold("%k", length, &initial, bits, accumulate);
                w.store(&sum, totals, &total);
            });
        } else {
            self.repeat("%i", 0, count, 1, |w| w.store(&initial, totals, &total));
            match axis {
                0 => self.repeat("%k", 0, length, 1, |w| w.repeat("%i", 0, count, 1, update)),
                _ => self.repeat("%i", 0, count, 1, |w| w.repeat("%k", 0, length, 1, update)),
            }
        }
        if !self.chance(4) {
            self.consumed[totals.id] = true;
            self.map(source.size, |w, nest, bits| {
                let pixel = w.load(source, &nest.here(), bits);
                let total = w.load(totals, &oriented(axis, "0", &nest.here()[1 - axis]), bits);
                w.combine(&pixel, &total, bits)
            });
        }
    }

    /// A prefix sum, or the like, along each row in `iter_args`.
    fn scan(&mut self, source: Image) {
        let (image, here) = (self.image(source.size), Nest([0, 0]).here());
        let initial = self.constant(0..=2, image.bits);
        self.repeat("%y", 0, source.size[0], 1, |w| {
            w.fold("%x", source.size[1], &initial, image.bits, |w, sum| {
                let pixel = w.load(source, &here, image.bits);
                let next = w.combine(sum, &pixel, image.bits);
                let stored = if w.chance(3) { sum } else { &next };
                w.store(stored, image, &here);
                next
            });
        });
    }

    /// An image that a stage may change: `source` itself, or half of the time a copy if it is an input.
    fn writable(&mut self, source: Image) -> Image {
        if source.id < self.inputs && self.chance(2) {
            return self.map(source.size, |w, nest, bits| w.load(source, &nest.here(), bits));
        }
        self.consumed[source.id] = false;
        source
    }

    /// Combines each pixel with a neighbour, in place. A neighbour that was already visited makes it a recurrence.
    fn recur(&mut self, source: Image) {
        let image = self.writable(source);
        let reach = *[[0, -1], [0, -1], [-1, 0], [-1, 0], [0, -2], [-1, -1], [-1, 1], [0, 1], [1, 0]]
            .choose(&mut self.random)
            .unwrap();
        let reach = [0, 1].map(|axis| if image.size[axis] > i64::abs(reach[axis]) { reach[axis] } else { 0 });
        let first = reach.map(|distance| (-distance).max(0));
        self.nest([0, 1].map(|axis| image.size[axis] - reach[axis].abs()), |w, nest| {
            let pixel = w.load(image, &nest.shifted(first), image.bits);
            let neighbour = w.load(image, &nest.shifted(reach.map(|distance| distance.max(0))), image.bits);
            let value = w.combine(&pixel, &neighbour, image.bits);
            w.store(&value, image, &nest.shifted(first));
        });
    }

    /// Changes a grid of pixels in place.
    fn update(&mut self, source: Image) {
        let (image, here) = (self.writable(source), Nest([0, 0]).here());
        let [from, step] = [image.size.map(|extent| self.number(0..=2) % extent), [0, 1].map(|_| self.number(1..=3))];
        self.repeat("%y", from[0], image.size[0], step[0], |w| {
            w.repeat("%x", from[1], image.size[1], step[1], |w| {
                let (pixel, change) = (w.load(image, &here, image.bits), w.constant(1..=127, image.bits));
                let value = w.combine(&pixel, &change, image.bits);
                let value = w.vary(value, image.bits);
                w.store(&value, image, &here);
            });
        });
    }

    /// Overwrites an argument with a mirror image, so that the first results belong to the elements that enter last.
    fn write_back(&mut self, source: Image) {
        let target = self.images[0];
        let size = [0, 1].map(|axis| source.size[axis].min(target.size[axis]));
        let copy = self.map(size, |w, nest, bits| w.load(source, &nest.here(), bits));
        self.consumed[copy.id] = true;
        let scale = [0, 1].map(|_| if self.chance(2) { -1 } else { 1 });
        let offset = [0, 1].map(|axis| if scale[axis] < 0 { target.size[axis] - 1 } else { 0 });
        self.nest(size, |w, nest| {
            let pixel = w.load(copy, &nest.here(), target.bits);
            w.store(&pixel, target, &nest.strided(scale, offset));
        });
    }

    /// Overwrites a box of an image, with a constant or with the corner of another image.
    fn patch(&mut self, source: Image) {
        let (image, other) = (self.writable(source), self.images[0]);
        let size = [0, 1].map(|axis| self.number(1..=image.size[axis].min(other.size[axis])));
        let corner = [0, 1].map(|axis| self.number(0..=image.size[axis] - size[axis]));
        self.nest(size, |w, nest| {
            let is_constant = other.id == image.id || w.chance(2);
            let value =
                if is_constant { w.constant(1..=127, image.bits) } else { w.load(other, &nest.here(), image.bits) };
            w.store(&value, image, &nest.shifted(corner));
        });
    }

    /// One nest stores each pixel, and beside it a function of it, which the next pixel mostly overwrites.
    fn smear(&mut self, source: Image) {
        let image = self.image([source.size[0], source.size[1] + 1]);
        self.repeat("%y", 0, source.size[0], 1, |w| {
            w.repeat("%x", 0, source.size[1], 1, |w| {
                let nest = Nest([0, 0]);
                let pixel = w.load(source, &nest.here(), image.bits);
                let square = w.op(format!("arith.muli {pixel}, {pixel} : i{}", image.bits));
                let beside = w.vary(square, image.bits);
                w.store(&pixel, image, &nest.here());
                w.store(&beside, image, &nest.shifted([0, 1]));
            });
        });
    }

    /// Two producers write alternate rows or columns of one image.
    fn interleave(&mut self, source: Image) {
        let axis = self.number(0..=1) as usize;
        if source.size[axis] >= LARGE {
            return self.stencil(source);
        }
        let scale = [0, 1].map(|other| if other == axis { 2 } else { 1 });
        let image = self.image([0, 1].map(|axis| source.size[axis] * scale[axis]));
        let write = |w: &mut Self, nest: Nest, phase: i64| {
            let pixel = w.load(source, &nest.here(), image.bits);
            let value = if phase == 0 { w.constant(1..=127, image.bits) } else { w.constant(-128..=-1, image.bits) };
            let value = w.combine(&pixel, &value, image.bits);
            w.store(&value, image, &nest.strided(scale, scale.map(|scale| (scale - 1) * phase)));
        };
        if self.chance(2) {
            self.nest(source.size, |w, nest| (0..2).for_each(|phase| write(w, nest, phase)));
        } else {
            (0..2).for_each(|phase| self.nest(source.size, |w, nest| write(w, nest, phase)));
        }
    }

    /// Adds a constant border: by filling the whole image first, or strip by strip.
    fn pad(&mut self, source: Image) {
        let ([rows, columns], [top, left]) = (source.size, [0, 1].map(|_| self.number(1..=2)));
        let image = self.image([rows + 2 * top, columns + 2 * left]);
        let border = self.constant(0..=3, image.bits);
        let strips = [
            ([0, 0], [top, image.size[1]]),
            ([top, 0], [rows, left]),
            ([top, left + columns], [rows, left]),
            ([top + rows, 0], [top, image.size[1]]),
        ];
        for (corner, size) in if self.chance(2) { strips.to_vec() } else { vec![([0, 0], image.size)] } {
            self.nest(size, |w, nest| w.store(&border, image, &nest.shifted(corner)));
        }
        self.nest(source.size, |w, nest| {
            let pixel = w.load(source, &nest.here(), image.bits);
            w.store(&pixel, image, &nest.shifted([top, left]));
        });
    }
}

type Stage = fn(&mut Writer, Image);

/// Each kind of stage, with its name and its weight.
pub(super) const STAGES: [(Stage, &str, u32); 15] = [
    (Writer::join, "join", 4),
    (Writer::stencil, "stencil", 4),
    (Writer::convolve, "convolve", 4),
    (Writer::upsample, "upsample", 2),
    (Writer::transpose, "transpose", 1),
    (Writer::flip, "flip", 1),
    (Writer::reduce, "reduce", 2),
    (Writer::scan, "scan", 1),
    (Writer::recur, "recur", 2),
    (Writer::update, "update", 2),
    (Writer::interleave, "interleave", 1),
    (Writer::pad, "pad", 2),
    (Writer::write_back, "write back", 2),
    (Writer::patch, "patch", 2),
    (Writer::smear, "smear", 1),
];
