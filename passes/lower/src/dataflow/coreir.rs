//! A CoreIR kernel, flattened from its outputs back.

use cgra_tv_dialects::design::Design;
use cgra_tv_dialects::design::Primitive::{self, *};
use cgra_tv_dialects::ir::Origin;
use cgra_tv_import::coreir::{self, Cell, Module, Owner, Piece, Role};
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::float;
use cgra_tv_ir::term::{BlackBox, recurse};
use rustc_hash::FxHashMap;

use super::floats::{EQUAL, GREATER, LESS, UNORDERED};
use super::narrow::Narrow;
use crate::graph::Dataflow;

/// The instances that lead from the kernel down to a module.
type Path = Vec<usize>;

struct Flattener<'a> {
    kernel: &'a Module,
    graph: Dataflow,
    approximate: bool,
    /// `None` while a driver is being lowered.
    drivers: FxHashMap<(Path, Owner, usize), Option<Narrow>>,
}

pub fn from_coreir(kernel: &Module, word_bits: u32, approximate: bool) -> Result<Design> {
    coreir::require_same_floats(&[Some(kernel), None])?;
    let mut flattener = Flattener {
        kernel,
        graph: Dataflow::new(word_bits, &kernel.place),
        approximate,
        drivers: FxHashMap::default(),
    };
    for role in [Role::Input, Role::Output] {
        for (leaf, port) in kernel.ports.iter().enumerate().filter(|(_, port)| port.role == role) {
            let result = (role == Role::Output).then(|| flattener.arriving(&[], Owner::Interface, leaf)).transpose()?;
            flattener.graph.origin = flattener.origin(&[], Owner::Interface);
            match result {
                Some(result) => flattener.graph.output(&port.name, PortType::Integer(port.width), result)?,
                None => {
                    let input = flattener.graph.input(&port.name, PortType::Integer(port.width))?;
                    flattener.drivers.insert((Path::new(), Owner::Interface, leaf), Some(input));
                }
            }
        }
    }
    flattener.graph.finish()
}

impl<'a> Flattener<'a> {
    fn module(&self, path: &[usize]) -> &'a Module {
        path.iter().fold(self.kernel, |module, &instance| match &module.instances[instance].cell {
            Cell::Module(inner) => inner,
            _ => unreachable!("a path leads through modules"),
        })
    }

    fn origin(&self, path: &[usize], owner: Owner) -> Origin {
        let module = self.module(path);
        match owner {
            Owner::Instance(at) => {
                Origin { name: Some(module.instances[at].name.clone()), place: module.instances[at].place.clone() }
            }
            Owner::Interface => Origin { name: None, place: module.place.clone() },
        }
    }

    fn is_primitive(&self, path: &[usize], owner: Owner) -> bool {
        matches!(owner, Owner::Instance(at) if matches!(self.module(path).instances[at].cell, Cell::Primitive(..)))
    }

    fn refuse(&self, path: &[usize], owner: Owner, leaf: usize, problem: &str) -> Error {
        let Origin { name, place } = self.origin(path, owner);
        Error::bad_input(
            &place,
            format!("{}.{} {problem}", name.as_deref().unwrap_or("self"), self.module(path).leaves(owner)[leaf].name),
        )
    }

    fn too_wide(&self, path: &[usize], owner: Owner, leaf: usize) -> Error {
        self.refuse(path, owner, leaf, &format!("has more than the {} bits of a word", self.graph.word_bits))
    }

    /// The value at a port that connections drive.
    fn arriving(&mut self, path: &[usize], owner: Owner, leaf: usize) -> Result<Narrow> {
        let (pieces, port) = (self.module(path).drivers(owner, leaf), &self.module(path).leaves(owner)[leaf]);
        if port.width > self.graph.word_bits {
            return Err(self.too_wide(path, owner, leaf));
        } else if pieces.is_empty() && port.name == "ren" && self.is_primitive(path, owner) {
            return Ok(self.graph.narrow_constant(1, 1));
        } else if pieces.iter().map(|piece| piece.width).sum::<u32>() < port.width {
            return Err(self.refuse(path, owner, leaf, "is not connected"));
        }
        let mut parts = Vec::new();
        for &Piece { owner: driver, leaf, source_low, width, .. } in pieces {
            let whole = recurse(|| self.driven(path, driver, leaf))?;
            self.graph.origin = self.origin(path, owner);
            parts.push(self.graph.bits_of(whole, source_low, width));
        }
        Ok(parts.into_iter().reduce(|low, high| self.graph.concatenated(high, low)).expect("a port has bits"))
    }

    /// The value of a port that drives connections.
    fn driven(&mut self, path: &[usize], owner: Owner, leaf: usize) -> Result<Narrow> {
        let key = (path.to_vec(), owner, leaf);
        if let Some(known) = self.drivers.get(&key) {
            return known.ok_or_else(|| self.refuse(path, owner, leaf, "depends on itself"));
        }
        self.drivers.insert(key.clone(), None);
        let value = match (owner, path.split_last()) {
            (Owner::Interface, Some((&instance, outer))) => self.arriving(outer, Owner::Instance(instance), leaf)?,
            (Owner::Interface, None) => return Err(self.refuse(path, owner, leaf, "is no data input")),
            (Owner::Instance(at), _) => match &self.module(path).instances[at].cell {
                Cell::Module(_) => self.arriving(&[path, &[at]].concat(), Owner::Interface, leaf)?,
                Cell::Pe(..) => {
                    return Err(self.refuse(path, owner, leaf, "comes from a PE, so this kernel is mapped already"));
                }
                Cell::Primitive(_, leaves) if leaves[leaf].width > self.graph.word_bits => {
                    return Err(self.too_wide(path, owner, leaf));
                }
                Cell::Primitive(primitive, leaves) => {
                    let inputs = (0..leaves.len())
                        .filter(|&input| leaves[input].role == Role::Input && leaves[input].name != "rnd");
                    let operands = inputs.map(|input| self.arriving(path, owner, input)).collect::<Result<Vec<_>>>()?;
                    self.graph.origin = self.origin(path, owner);
                    self.graph.coreir_primitive(primitive, &operands, leaves[leaf].width, self.approximate)?
                }
            },
        };
        self.drivers.insert(key, Some(value));
        Ok(value)
    }
}

impl Dataflow {
    fn bits_of(&mut self, whole: Narrow, low: u32, width: u32) -> Narrow {
        if width == whole.width {
            return whole;
        }
        let lowered = self.with(Lshr, whole.value, low.into());
        self.truncated(lowered, width)
    }

    fn concatenated(&mut self, high: Narrow, low: Narrow) -> Narrow {
        let (upper, lower) = (self.low_bits(high), self.extended(false, low));
        let raised = self.with(Shl, upper, low.width.into());
        Narrow::new(self.binary(Or, raised, lower), high.width + low.width)
    }

    fn selected(&mut self, choices: &[Narrow], selector: Narrow) -> Narrow {
        if let [only] = choices {
            return *only;
        }
        let (lower, upper) = choices.split_at(choices.len().next_power_of_two() / 2);
        let (condition, if_set, if_clear) = (
            self.bits_of(selector, lower.len().ilog2(), 1),
            self.selected(upper, selector),
            self.selected(lower, selector),
        );
        self.choose(condition, if_set, if_clear)
    }

    fn coreir_primitive(
        &mut self,
        primitive: &coreir::Primitive,
        operands: &[Narrow],
        width: u32,
        approximate: bool,
    ) -> Result<Narrow> {
        let operator = primitive.operator.as_str();
        let unsupported = Error::bad_input(&self.origin.place, format!("{} cannot be compiled here", primitive.name));
        let (Some(&a), Some(&b)) = (operands.first(), operands.last()) else {
            return Ok(self.narrow_constant(width, primitive.value.as_ref().ok_or(unsupported)?.low_u64()));
        };
        if operator.starts_with('f') {
            self.require_floats(&primitive.name)?;
        }
        let (zero, ones) = (self.narrow_constant(a.width, 0), self.narrow_constant(a.width, u64::MAX));
        Ok(match operator {
            "wire" => a,
            "not" => self.integer(Xor, a, ones),
            "neg" => self.integer(Sub, zero, a),
            "abs" => self.absolute(a),
            "absd" => {
                let difference = self.integer(Sub, a, b);
                self.absolute(difference)
            }
            "xnor" => {
                let differ = self.integer(Xor, a, b);
                self.integer(Xor, differ, ones)
            }
            "neq" => self.integer(Ne, a, b),
            "ugt" => self.integer(Ult, b, a),
            "uge" => self.integer(Ule, b, a),
            "sgt" => self.integer(Slt, b, a),
            "sge" => self.integer(Sle, b, a),
            "mux" => self.choose(b, operands[1], a),
            "muxn" => self.selected(&operands[..operands.len() - 1], b),
            "slice" => self.bits_of(a, primitive.low, width),
            "concat" => self.concatenated(b, a),
            "zext" | "sext" => self.widened(operator == "sext", a, width),
            "mult_middle" => {
                let factors = [a, b].map(|factor| self.extended(true, factor));
                let middle = self.product_bits(true, factors, (width / 2).into());
                self.truncated(middle, width)
            }
            "rom2" if self.as_constant(b.value) == Some(1) => {
                let address = self.low_bits(a);
                let word = self.look_up(primitive.contents.as_deref().unwrap_or_default(), address)?;
                self.truncated(word, width)
            }
            "fneg" => Narrow::new(self.with(Xor, a.value, float::SIGN), width),
            "fabs" => Narrow::new(self.with(And, a.value, !float::SIGN), width),
            "fneq" => Narrow::new(self.compare_floats(UNORDERED | LESS | GREATER, a.value, b.value), width),
            "fle" => Narrow::new(self.compare_floats(LESS | EQUAL, a.value, b.value), width),
            "fgt" => Narrow::new(self.compare_floats(GREATER, a.value, b.value), width),
            "fge" => Narrow::new(self.compare_floats(GREATER | EQUAL, a.value, b.value), width),
            "fdiv" => Narrow::new(self.approximation(approximate, BlackBox::Div, &[a.value, b.value])?, width),
            "fexp" => Narrow::new(self.approximation(approximate, BlackBox::Exp, &[a.value])?, width),
            "fsqrt" => Narrow::new(self.approximation(approximate, BlackBox::Sqrt, &[a.value])?, width),
            _ => self.reduction(Primitive::named(operator).ok_or(unsupported)?, operands),
        })
    }

    /// A tree with three branches to a node, since a PE adds three words at once.
    fn reduction(&mut self, primitive: Primitive, operands: &[Narrow]) -> Narrow {
        let mut pending = std::collections::VecDeque::from(operands.to_vec());
        while pending.len() > 1 {
            let group: Vec<Narrow> = pending.drain(..pending.len().min(3)).collect();
            pending.extend(group.into_iter().reduce(|left, right| self.integer(primitive, left, right)));
        }
        pending[0]
    }
}
