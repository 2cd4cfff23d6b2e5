//! The shape of what `malloc` or `alloca` gives, from the descriptor that it is put in. It is only a guess.

use cgra_tv_ir::term::Term;
use rustc_hash::FxHashMap;

use crate::ir::Op;
use crate::semantics::Executor;

/// The ops through which a pointer is aligned. It is their first operand.
const ALIGNING: [&str; 6] =
    ["llvm.ptrtoint", "llvm.add", "llvm.sub", "llvm.and", "llvm.inttoptr", "llvm.getelementptr"];

/// For each allocation, the numbers of the values that are its sizes.
pub struct Shapes(FxHashMap<*const Op, Vec<usize>>);

impl Shapes {
    pub fn of(function: &Op) -> Self {
        let mut shapes = FxHashMap::<*const Op, Vec<usize>>::default();
        // The allocation behind a pointer, and behind the first descriptor of each.
        let (mut pointers, mut descriptors) = (FxHashMap::default(), FxHashMap::default());
        for op in function.all_ops().flat_map(Op::children) {
            let [result] = &op.results[..] else { continue };
            match (op.name.as_str(), &op.operands[..]) {
                ("llvm.call" | "llvm.alloca", _) => drop(pointers.insert(result.number, std::ptr::from_ref(op))),
                (name, [first, ..]) if ALIGNING.contains(&name) => {
                    pointers.extend(pointers.get(&first.number).map(|&allocation| (result.number, allocation)));
                }
                ("llvm.insertvalue", [whole, part]) => {
                    let mut described = descriptors.get(&whole.number).copied();
                    match op.integers("position").unwrap_or_default()[..] {
                        [1] => {
                            described = pointers.get(&part.number).copied().filter(|own| !shapes.contains_key(own));
                            shapes.extend(described.map(|allocation| (allocation, Vec::new())));
                        }
                        [3, axis] => {
                            let sizes = described.and_then(|allocation| shapes.get_mut(&allocation));
                            if let Some(sizes) = sizes.filter(|sizes| sizes.len() as i128 == axis) {
                                sizes.push(part.number);
                            }
                        }
                        _ => {}
                    }
                    descriptors.extend(described.map(|allocation| (result.number, allocation)));
                }
                _ => {}
            }
        }
        Self(shapes)
    }
}

impl Executor<'_> {
    pub(in crate::semantics) fn shape_of_allocation(&self, shapes: &Shapes, op: &Op) -> Option<Vec<Term>> {
        let size = |number| match self.values.get(number)?.lanes() {
            [size] if self.t.width(size.value) == 64 => Some(size.value),
            _ => None,
        };
        shapes.0.get(&std::ptr::from_ref(op))?.iter().map(size).collect()
    }
}
