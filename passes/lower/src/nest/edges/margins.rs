//! Copies of an image with margins. Each axis has a copy of its own, which takes two selects.

use cgra_tv_ir::affine::{Expr, Span};
use cgra_tv_ir::program::affine::{Memory, Piece};
use cgra_tv_ir::term::mask;
use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::boundary::{Boundary, Sample};
use crate::nest::model::{Access, Load, LoopKind, Nests, Role, Store};

/// A memory that holds the positions `spans` of an image, with the position `origin` at its element 0.
struct Image {
    memory: usize,
    spans: Vec<Span>,
    origin: Vec<cgra_tv_ir::affine::Int>,
}

impl Image {
    fn element(&self, position: &[Expr]) -> Vec<Expr> {
        position.iter().zip(&self.origin).map(|(position, &origin)| position - origin).collect()
    }
}

/// `loads` read these positions in the loops of `reader`, and may leave their images. Gives each a memory and an element.
pub fn add(
    nests: &mut Nests,
    loads: &[(usize, Vec<Expr>)],
    reader: &Access,
    boundary: &Boundary,
) -> FxHashMap<usize, (usize, Vec<Expr>)> {
    // Each plane, such as a channel, is copied by itself, and so keeps its own port.
    let plane = |(load, position): &&(usize, Vec<Expr>)| {
        (nests.accesses[*load].memory, position.iter().map(Expr::as_constant).collect_vec())
    };
    let planes = loads.iter().into_group_map_by(plane).into_iter().sorted_by_key(|(_, loads)| loads[0].0).collect_vec();
    let mut elements = FxHashMap::default();
    for ((memory, _), loads) in planes {
        let (bounds, (first, position)) = (&boundary.images[&memory], loads[0]);
        let hull = |axis: usize| {
            let spans = loads.iter().map(|(_, position)| position[axis].span(&reader.spans()));
            spans.reduce(|a, b| Span { low: a.low.min(b.low), high: a.high.max(b.high) }).expect("a load")
        };
        let read = (0..bounds.len()).map(hull).collect_vec();
        let has_margin = |axis: &usize| !read[*axis].is_inside(bounds[*axis].low, bounds[*axis].high);
        let spans = (0..read.len()).map(|axis| if has_margin(&axis) { bounds[axis] } else { read[axis] }).collect();
        let order = (0..read.len())
            .sorted_by_key(|&axis| (0..reader.loops.len()).find(|&level| position[axis].uses(level)))
            .collect_vec();
        let model = Access { origin: nests.accesses[*first].origin.clone(), ..reader.clone() };
        let whole = Image { memory, spans, origin: vec![0; read.len()] };
        let widen = |image: Image, &axis: &usize| widened(nests, &image, (axis, read[axis]), &order, &model, boundary);
        let image = order.iter().filter(|axis| has_margin(axis)).fold(whole, widen);
        elements.extend(loads.iter().map(|(load, position)| (*load, (image.memory, image.element(position)))));
    }
    elements
}

/// A copy of `image` in which `axis` has the positions `wanted`. Its loops take the axes in `order`, and stand at `model`.
fn widened(
    nests: &mut Nests,
    image: &Image,
    (axis, wanted): (usize, Span),
    order: &[usize],
    model: &Access,
    boundary: &Boundary,
) -> Image {
    let mut spans = image.spans.clone();
    spans[axis] = wanted;
    let Memory { name, width, .. } = &nests.memories[image.memory];
    let (name, width) = (format!("{}.padded", name.trim_end_matches(".padded")), *width);
    nests.memories.push(Memory {
        name,
        shape: spans.iter().map(|span| span.count()).collect(),
        width,
        first: None,
        last: None,
    });
    let copy = Image { memory: nests.memories.len() - 1, origin: spans.iter().map(|span| span.low).collect(), spans };
    let (mut position, mut loops) = (copy.spans.iter().map(|span| Expr::from(span.low)).collect_vec(), Vec::new());
    for &own in order.iter().filter(|&&own| copy.spans[own].count() > 1) {
        position[own] = Expr::index(loops.len()) + copy.spans[own].low;
        loops.push(nests.made_loop(LoopKind::Added, copy.spans[own].count()));
    }
    let model = Access { loops, segment: nests.new_segment(), ..model.at(copy.element(&position)) };
    let (mut pieces, mut margins) = (Vec::new(), Vec::new());
    let samples = boundary.samples(&position[axis], image.spans[axis]);
    for (part, sample) in samples.into_iter().filter(|(part, _)| part.low <= wanted.high && wanted.low <= part.high) {
        let bounds = izip!(
            [&position[axis] - part.low, -&position[axis] + part.high],
            [part.low > wanted.low, part.high < wanted.high]
        );
        let when = bounds.filter_map(|(bound, may_fail)| may_fail.then_some(bound)).collect();
        match sample {
            Sample::At(index) => pieces.push(Piece {
                when,
                index: image.element(&[&position[..axis], &[index], &position[axis + 1..]].concat()),
            }),
            Sample::Constant(word) => margins.push((when, word & mask(width))),
        }
    }
    let load = Load { margins, ..Load::default() };
    let value = nests.add_load(Access { memory: image.memory, pieces, role: Role::Load(load), ..model.clone() });
    nests.accesses.push(Access {
        memory: copy.memory,
        role: Role::Store(Store { value, holdings: Vec::new(), is_dead: false }),
        ..model
    });
    copy
}
