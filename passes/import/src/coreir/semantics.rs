//! What each primitive and each declared PE computes.

use cgra_tv_fabric::pe::{Pe, Pin, Wiring};
use cgra_tv_ir::circuit::{Builder, Circuit, Netlist};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::float::Float;
use cgra_tv_ir::term::{BlackBox, Op, Term, Terms};

use super::meaning::{Elaboration, OPEN_CONFIGURATION, Reading, Wire};
use super::{Leaf, Primitive, Role};

/// The PE that has exactly these ports, less any that are left out.
pub fn pe_with_ports(ports: &[Leaf]) -> Option<Pe> {
    let pe = Pe::with_instruction_width(ports.iter().find(|leaf| leaf.name == "inst")?.width)?;
    let is_known = |leaf: &Leaf| match (leaf.role, leaf.name.as_str(), leaf.width) {
        (Role::Clock, "CLK", _)
        | (Role::Reset, "ASYNCRESET", _)
        | (Role::Input, "inst", _)
        | (Role::Input, "clk_en", 1) => true,
        (Role::Output, "O0", 16) | (Role::Output, "O1", 1) => true,
        (Role::Output, "O2" | "O3" | "O4", 16) => pe == Pe::Lassen84,
        (Role::Output, "O2", 32) | (Role::Input, "config_addr" | "config_data" | "config_en", _) => pe == Pe::Lassen67,
        (role, name, width) => {
            role == Role::Input && pe.pins().any(|pin| pin.name() == name && pe.width(pin.network()) == width)
        }
    };
    ports.iter().all(is_known).then_some(pe)
}

impl Elaboration<'_> {
    /// The input called `name` of the cell that owns `wire`.
    fn port(&self, builder: &mut Builder<Self>, wire: Wire, name: &str) -> Option<Term> {
        let leaves = self.module(wire).leaves(wire.owner);
        let leaf = leaves.iter().position(|leaf| leaf.name == name)?;
        Some(builder.wire(Wire { leaf, ..wire }, leaves[leaf].width))
    }

    fn is_connected(&self, wire: Wire, name: &str) -> bool {
        let module = self.module(wire);
        let leaf = module.leaves(wire.owner).iter().position(|leaf| leaf.name == name);
        leaf.is_some_and(|leaf| !module.drivers(wire.owner, leaf).is_empty())
    }

    /// Refuses a cell whose port `name` is connected, but not to `modelled`.
    fn require(&mut self, builder: &mut Builder<Self>, wire: Wire, name: &str, modelled: Term) -> Result<()> {
        let Some(port) = self.port(builder, wire, name).filter(|_| self.is_connected(wire, name)) else {
            return Ok(());
        };
        match builder.resolve(self, port)? == modelled {
            true => Ok(()),
            false => Err(Error::unmodelled(
                &self.label(wire).place,
                format!("what drives {}.{name} is not modelled", self.path(wire)),
            )),
        }
    }

    pub fn pe(&mut self, builder: &mut Builder<Self>, wire: Wire, pe: Pe) -> Result<Term> {
        let (name, leaves) = (self.path(wire), self.module(wire).leaves(wire.owner));
        self.require(builder, wire, "CLK", self.clock)?;
        self.require(builder, wire, "config_en", builder.terms().truth(false))?;
        let instruction = self.port(builder, wire, "inst").expect("a PE has an instruction");
        let instruction = builder.resolve(self, instruction)?;
        let pins = Pin::ALL.map(|pin| {
            self.port(builder, wire, pin.name())
                .unwrap_or_else(|| builder.circuit.open(pin.name(), pe.width(pin.network())))
        });
        let [clock_enable, reset] = [("clk_en", true), ("ASYNCRESET", false)]
            .map(|(name, default)| self.port(builder, wire, name).unwrap_or(builder.terms().truth(default)));
        let wiring = Wiring { instruction, pins, clock_enable, reset, starts_from_reset: true };
        let reads_register = |instruction| pe.pins().any(|pin| pe.operand(&instruction, pin).reads_register());
        let is_bus_open = leaves.iter().any(|leaf| leaf.name == "config_en") && !self.is_connected(wire, "config_en");
        if is_bus_open && builder.terms().as_constant(instruction).is_none_or(reads_register) {
            builder.circuit.note(OPEN_CONFIGURATION);
        }
        let instance = pe.instantiate(&mut builder.circuit, &name, wiring);
        for (leaf, port) in leaves.iter().enumerate().filter(|(_, port)| port.role == Role::Output) {
            let value = match port.name.as_str() {
                "O0" => instance.results[0],
                "O1" => instance.results[1],
                _ if pe != Pe::Lassen84 => builder.circuit.open(&format!("the read-back of {name}"), port.width),
                number => instance.registers[usize::from(number.as_bytes()[1] - b'2')],
            };
            self.known.insert(Wire { leaf, ..wire }, value);
        }
        Ok(self.known[&wire])
    }

    pub fn primitive(&mut self, builder: &mut Builder<Self>, wire: Wire, primitive: &Primitive) -> Result<Term> {
        let leaves = self.module(wire).leaves(wire.owner);
        let result = &leaves[wire.leaf];
        let inputs = leaves.iter().enumerate().filter(|(_, leaf)| leaf.role == Role::Input);
        let inputs: Vec<Term> = inputs.map(|(leaf, port)| builder.wire(Wire { leaf, ..wire }, port.width)).collect();
        self.require(builder, wire, "clk", self.clock)?;
        if primitive.name.starts_with("float_DW") {
            self.require(builder, wire, "rnd", builder.terms().number(3, 0))?;
        }
        Ok(match primitive.operator.as_str() {
            _ if result.name == "status" => {
                return Err(Error::unmodelled(&self.label(wire).place, "a float unit's status is not modelled"));
            }
            "undriven" => builder.circuit.open(&self.path(wire), result.width),
            "reg" | "reg_arst" => self.register(builder, wire, primitive, inputs[0]),
            "rom2" => self.rom(builder, wire, primitive, inputs[0], inputs[1])?,
            _ => combinational(&mut builder.circuit, primitive, &inputs, result.width),
        })
    }

    fn register(&mut self, builder: &mut Builder<Self>, wire: Wire, primitive: &Primitive, input: Term) -> Term {
        let state = builder.circuit.register(&self.path(wire), primitive.width, primitive.value.clone());
        let [enable, clear, arst, rst] = ["en", "clr", "arst", "rst"].map(|name| self.port(builder, wire, name));
        let reset = arst.or(rst);
        let initial = match &primitive.value {
            Some(value) => builder.terms().constant(value),
            None => builder.circuit.open(&format!("the reset value of {}", self.path(wire)), primitive.width),
        };
        let terms = builder.terms();
        // The clear lies behind the enable, and gives 0 whatever the initial value is.
        let input = clear.map_or(input, |clear| terms.ite(clear, terms.number_like(input, 0), input));
        let unless_reset = |value| reset.map_or(value, |reset| terms.ite(reset, initial, value));
        let (next, output) =
            (unless_reset(enable.map_or(input, |enable| terms.ite(enable, input, state))), unless_reset(state));
        builder.circuit.set_next(state, next);
        output
    }

    fn rom(
        &mut self,
        builder: &mut Builder<Self>,
        wire: Wire,
        rom: &Primitive,
        address: Term,
        enable: Term,
    ) -> Result<Term> {
        let words = rom.contents.as_deref().expect("a ROM has contents");
        let (circuit, size) = (&mut builder.circuit, words.len().next_power_of_two().max(2));
        let address = circuit.terms.slice(address, 0, size.ilog2());
        let entries = (0..size).map(|index| words.get(index).copied().unwrap_or(0)).collect();
        let mut value = circuit.terms.lookup(entries, rom.width, address);
        if words.len() < size {
            circuit.note("a ROM's words past its depth are unspecified");
            let is_past = circuit.terms.ult(circuit.terms.number_like(address, words.len() as u64 - 1), address);
            value = circuit.unspecified_if(is_past, "a word past the depth of a ROM", value, None);
        }
        if self.reading == Reading::Source {
            return match builder.resolve(self, enable)? == builder.terms().truth(true) {
                true => Ok(value),
                false => {
                    Err(Error::unmodelled(&self.label(wire).place, "the ren of a ROM in an untimed kernel must be 1"))
                }
            };
        }
        let state = circuit.register(&format!("the output of {}", self.path(wire)), rom.width, None);
        circuit.set_next(state, circuit.terms.ite(enable, value, state));
        Ok(state)
    }
}

/// Where a primitive's result is not specified.
struct Unspecified {
    condition: Term,
    what: &'static str,
    /// What it may then be besides the usual result, or `None` for anything.
    other: Option<Term>,
    note: &'static str,
}

fn unspecified_case(t: &Terms, primitive: &Primitive, inputs: &[Term], usual: Term) -> Option<Unspecified> {
    let (&[a, b], float) = (inputs.first_chunk()?, Float(t));
    match primitive.operator.as_str() {
        "udiv" | "urem" | "sdiv" | "srem" => Some(Unspecified {
            condition: t.equals(b, 0),
            what: "a division by zero",
            other: None,
            note: "a division by zero may give any word",
        }),
        "fmin" | "fmax" => Some(Unspecified {
            condition: t.or(float.unordered(a, b), float.both_zero(a, b)),
            what: "an extremum of floats without an order",
            other: Some(t.ite(t.eq(usual, a), b, a)),
            note: "float.min and float.max may give either operand for a NaN, and for -0 against +0",
        }),
        _ => None,
    }
}

fn combinational(circuit: &mut Circuit, primitive: &Primitive, inputs: &[Term], width: u32) -> Term {
    let t = &circuit.terms;
    if let Some(value) = &primitive.value {
        return t.constant(value);
    }
    let usual = total(t, primitive, inputs, width);
    let Some(Unspecified { condition, what, other, note }) = unspecified_case(t, primitive, inputs, usual) else {
        return usual;
    };
    circuit.note(note);
    circuit.unspecified_if(condition, what, usual, other)
}

impl Primitive {
    /// The result of one without state, with new variables that choose what is not specified. Where they are 0, it is
    /// the usual one.
    pub fn result(&self, t: &Terms, inputs: &[Term], width: u32) -> Term {
        if let Some(value) = &self.value {
            return t.constant(value);
        }
        let usual = total(t, self, inputs, width);
        let Some(Unspecified { condition, other, .. }) = unspecified_case(t, self, inputs, usual) else { return usual };
        t.ite(t.and(condition, t.variable(1)), other.unwrap_or_else(|| t.variable(width)), usual)
    }
}

fn total(t: &Terms, primitive: &Primitive, inputs: &[Term], width: u32) -> Term {
    let (operator, float) = (primitive.operator.as_str(), Float(t));
    let (a, b) = (inputs[0], *inputs.get(1).unwrap_or(&inputs[0]));
    let signed = operator.starts_with('s');
    let op = match operator {
        "add" => Op::Add,
        "sub" => Op::Sub,
        "mul" => Op::Mul,
        "and" => Op::And,
        "or" => Op::Or,
        "xor" => Op::Xor,
        "shl" => Op::Shl,
        "lshr" => Op::Lshr,
        "ashr" => Op::Ashr,
        "udiv" => Op::Udiv,
        "urem" => Op::Urem,
        "sdiv" => Op::Sdiv,
        "srem" => Op::Srem,
        "umin" => Op::Umin,
        "umax" => Op::Umax,
        "smin" => Op::Smin,
        "smax" => Op::Smax,
        _ => {
            return match operator {
                "wire" => a,
                "not" => t.not(a),
                "neg" => t.neg(a),
                "abs" => t.abs(a),
                "absd" => t.abs(t.sub(a, b)),
                "xnor" => t.not(t.xor(a, b)),
                "mult_middle" => t.slice(t.mul(t.sext(a, 2 * width), t.sext(b, 2 * width)), width / 2, width),
                "eq" => t.eq(a, b),
                "neq" => t.ne(a, b),
                "ult" | "slt" => t.less(signed, a, b),
                "ugt" | "sgt" => t.less(signed, b, a),
                "ule" | "sle" => t.at_most(signed, a, b),
                "uge" | "sge" => t.at_most(signed, b, a),
                "mux" => t.ite(inputs[2], b, a),
                "muxn" => select(t, &inputs[..inputs.len() - 1], inputs[inputs.len() - 1]),
                "slice" => t.slice(a, primitive.low, width),
                "concat" => t.concat(b, a),
                "zext" | "sext" => t.extend(signed, a, width),
                "fadd" => t.apply(BlackBox::Add, &[a, b]),
                "fmul" => t.apply(BlackBox::Mul, &[a, b]),
                "fdiv" => t.apply(BlackBox::Div, &[a, b]),
                "fexp" => t.apply(BlackBox::Exp, &[a]),
                "fsqrt" => t.apply(BlackBox::Sqrt, &[a]),
                "fsub" => float.sub(a, b),
                "fneg" => float.neg(a),
                "fabs" => float.abs(a),
                "fmin" => float.min(a, b),
                "fmax" => float.max(a, b),
                "feq" => float.equal(a, b),
                "fneq" => t.not(float.equal(a, b)),
                "flt" => float.less(a, b),
                "fgt" => float.less(b, a),
                "fle" => t.or(float.less(a, b), float.equal(a, b)),
                "fge" => t.or(float.less(b, a), float.equal(a, b)),
                _ => unreachable!("{} has ports but no meaning", primitive.name),
            };
        }
    };
    inputs.iter().copied().reduce(|left, right| t.binary(op, left, right)).expect("an operand")
}

/// A tree of multiplexers, as CoreIR builds it.
fn select(t: &Terms, choices: &[Term], selector: Term) -> Term {
    if let [only] = choices {
        return *only;
    }
    let (lower, upper) = choices.split_at(choices.len().next_power_of_two() / 2);
    t.ite(t.bit(selector, lower.len().ilog2()), select(t, upper, selector), select(t, lower, selector))
}
