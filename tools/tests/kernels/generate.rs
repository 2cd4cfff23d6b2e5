//! Seeded random kernels over `arith` that have no poison and no undefined behaviour.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

pub struct Kernel {
    pub text: String,
    pub inputs: Vec<&'static str>,
    pub outputs: Vec<&'static str>,
}

pub fn width(value_type: &str) -> u32 {
    value_type.trim_start_matches(char::is_alphabetic).parse().unwrap()
}

/// Bits for a value of `value_type`, often at a corner.
pub fn sample(value_type: &str, random: &mut Pcg64) -> u64 {
    let (top, noise) = (1u64 << (width(value_type) - 1), random.random::<u64>());
    let corners = match value_type {
        "bf16" => [0, 0x8000, 0x7f80, 0xff80, 0x7fc0, 0x3f80, noise & 0x81ff | 0x4000],
        _ => [0, 1, top, top - 1, u64::MAX, noise % 8, noise % 300],
    };
    (if random.random() { noise >> 8 } else { *corners.choose(random).unwrap() }) & (2 * top - 1)
}

struct Writer {
    random: Pcg64,
    lines: Vec<String>,
    values: Vec<(String, &'static str)>,
}

impl Writer {
    fn op(&mut self, text: String) -> String {
        let name = format!("%v{}", self.lines.len());
        self.lines.push(format!("{name} = {text}"));
        name
    }

    fn constant(&mut self, bits: u64, t: &str) -> String {
        self.op(format!("arith.constant {bits:#x} : {t}"))
    }

    /// Mostly a recent value, so that kernels are deep.
    fn operand(&mut self, t: &'static str) -> String {
        let recent: Vec<_> = self.values.iter().rev().filter(|value| value.1 == t).take(5).cloned().collect();
        match recent.choose(&mut self.random).filter(|_| self.random.random_ratio(5, 6)) {
            Some(value) => value.0.clone(),
            None => {
                let bits = sample(t, &mut self.random);
                self.constant(bits, t)
            }
        }
    }

    fn pick(&mut self, names: &'static str) -> &'static str {
        names.split(' ').collect::<Vec<_>>().choose(&mut self.random).unwrap()
    }

    fn integer(&mut self, t: &'static str) -> (String, &'static str) {
        let (a, b, bits) = (self.operand(t), self.operand(t), width(t));
        let text = match self.random.random_range(0..24) {
            0..=6 => format!("arith.{} {a}, {b} : {t}", self.pick("addi addi subi muli")),
            7..=10 => format!("arith.{} {a}, {b} : {t}", self.pick("andi ori xori minsi maxsi minui maxui")),
            11 | 12 => {
                let distance = self.random.random_range(0..bits).into();
                let mut distance = self.constant(distance, t);
                if self.random.random() {
                    distance = self.op(format!("arith.minui {b}, {distance} : {t}"));
                }
                format!("arith.{} {a}, {distance} : {t}", self.pick("shli shrui shrsi"))
            }
            13..=15 => {
                return (
                    format!("arith.cmpi {}, {a}, {b} : {t}", self.pick("eq ne slt sle sgt sge ult ule ugt uge")),
                    "i1",
                );
            }
            16 | 17 => format!("arith.select {}, {a}, {b} : {t}", self.operand("i1")),
            18 | 19 => match self.pick("i1 i5 i8 i16") {
                other if width(other) > bits => {
                    return (format!("arith.{} {a} : {t} to {other}", self.pick("extsi extui")), other);
                }
                other if width(other) < bits => return (format!("arith.trunci {a} : {t} to {other}"), other),
                _ => format!("math.absi {a} : {t}"),
            },
            20 | 21 => {
                let (extend, wide) = (self.pick("extsi extui"), self.pick("i24 i32 i32 i64"));
                let [a, b] = [a, b].map(|factor| self.op(format!("arith.{extend} {factor} : {t} to {wide}")));
                let distance = self.random.random_range(0..24);
                let (product, distance, shift) = (
                    self.op(format!("arith.muli {a}, {b} : {wide}")),
                    self.constant(distance, wide),
                    self.pick("shrui shrsi"),
                );
                format!(
                    "arith.trunci {} : {wide} to {t}",
                    self.op(format!("arith.{shift} {product}, {distance} : {wide}"))
                )
            }
            22 => {
                let name = self.pick("mulsi_extended mului_extended");
                self.lines.push(format!("%pair{}:2 = arith.{name} {a}, {b} : {t}", self.lines.len()));
                format!("arith.xori %pair{0}#0, %pair{0}#1 : {t}", self.lines.len() - 1)
            }
            _ if bits == 1 => format!("arith.xori {a}, {b} : {t}"),
            _ => {
                // Only one kernel in several has room for long division.
                let number = sample(t, &mut self.random);
                let divisor = if self.lines.len() < 8 { b } else { self.constant(number, t) };
                let two = self.constant(2, t);
                let divisor = self.op(format!("arith.maxsi {divisor}, {two} : {t}"));
                format!(
                    "arith.{} {a}, {divisor} : {t}",
                    self.pick("divui divsi remui remsi ceildivui ceildivsi floordivsi")
                )
            }
        };
        (text, t)
    }

    fn float(&mut self) -> (String, &'static str) {
        let (a, b) = (self.operand("bf16"), self.operand("bf16"));
        match self.random.random_range(0..8) {
            0..=2 => (format!("arith.{} {a}, {b} : bf16", self.pick("addf subf mulf")), "bf16"),
            3 | 4 => (format!("arith.{} {a}, {b} : bf16", self.pick("maximumf minimumf")), "bf16"),
            5 => (format!("arith.select {}, {a}, {b} : bf16", self.operand("i1")), "bf16"),
            6 => (format!("{} {a} : bf16", self.pick("arith.negf math.absf")), "bf16"),
            _ => (
                format!(
                    "arith.cmpf {}, {a}, {b} : bf16",
                    self.pick("oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno")
                ),
                "i1",
            ),
        }
    }
}

pub fn kernel(seed: u64) -> Kernel {
    let mut writer = Writer { random: Pcg64::seed_from_u64(seed), lines: Vec::new(), values: Vec::new() };
    let types = ["i16 i16 i16 i16 i1", "i16 i16 i8 i8 i5 i1", "i16 i8 i1", "bf16 bf16 bf16 i1"][seed as usize % 4];
    let inputs: Vec<&str> = (0..6).map(|_| writer.pick(types)).collect();
    writer.values = inputs.iter().enumerate().map(|(at, &t)| (format!("%in{at}"), t)).collect();
    let arguments = itertools::join(writer.values.iter().map(|(name, t)| format!("{name}: {t}")), ", ");
    for _ in 0..writer.random.random_range(3..30) {
        let (text, t) = match writer.pick(types) {
            "bf16" => writer.float(),
            t => writer.integer(t),
        };
        let name = writer.op(text);
        writer.values.push((name, t));
    }
    let (names, outputs): (Vec<String>, Vec<&str>) = writer.values.iter().rev().take(3).cloned().unzip();
    let (body, names, types) = (writer.lines.join("\n  "), names.join(", "), outputs.join(", "));
    Kernel {
        text: format!("func.func @kernel({arguments}) -> ({types}) {{\n  {body}\n  return {names} : {types}\n}}\n"),
        inputs,
        outputs,
    }
}
