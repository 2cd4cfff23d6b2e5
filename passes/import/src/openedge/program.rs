//! The instructions of all PEs, from a file of assembly or of bitstreams.

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;

use super::instruction::{Instruction, Neighbour, Opcode, Operand};

/// Of the program counter as upstream builds it. Longer assembly is for a larger memory.
const USUAL_STEPS: usize = 32;
const MAX_STEPS: usize = 1024;
/// Of rows, and of columns.
pub const MAX_SIDE: usize = 32;
const WORDS_IN_ROW: usize = 128;

pub struct Program {
    pub rows: usize,
    pub columns: usize,
    /// For each step, the PEs row by row.
    pub steps: Vec<Vec<Instruction>>,
    /// Whether the last step is the `EXIT` that upstream's encoder adds.
    pub has_added_exit: bool,
    pub place: Place,
}

fn lines(text: &Text) -> impl Iterator<Item = &str> + Clone {
    text.contents().split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty())
}

fn words(line: &str) -> impl Iterator<Item = &str> + Clone {
    line.split(|letter: char| letter == ',' || letter.is_whitespace()).filter(|word| !word.is_empty())
}

/// The `n` of a line `T = n`.
fn heading(line: &str) -> Option<usize> {
    line.strip_prefix('T')?.trim_start().strip_prefix('=')?.trim_start().parse().ok()
}

fn is_bitstream(text: &Text) -> bool {
    ["kmem:", "imem:"].iter().any(|key| text.contents().trim_start().starts_with(key))
}

pub fn is_program(text: &Text) -> bool {
    is_bitstream(text) || lines(text).any(|line| heading(line) == Some(0))
}

impl Program {
    /// `size` is the rows and columns that a binding states. Without, the array is square.
    pub fn parse(text: &Text, size: Option<[usize; 2]>) -> Result<Self> {
        let program = if is_bitstream(text) { bitstream(text)? } else { assembly(text, size)? };
        // The torus closes around the whole array, so a kernel on some of its columns has other neighbours at its sides.
        let mismatch = match size {
            Some([rows, columns]) if [rows, columns] != [program.rows, program.columns] => {
                format!("the binding for {rows} x {columns}")
            }
            None if program.rows != program.columns => {
                "must use the whole array; if that is not square, a binding must give rows and columns".into()
            }
            _ => return Ok(program),
        };
        let problem = format!("this is for {} x {} PEs, and {mismatch}", program.rows, program.columns);
        Err(Error::bad_input(&text.whole(), problem))
    }

    /// The program counter counts modulo this.
    pub fn period(&self) -> usize {
        self.steps.len().next_power_of_two().max(USUAL_STEPS)
    }

    pub fn target(&self, branch: &Instruction) -> usize {
        branch.immediate.rem_euclid(self.period() as i32) as usize
    }

    pub fn tile(&self, pe: usize) -> Tile {
        Tile { x: (pe % self.columns) as u8, y: (pe / self.columns) as u8 }
    }

    pub fn neighbour(&self, pe: usize, neighbour: Neighbour) -> usize {
        let Self { rows, columns, .. } = *self;
        let (down, right) = match neighbour {
            Neighbour::Own => (0, 0),
            Neighbour::Left => (0, columns - 1),
            Neighbour::Right => (0, 1),
            Neighbour::Top => (rows - 1, 0),
            Neighbour::Bottom => (1, 0),
        };
        (pe / columns + down) % rows * columns + (pe % columns + right) % columns
    }

    /// Each with its step and its PE.
    pub fn instructions(&self) -> impl Iterator<Item = (usize, usize, &Instruction)> + Clone {
        self.steps
            .iter()
            .enumerate()
            .flat_map(|(step, all)| all.iter().enumerate().map(move |(pe, own)| (step, pe, own)))
    }
}

fn bitstream(text: &Text) -> Result<Program> {
    let bad = |part: &str, problem: String| Error::bad_input(&text.place_of(part), problem);
    let (mut memories, mut open) = ([None, None], 0);
    for word in lines(text).flat_map(words) {
        let key = ["kmem:", "imem:"].iter().enumerate().find_map(|(at, key)| Some((at, word.strip_prefix(key)?)));
        if let Some((position, _)) = key {
            open = position;
            if memories[open].replace(Vec::new()).is_some() {
                return Err(bad(word, format!("{} is given twice", &word[..4])));
            }
        }
        let number = key.map_or(word, |(_, rest)| rest);
        if !number.is_empty() {
            let value = super::number(number).and_then(|value| u32::try_from(value).ok());
            let value = value.ok_or_else(|| bad(number, format!("{number} is no word of 32 bits")))?;
            memories[open].get_or_insert_default().push((value, number));
        }
    }
    let whole = |problem: String| Error::bad_input(&text.whole(), problem);
    let [Some(kernels), Some(code)] = memories else { return Err(whole("a bitstream has kmem: and imem:".into())) };
    let rows = code.len() / WORDS_IN_ROW;
    if !code.len().is_multiple_of(WORDS_IN_ROW) || !(1..=MAX_SIDE).contains(&rows) {
        let count = code.len();
        return Err(whole(format!(
            "imem has {count} words, and must have {WORDS_IN_ROW} for each of 1 to {MAX_SIDE} rows"
        )));
    }
    let &(kernel, spelt) = kernels.get(1).ok_or_else(|| whole("kmem has no kernel 1".into()))?;
    let (count, start, used) = (kernel as usize % USUAL_STEPS + 1, kernel as usize >> 5 & 0x7f, kernel >> 12);
    let columns = used.count_ones() as usize;
    if columns == 0 || used.trailing_ones() as usize != columns {
        return Err(bad(spelt, "the columns of a kernel are one or more ones, from bit 12 up".into()));
    } else if start + count * columns > WORDS_IN_ROW {
        return Err(bad(spelt, format!("this kernel reaches past the {WORDS_IN_ROW} words of a row")));
    } else if count == 1 {
        // The controller stops copying once its counter is at the last step, which here is before any word has arrived.
        return Err(bad(spelt, "the hardware does not load a kernel of one step".into()));
    }
    let instruction = |step: usize, (row, column): (usize, usize)| {
        let (word, spelt) = code[WORDS_IN_ROW * row + start + count * column + step];
        Instruction::decode(word, text.place_of(spelt))
    };
    let step = |step| (0..rows).cartesian_product(0..columns).map(|pe| instruction(step, pe)).collect();
    let steps = (0..count).map(step).collect();
    Ok(Program { rows, columns, steps, has_added_exit: false, place: text.whole() })
}

/// The program is the first run of steps. SAT-MapIt's log has other things before and after it.
fn assembly(text: &Text, size: Option<[usize; 2]>) -> Result<Program> {
    let bad = |part: &str, problem: String| Error::bad_input(&text.place_of(part), problem);
    let starts = lines(text).tuple_windows().filter(|&(line, _)| heading(line) == Some(0));
    if let Some((line, _)) = starts.skip(1).find(|(_, next)| instruction(text, next).is_ok()) {
        return Err(bad(line, "a second program begins here".into()));
    }
    let rest = lines(text).skip_while(|&line| heading(line) != Some(0)).enumerate();
    let rest = rest.take_while(|&(number, line)| number == 0 || heading(line) != Some(0));
    let mut blocks: Vec<(&str, Vec<&str>)> = Vec::new();
    for (_, line) in rest {
        match (heading(line), blocks.len()) {
            (Some(_), MAX_STEPS) => return Err(bad(line, format!("the limit is {MAX_STEPS} steps"))),
            (Some(step), next) if step != next => return Err(bad(line, format!("step {next} must come here"))),
            (Some(_), _) => blocks.push((line, Vec::new())),
            (None, next) => blocks[next - 1].1.push(line),
        }
    }
    let first = blocks.first().ok_or_else(|| Error::bad_input(&text.whole(), "assembly begins with a line T = 0"))?;
    let [rows, columns] = size.unwrap_or([first.1.len().isqrt().clamp(1, MAX_SIDE); 2]);
    let mut steps: Vec<Vec<Instruction>> = Vec::new();
    for (number, (line, own)) in blocks.iter().enumerate() {
        let is_log = |line: &&&str| number + 1 == blocks.len() && instruction(text, line).is_err();
        let count = own.len() - own.iter().skip(rows * columns).rev().take_while(is_log).count();
        if count != rows * columns {
            let hint = if size.is_some() { "" } else { "; a binding can give rows and columns" };
            return Err(bad(line, format!("this step has {count} lines, for {rows} x {columns} PEs{hint}")));
        }
        steps.push(own[..count].iter().map(|line| instruction(text, line)).try_collect()?);
    }
    let has_added_exit = steps.iter().flatten().all(|own| own.opcode != Opcode::Exit);
    if has_added_exit {
        let own = |pe| Instruction::plain(if pe == 0 { Opcode::Exit } else { Opcode::Nop }, text.whole());
        steps.push((0..rows * columns).map(own).collect());
    }
    Ok(Program { rows, columns, steps, has_added_exit, place: text.whole() })
}

fn instruction(text: &Text, line: &str) -> Result<Instruction> {
    let bad = |part: &str, problem: String| Error::bad_input(&text.place_of(part), problem);
    let mut words = words(line);
    let name = words.next().unwrap_or(line);
    let opcode = Opcode::named(name).ok_or_else(|| bad(name, format!("{name} is no operation")))?;
    let mut own = Instruction::plain(opcode, text.place_of(line));
    let given = words.clone().count();
    let mut next = |what: &str, fits: fn(Operand) -> bool| {
        let word = words.next().ok_or_else(|| bad(line, format!("{name} lacks {what}")))?;
        Operand::named(word).filter(|&operand| fits(operand)).ok_or_else(|| bad(word, format!("{word} is not {what}")))
    };
    let is_own = |operand| matches!(operand, Operand::Register(_) | Operand::Output(Neighbour::Own));
    if opcode.has_destination()
        && let Operand::Register(number) = next("ROUT or a register", is_own)?
    {
        own.register = Some(number);
    }
    for (operand, _) in own.operands.iter_mut().zip(opcode.reads()).filter(|&(_, is_read)| is_read) {
        *operand = next("an operand", |_| true)?;
    }
    if opcode.is_selection() {
        // Compigra names a register for the PE's own flags.
        let source = next("a source of flags", |operand| !matches!(operand, Operand::Number(_)))?;
        own.flags = Some(if let Operand::Output(neighbour) = source { neighbour } else { Neighbour::Own });
    } else if opcode.is_stream() && given == 1 {
        own.immediate = super::WORD_BYTES as i32;
    } else if (opcode.is_stream() || opcode.is_branch())
        && let Operand::Number(number) = next("a number", |operand| matches!(operand, Operand::Number(_)))?
    {
        own.immediate = number;
    }
    words.next().map_or(Ok(own), |extra| Err(bad(extra, format!("{name} has no further operand"))))
}
