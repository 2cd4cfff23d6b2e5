//! Seeded random pipelines over small images. They have no poison and no undefined behaviour: every access is in
//! bounds, and every stage writes the whole of the image that it makes.

mod stages;

use std::ops::RangeInclusive;

use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use stages::STAGES;

/// No stage enlarges an image that is already this tall or wide.
const LARGE: i64 = 14;

/// Rows, then columns.
type Pair = [i64; 2];

#[derive(Clone, Copy)]
struct Image {
    id: usize,
    size: Pair,
    bits: u32,
}

impl Image {
    fn memref(self) -> String {
        format!("memref<{}x{}xi{}>", self.size[0], self.size[1], self.bits)
    }
}

/// `scale * index + offset`, with no idle terms.
fn affine(index: &str, scale: i64, offset: i64) -> String {
    let scaled = if scale == 1 { index.into() } else { format!("{index} * {scale}") };
    match offset {
        0 => scaled,
        1.. => format!("{scaled} + {offset}"),
        _ => format!("{scaled} - {}", -offset),
    }
}

/// Two subscripts, with `along` in the place of `axis`.
fn oriented(axis: usize, along: &str, across: &str) -> [String; 2] {
    (if axis == 0 { [along, across] } else { [across, along] }).map(String::from)
}

/// The lower bounds of a nest of `%y` and `%x`.
#[derive(Clone, Copy)]
struct Nest(Pair);

impl Nest {
    /// Subscripts that begin at `offset` and advance by `scale`.
    fn strided(self, scale: Pair, offset: Pair) -> [String; 2] {
        [0, 1].map(|axis| affine(["%y", "%x"][axis], scale[axis], offset[axis] - scale[axis] * self.0[axis]))
    }

    fn shifted(self, offset: Pair) -> [String; 2] {
        self.strided([1, 1], offset)
    }

    fn here(self) -> [String; 2] {
        self.shifted([0, 0])
    }
}

struct Writer {
    random: Pcg64,
    globals: Vec<String>,
    lines: Vec<String>,
    depth: usize,
    images: Vec<Image>,
    inputs: usize,
    /// For each image, whether a later stage reads what was last written to it.
    consumed: Vec<bool>,
}

/// Text, values and loops. All arithmetic of a stage has the width of the image that it writes.
impl Writer {
    fn number(&mut self, range: RangeInclusive<i64>) -> i64 {
        self.random.random_range(range)
    }

    fn chance(&mut self, one_in: u32) -> bool {
        self.random.random_ratio(1, one_in)
    }

    fn pick(&mut self, names: &'static str) -> &'static str {
        names.split(' ').collect_vec().choose(&mut self.random).unwrap()
    }

    fn width(&mut self) -> u32 {
        if self.chance(3) { 8 } else { 16 }
    }

    fn line(&mut self, text: String) {
        self.lines.push("  ".repeat(self.depth) + &text);
    }

    fn op(&mut self, text: String) -> String {
        let name = format!("%v{}", self.lines.len());
        self.line(format!("{name} = {text}"));
        name
    }

    fn constant(&mut self, range: RangeInclusive<i64>, bits: u32) -> String {
        let value = self.number(range);
        self.op(format!("arith.constant {value} : i{bits}"))
    }

    /// A constant global of one or two dimensions: its value and its type.
    fn table(&mut self, shape: &[i64], range: RangeInclusive<i64>, bits: u32) -> (String, String) {
        let mut row = |count: i64| format!("[{}]", (0..count).map(|_| self.number(range.clone())).join(", "));
        let entries = match *shape {
            [rows, columns] => format!("[{}]", (0..rows).map(|_| row(columns)).join(", ")),
            _ => row(shape[0]),
        };
        let (id, memref) = (self.globals.len(), format!("memref<{}xi{bits}>", shape.iter().join("x")));
        self.globals.push(format!("memref.global \"private\" constant @table{id} : {memref} = dense<{entries}>\n"));
        (self.op(format!("memref.get_global @table{id} : {memref}")), memref)
    }

    fn image(&mut self, size: Pair) -> Image {
        let image = Image { id: self.images.len(), size, bits: self.width() };
        self.images.push(image);
        self.consumed.push(false);
        image
    }

    /// Mostly the latest image, so that pipelines are deep.
    fn source(&mut self) -> Image {
        let any = *self.images.choose(&mut self.random).unwrap();
        let image = if self.chance(3) { any } else { *self.images.last().unwrap() };
        self.consumed[image.id] = true;
        image
    }

    fn load(&mut self, image: Image, [row, column]: &[String; 2], bits: u32) -> String {
        let value = self.op(format!("affine.load %m{}[{row}, {column}] : {}", image.id, image.memref()));
        if image.bits == bits {
            return value;
        }
        let cast = if image.bits < bits { self.pick("extsi extui") } else { "trunci" };
        self.op(format!("arith.{cast} {value} : i{} to i{bits}", image.bits))
    }

    fn store(&mut self, value: &str, image: Image, [row, column]: &[String; 2]) {
        self.line(format!("affine.store {value}, %m{}[{row}, {column}] : {}", image.id, image.memref()));
    }

    fn block(&mut self, header: String, body: impl FnOnce(&mut Self)) {
        self.line(header + " {");
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.line("}".into());
    }

    fn repeat(&mut self, index: &str, from: i64, to: i64, step: i64, body: impl FnOnce(&mut Self)) {
        let step = if step == 1 { String::new() } else { format!(" step {step}") };
        self.block(format!("affine.for {index} = {from} to {to}{step}"), body);
    }

    /// A loop that carries one value.
    fn fold(
        &mut self,
        index: &str,
        count: i64,
        initial: &str,
        bits: u32,
        body: impl FnOnce(&mut Self, &str) -> String,
    ) -> String {
        let [result, carried] = ["v", "carried"].map(|stem| format!("%{stem}{}", self.lines.len()));
        let header =
            format!("{result} = affine.for {index} = 0 to {count} iter_args({carried} = {initial}) -> i{bits}");
        self.block(header, |w| {
            let next = body(w, &carried);
            w.line(format!("affine.yield {next} : i{bits}"));
        });
        result
    }

    /// Loops over `size` points, sometimes not from zero, and sometimes column by column.
    fn nest(&mut self, size: Pair, body: impl FnOnce(&mut Self, Nest)) {
        let from = [0, 1].map(|_| if self.chance(4) { self.number(-2..=3) } else { 0 });
        let (outer, inner) = if self.chance(10) { (1, 0) } else { (0, 1) };
        self.repeat(["%y", "%x"][outer], from[outer], from[outer] + size[outer], 1, |w| {
            w.repeat(["%y", "%x"][inner], from[inner], from[inner] + size[inner], 1, |w| body(w, Nest(from)));
        });
    }

    /// A new image, each pixel of which `pixel` computes at the given width.
    fn map(&mut self, size: Pair, pixel: impl FnOnce(&mut Self, Nest, u32) -> String) -> Image {
        let image = self.image(size);
        self.nest(size, |w, nest| {
            let value = pixel(w, nest, image.bits);
            let value = w.vary(value, image.bits);
            w.store(&value, image, &nest.here());
        });
        image
    }

    /// Mostly by an operation that loses nothing, so that a wrong operand shows in the outputs.
    fn combine(&mut self, a: &str, b: &str, bits: u32) -> String {
        let name = self.pick("addi addi addi addi subi subi subi xori xori muli maxsi minui");
        self.op(format!("arith.{name} {a}, {b} : i{bits}"))
    }

    /// Half of the time, some function of `value` and of `%y` and `%x`.
    fn vary(&mut self, value: String, bits: u32) -> String {
        let index = self.pick("%y %x");
        let other = match self.number(0..=13) {
            0 | 1 => self.constant(1..=127, bits),
            2 => {
                let (distance, shift) = (self.constant(1..=5, bits), self.pick("shli shrui shrsi"));
                self.op(format!("arith.{shift} {value}, {distance} : i{bits}"))
            }
            3 => return self.op(format!("math.absi {value} : i{bits}")),
            4 => self.op(format!("arith.index_cast {index} : index to i{bits}")),
            5 => {
                let expression = *["x mod 2", "(x + y) mod 3", "y floordiv 2", "x ceildiv 3", "y * 2 - x"]
                    .choose(&mut self.random)
                    .unwrap();
                let place = self.op(format!("affine.apply affine_map<(y, x) -> ({expression})>(%y, %x)"));
                let (limit, predicate) = (self.number(0..=2), self.pick("eq ne slt sge"));
                let limit = self.op(format!("arith.constant {limit} : index"));
                let holds = self.op(format!("arith.cmpi {predicate}, {place}, {limit} : index"));
                let other = self.constant(1..=127, bits);
                let other = self.combine(&value, &other, bits);
                return self.op(format!("arith.select {holds}, {value}, {other} : i{bits}"));
            }
            6 => {
                let entries = 1 << self.number(2..=6);
                let (table, memref) = self.table(&[entries], -128..=127, bits);
                let mask = self.constant(entries - 1..=entries - 1, bits);
                let (low, cast) =
                    (self.op(format!("arith.andi {value}, {mask} : i{bits}")), self.pick("index_cast index_castui"));
                let entry = self.op(format!("arith.{cast} {low} : i{bits} to index"));
                self.op(format!("memref.load {table}[{entry}] : {memref}"))
            }
            _ => return value,
        };
        self.combine(&value, &other, bits)
    }

    /// The size and the stride of a window on `source`, and the number of places that it takes.
    fn window(&mut self, source: Image) -> [Pair; 3] {
        let window = source.size.map(|extent| self.number(1..=4).min(3).min(extent));
        let stride = source.size.map(|extent| if extent > 5 && self.chance(4) { self.number(2..=3) } else { 1 });
        [window, stride, [0, 1].map(|axis| (source.size[axis] - window[axis]) / stride[axis] + 1)]
    }
}

pub fn pipeline(seed: u64) -> String {
    let mut writer = Writer {
        random: Pcg64::seed_from_u64(seed),
        globals: Vec::new(),
        lines: Vec::new(),
        depth: 1,
        images: Vec::new(),
        inputs: if seed % 3 == 2 { 2 } else { 1 },
        consumed: Vec::new(),
    };
    for _ in 0..writer.inputs {
        let size = [writer.number(5..=10), writer.number(6..=13)];
        writer.image(size);
    }
    let total = STAGES.iter().map(|stage| stage.2).sum();
    for _ in 0..writer.number(1..=5) {
        let mut choices = STAGES.iter().flat_map(|stage| std::iter::repeat_n(stage, stage.2 as usize));
        let (stage, name, _) = choices.nth(writer.random.random_range(0u32..total) as usize).unwrap();
        let source = writer.source();
        writer.line(format!("// {name} %m{}", source.id));
        stage(&mut writer, source);
    }
    // What no stage reads is an output, and so is some of the rest.
    let (mut arguments, mut allocations, mut releases) = (Vec::new(), String::new(), String::new());
    for image in writer.images.clone() {
        let (id, memref) = (image.id, image.memref());
        if id < writer.inputs || !writer.consumed[id] || writer.chance(8) {
            arguments.push(format!("%m{id}: {memref}"));
        } else if writer.chance(4) {
            allocations += &format!("  %m{id} = memref.alloca() : {memref}\n");
        } else {
            allocations += &format!("  %m{id} = memref.alloc() : {memref}\n");
            releases += &format!("  memref.dealloc %m{id} : {memref}\n");
        }
    }
    let (globals, arguments, body) = (writer.globals.concat(), arguments.join(", "), writer.lines.join("\n"));
    format!("{globals}func.func @pipeline({arguments}) {{\n{allocations}{body}\n{releases}  return\n}}\n")
}
