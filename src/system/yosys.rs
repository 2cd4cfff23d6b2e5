//! Verilog, read through Yosys. Its BTOR2 leaves the clocks out, so they are checked on its netlist first.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use tempfile::TempDir;

use super::{System, hazards};
use crate::error::{Error, Place, Result};
use crate::term::{BlackBox, Term, Terms};
use crate::text::Text;

/// The cells of Yosys that have a meaning here. Latches, tri-states and other modules have none.
const MODELLED: &str = "$not $pos $neg $and $or $xor $xnor $reduce_and $reduce_or $reduce_xor $reduce_xnor $reduce_bool \
    $logic_not $logic_and $logic_or $shl $shr $sshl $sshr $shift $shiftx $lt $le $eq $ne $ge $gt $add $sub $mul $div $mod \
    $mux $pmux $dff $adff $memrd $memrd_v2 $memwr_v2 $meminit $meminit_v2";

/// To Yosys an `assign` only joins two wires. With a buffer for each, `check` sees which side is driven, and how often.
const DIRECTIONS: &str = "design -push-copy; insbuf; check -assert; design -pop;";

/// Of the arms of a parallel case that overlap, BTOR2 would take the last. Verilog takes the first.
const FIRST_MATCH: &str = "attrmap -remove parallel_case;";

/// A module as Yosys writes it in JSON.
#[derive(Deserialize)]
pub struct Netlist {
    pub attributes: IndexMap<String, String>,
    pub ports: IndexMap<String, Port>,
    #[serde(default)]
    pub cells: IndexMap<String, Cell>,
}

#[derive(Deserialize)]
pub struct Port {
    pub direction: String,
    pub bits: Vec<Bit>,
}

#[derive(Deserialize)]
pub struct Cell {
    #[serde(rename = "type")]
    pub module: String,
    parameters: IndexMap<String, String>,
    attributes: IndexMap<String, String>,
    #[serde(default)]
    pub port_directions: IndexMap<String, String>,
    pub connections: IndexMap<String, Vec<Bit>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(untagged)]
pub enum Bit {
    Net(u32),
    /// One of `0`, `1`, `x` and `z`.
    Fixed(char),
}

/// Elaborated modules. Yosys works on copies of the files, in a folder of its own.
pub struct Verilog {
    work: TempDir,
    /// Where the user has the files.
    folder: PathBuf,
}

impl Cell {
    /// BTOR2 has a value for a division by 0, and for a select outside its vector.
    fn may_give_x(&self) -> bool {
        let [a, b, y] = ["A", "B", "Y"].map(|port| self.connections.get(port).map_or(&[][..], Vec::as_slice));
        let is_signed = self.parameters.get("B_SIGNED").is_some_and(|digits| digits.ends_with('1'));
        let furthest = b
            .iter()
            .rev()
            .fold(0usize, |sum, bit| sum.saturating_mul(2).saturating_add((*bit != Bit::Fixed('0')).into()));
        match &*self.module {
            "$div" | "$mod" => !b.contains(&Bit::Fixed('1')),
            "$shiftx" => furthest.saturating_add(y.len()) > a.len() || is_signed && b.last() != Some(&Bit::Fixed('0')),
            _ => false,
        }
    }
}

pub fn version() -> Result<String> {
    let output = Command::new("yosys").arg("-V").output().map_err(not_started)?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

fn not_started(error: std::io::Error) -> Error {
    Error::usage(format!(
        "reading Verilog needs yosys on the PATH; on Debian and Ubuntu, `apt install yosys` gets it ({error})"
    ))
}

/// A name that can stand in a script as one word.
fn as_word(name: &str) -> Result<&str> {
    let is_plain =
        !name.starts_with('-') && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$\\='-".contains(&byte));
    Some(name)
        .filter(|name| is_plain && !name.is_empty())
        .ok_or_else(|| Error::usage(format!("the module name {name:?} is not supported")))
}

impl Verilog {
    /// `files` are named as they are in `folder`. Those that end in `.v` or `.sv` are read, and any may be included.
    /// If `splits_top`, the top module is kept only as [`Self::top`].
    pub fn read(folder: &Path, files: &[(String, Text)], top: &str, splits_top: bool) -> Result<Self> {
        let failure = |error| Error::in_file(folder, error);
        let verilog = Self { work: tempfile::tempdir().map_err(failure)?, folder: folder.into() };
        let copies = verilog.work.path().join("files");
        std::fs::create_dir(&copies).map_err(failure)?;
        files
            .iter()
            .try_for_each(|(name, text)| std::fs::write(copies.join(name), text.contents()))
            .map_err(failure)?;
        let sources = files.iter().map(|(name, _)| name).filter(|name| name.ends_with(".v") || name.ends_with(".sv"));
        let top = as_word(top)?;
        let split = if splits_top { format!("json -o ../top.json {top}; delete {top};") } else { String::new() };
        let script = format!(
            "hierarchy -check -top {top}; {FIRST_MATCH} proc -norom -noopt; chformal -remove; {DIRECTIONS} {split} write_rtlil ../design.il; tee -q -o ../modules.txt ls"
        );
        let options = ["-E", "../read.d", "-f", "verilog -sv -noautowire -noblackbox"].map(String::from);
        verilog.run(&script, options.into_iter().chain(sources.map(|name| format!("./{name}"))))?;
        let read = Text::read(&verilog.work.path().join("read.d"))?;
        let mut paths = read.contents().split_once(": ").map_or("", |(_, paths)| paths).split_whitespace();
        // Yosys counts the file of a `tee` among those that it read.
        match paths.find(|path| path.starts_with('/') || path.contains("../") && *path != "../modules.txt") {
            Some(path) => {
                Err(Error::in_file(folder, format!("the Verilog reads {path}, which is not among its files")))
            }
            None => Ok(verilog),
        }
    }

    fn run(&self, script: &str, options: impl IntoIterator<Item = String>) -> Result<()> {
        let mut command = Command::new("yosys");
        command
            .current_dir(self.work.path().join("files"))
            .stdin(Stdio::null())
            .args(["-q", "-p", script])
            .args(options);
        let output = command.output().map_err(not_started)?;
        if output.status.success() {
            return Ok(());
        }
        let printed = String::from_utf8_lossy(&output.stderr);
        let mut lines = printed.lines().filter(|line| !line.trim().is_empty());
        let (place, error) =
            lines.clone().find_map(|line| line.split_once("ERROR: ")).unwrap_or(("", "it ended without a result"));
        // `check` lists its findings first, and then only counts them.
        let finding = lines.find_map(|line| line.strip_prefix("Warning: ")).filter(|_| error.contains("check -assert"));
        Err(Error::bad_input(&self.place(place), format!("Yosys: {}", finding.unwrap_or(error))))
    }

    /// From Yosys's `file:line.column-line.column`, or the last of several such.
    fn place(&self, source: &str) -> Place {
        let Some((file, position)) = source.rsplit('|').next().and_then(|source| source.split_once(':')) else {
            return Place::in_file(&self.folder);
        };
        let mut numbers =
            position.split(|letter: char| !letter.is_ascii_digit()).map(|digits| digits.parse().unwrap_or(1));
        let (line, column) = numbers.next_tuple().unwrap_or((1, 1));
        Place { line, column, ..Place::in_file(self.folder.join(file.trim_start_matches("./"))) }
    }

    pub fn place_of(&self, cell: &Cell) -> Place {
        self.place(cell.attributes.get("src").map_or("", String::as_str))
    }

    fn netlist(&self, file: &str) -> Result<Netlist> {
        #[derive(Deserialize)]
        struct File {
            modules: IndexMap<String, Netlist>,
        }
        let text = Text::read(&self.work.path().join(file))?;
        let mut file: File = text.json(text.contents())?;
        file.modules
            .pop()
            .map(|(_, module)| module)
            .ok_or_else(|| Error::in_file(&self.folder, "a module is a black box, and has no model"))
    }

    /// Whether the top module uses `module`, and it is no black box.
    pub fn has_body(&self, module: &str) -> bool {
        std::fs::read_to_string(self.work.path().join("modules.txt"))
            .is_ok_and(|names| names.lines().any(|name| name.trim() == module))
    }

    /// A warning for the first in each file.
    pub fn wrapped_indices(&self) -> Result<Vec<String>> {
        let design = Text::read(&self.work.path().join("design.il"))?;
        let found = design.contents().split_whitespace().filter_map(hazards::wrapped_index).sorted();
        let first = found.unique_by(|&(file, _)| file);
        Ok(first.map(|(file, line)| hazards::warning(file, line, hazards::WRAPPED_INDEX)).collect())
    }

    pub fn top(&self) -> Result<Netlist> {
        self.netlist("top.json")
    }

    /// `module` with all that is in it, and the input that clocks it, if it has registers.
    /// An instance of one of `boxes` is that function of its ports `a` and `b`, on `y`.
    pub fn system(&self, module: &str, boxes: &[BlackBox]) -> Result<(System, Option<String>)> {
        let stem = tempfile::tempdir_in(self.work.path()).map_err(|error| Error::in_file(&self.folder, error))?;
        let (module, out) = (as_word(module)?, stem.path().file_name().unwrap_or_default().to_string_lossy());
        let hidden: String =
            boxes.iter().map(|unit| format!("setattr -mod -set blackbox 1 {}; ", unit.name())).collect();
        self.run(
            &format!(
                "read_rtlil ../design.il; hierarchy -top {module}; {hidden} setattr -mod -unset keep_hierarchy; setattr -unset keep_hierarchy; \
                 flatten; hierarchy -top {module}; json -o ../{out}/flat.json {module}; write_rtlil ../{out}/flat.il"
            ),
            [],
        )?;
        let netlist = self.netlist(&format!("{out}/flat.json"))?;
        let clock = self.only_clock(module, &netlist, boxes)?;
        let exposed: String = boxes.iter().map(|unit| format!("expose -evert t:{}; ", unit.name())).collect();
        self.run(
            &format!(
                "read_rtlil ../{out}/flat.il; {exposed} memory_memx; setundef -undriven -undef; check -assert; async2sync; dffunmap; \
                 write_btor ../{out}/flat.btor2"
            ),
            [],
        )?;
        let system = System::from_btor2(&Text::read(&stem.path().join("flat.btor2"))?)?;
        let units = netlist
            .cells
            .iter()
            .filter_map(|(name, cell)| Some((name.as_str(), *boxes.iter().find(|unit| unit.name() == cell.module)?)));
        let closed = close_boxes(system, &units.collect_vec());
        Ok((
            closed.ok_or_else(|| {
                Error::in_file(
                    &self.folder,
                    format!("a float unit in {module} is on a loop, or lacks the 16-bit ports a, b and y"),
                )
            })?,
            clock,
        ))
    }

    fn only_clock(&self, module: &str, netlist: &Netlist, boxes: &[BlackBox]) -> Result<Option<String>> {
        if let Some((name, _)) = netlist.ports.iter().find(|(_, port)| port.direction == "inout") {
            return Err(Error::in_file(&self.folder, format!("the inout port {name} of {module} has no model")));
        }
        let mut clock = None;
        for cell in netlist.cells.values() {
            let refuse = |problem: String| Err(Error::bad_input(&self.place_of(cell), problem));
            let is_set = |parameter: &str| cell.parameters.get(parameter).is_none_or(|digits| digits.ends_with('1'));
            if !MODELLED
                .split_whitespace()
                .chain(boxes.iter().map(|unit| unit.name()))
                .any(|known| known == cell.module)
            {
                return refuse(format!("{module} holds a cell of type {}, which has no model", cell.module));
            } else if cell.may_give_x() {
                return refuse(format!("this {} has no model, since it gives x for some operands", cell.module));
            } else if cell
                .connections
                .get("ARST")
                .is_some_and(|bits| !netlist.ports.values().any(|port| port.direction == "input" && port.bits == *bits))
            {
                return refuse("an asynchronous reset has no model unless it is an input of the tile".into());
            } else if let Some(bits) =
                cell.connections.get("CLK").filter(|_| is_set("CLK_ENABLE") || cell.module == "$memwr_v2")
            {
                let port = netlist.ports.iter().find(|(_, port)| port.direction == "input" && port.bits == *bits);
                if !is_set("CLK_ENABLE")
                    || !is_set("CLK_POLARITY")
                    || port.is_none_or(|(name, _)| *clock.get_or_insert(name) != name)
                {
                    return refuse(format!(
                        "a register of {module} has no model, since it is not clocked by the rising edge of the one clock"
                    ));
                }
            }
        }
        Ok(clock.cloned())
    }
}

/// Puts each black box's function in place of the ports that its instance was turned into.
fn close_boxes(mut system: System, units: &[(&str, BlackBox)]) -> Option<System> {
    let mut results = rustc_hash::FxHashMap::default();
    for &(name, unit) in units {
        let [a, b] = ["a", "b"].map(|port| system.outputs.shift_remove(&format!("{name}.{port}")));
        let ports = [a?, b?, system.inputs.shift_remove(&format!("{name}.y"))?];
        ports.iter().all(|&port| system.terms.width(port) == 16).then_some(())?;
        results.insert(ports[2], system.terms.apply(unit, &ports[..2]));
    }
    let mut copies = rustc_hash::FxHashMap::default();
    let nexts = system.states.iter_mut().filter_map(|state| state.next.as_mut());
    for term in nexts.chain(system.outputs.values_mut()).chain(system.signals.values_mut()) {
        *term = closed(&system.terms, *term, &results, &mut copies)?;
    }
    Some(system)
}

type Map<T> = rustc_hash::FxHashMap<Term, T>;

fn closed(t: &Terms, term: Term, results: &Map<Term>, copies: &mut Map<Option<Term>>) -> Option<Term> {
    if let Some(&known) = copies.get(&term) {
        return known;
    }
    copies.insert(term, None);
    let copy = match results.get(&term) {
        Some(&result) => closed(t, result, results, copies),
        None if t.is_variable(term) => Some(term),
        None => t.rebuild(t, term, |operand| closed(t, operand, results, copies).ok_or(())).ok(),
    };
    copies.insert(term, copy);
    copy
}
