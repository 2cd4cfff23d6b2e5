//! Runs Yosys, once for a design.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::Origin;
use cgra_tv_solve::scratch::{RunError, Workplace};
use itertools::Itertools;

use super::attributes::STATED_INIT;
use super::cases::PARALLEL;
use super::sources::{OUTER, PREFIX, Role};
use super::structural::Structure;
use super::{Design, Sources, json};

/// A module that is bound into the top one, and whose port shows what only the front end can name.
pub(super) const PROBE: &str = "cgra_tv_probe";
/// A module that sets the parameters of the top one, or shows that they were set.
const PARAMETERS: &str = "cgra_tv_parameters";
/// slang's warning for a connection that is not as wide as its port.
const WIDENED: &str = "port-width-expand";
const HELPERS: &str = "cgra_tv_helpers.sv";
const NETLIST: &str = "cgra_tv_netlist.json";
const DEPENDENCIES: &str = "cgra_tv_read.d";

/// The Cargo target folders that `make setup` may have installed into.
pub fn installations() -> impl Iterator<Item = PathBuf> {
    let of_program = std::env::current_exe().ok().and_then(|program| Some(program.parent()?.parent()?.to_path_buf()));
    of_program.into_iter().chain([Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target")])
}

/// Debian's Yosys lacks `read_slang`.
fn program(uses_slang: bool) -> PathBuf {
    let chosen = std::env::var_os("CGRA_TV_YOSYS").filter(|name| !name.is_empty()).map(PathBuf::from);
    let mut installed = installations().map(|target| target.join("slang/bin/yosys"));
    // It runs in another folder.
    let chosen = chosen.map(|path| path.canonicalize().unwrap_or(path));
    chosen.or(installed.find(|path| uses_slang && path.is_file())).unwrap_or("yosys".into())
}

fn not_started(program: &Path, error: impl std::fmt::Display) -> Error {
    let help = "on Debian and Ubuntu, `apt install yosys` gets it";
    Error::usage(format!("reading Verilog needs {} on the PATH; {help} ({error})", program.display()))
}

/// That of the Yosys whose `read_verilog` is used.
pub fn version() -> Result<String> {
    version_of(&program(false))
}

/// That of the Yosys whose `read_slang` is used.
pub fn slang_version() -> Result<String> {
    version_of(&program(true))
}

fn version_of(program: &Path) -> Result<String> {
    let output = Command::new(program).arg("-V").output().map_err(|error| not_started(program, error))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

impl Sources {
    /// Yosys is killed at `deadline`, and the design then has no model.
    pub fn elaborate(self, deadline: Instant) -> Result<Design> {
        self.with_body_left_out(deadline).map_or_else(|| self.run(Vec::new(), deadline), Ok)
    }

    /// `None` unless the top module is a [`Structure`]. An error is left for Yosys to find in the whole text.
    pub(super) fn with_body_left_out(&self, deadline: Instant) -> Option<Design> {
        let structure = (!self.uses_slang && self.parameters.is_empty()).then(|| Structure::of(self))??;
        let mut design = structure.left_out(self).run(Vec::new(), deadline).ok()?;
        let top = std::mem::take(design.modules.get_mut(&self.top.name)?);
        design.modules[&self.top.name] = structure.restore(top, &design.modules)?;
        design.sources = self.clone();
        Some(design)
    }

    /// With `read_slang`, those of `names` that are members of packages, structs and arrays become signals too.
    pub fn elaborate_showing(self, names: &[String], deadline: Instant) -> Result<Design> {
        if !self.uses_slang {
            return self.elaborate(deadline);
        }
        let (mut probes, others): (Vec<_>, Vec<_>) =
            names.iter().cloned().sorted().dedup().partition(|name| name.contains("::"));
        let design = self.run(probes.clone(), deadline)?;
        let is_member = |name: &String| {
            let mut wholes = name.match_indices('.').map(|(end, _)| name[..end].split('[').next().unwrap_or_default());
            !design.has_wire(name) && wholes.any(|whole| design.has_wire(whole))
        };
        let members = others.into_iter().filter(is_member).collect_vec();
        if members.is_empty() {
            return Ok(design);
        }
        probes.extend(members);
        design.sources.run(probes, deadline)
    }

    /// Nothing is optimised, since that would choose values for `x`. To Yosys an `assign` only joins two wires, so
    /// `insbuf` gives each a buffer, which keeps which side is driven, and how often. `proc` would rely on the
    /// promise of a parallel case, and lose arms that a simulator takes, so it gets that under another name.
    fn script(&self) -> String {
        let top = &self.top.name;
        let sources = self.files.iter().filter(|file| file.role == Role::Source);
        let files_in = |folder: &str| sources.clone().map(|file| format!("{folder}{}", file.name)).join(" ");
        let files = files_in("");
        let macros = self.macros.iter().map(|(name, value)| format!("-D{name}={value}")).join(" ");
        let read = if self.uses_slang {
            let parameters = self.parameters.iter().map(|(name, value)| format!("-G{name}={value}")).join(" ");
            let memories = if self.infers_memories { "" } else { "--no-implicit-memories" };
            let read = format!("read_slang -j 1 --single-unit --ignore-assertions {memories} --no-proc {macros}");
            // A module that was read before, and that the text lacks, stays an instance.
            let kept = self.kept.iter().map(|module| format!("{read} --top {module} {files}; ")).join("");
            let outer = if self.kept.is_empty() { files } else { format!("-W{WIDENED} {}", files_in(OUTER)) };
            format!("{kept}{read} --top {top} {parameters} {outer} {HELPERS}")
        } else {
            // `-chparam` would make each value unsigned.
            let outermost = if self.parameters.is_empty() { top } else { PARAMETERS };
            let read = format!("read_verilog -sv -defer -noblackbox -nowb {macros} {files} {HELPERS}");
            format!("{read}; hierarchy -check -top {outermost}; attrmap -rename init {STATED_INIT}")
        };
        let steps = "tee -q proc -norom -noopt; tee -q insbuf";
        format!("{read}; attrmap -rename parallel_case {PARALLEL}; {steps}; write_json {NETLIST}")
    }

    /// The modules of our own that are read after the user's.
    fn helpers(&self, probes: &[String]) -> String {
        let (top, parameters) = (&self.top.name, self.parameters.iter());
        if !self.uses_slang {
            let given = parameters.map(|(name, value)| format!(".{name}({value})")).join(", ");
            let wrapper = format!("module {PARAMETERS}; {top} #({given}) top(); endmodule");
            return if given.is_empty() { given } else { wrapper };
        }
        let shown = probes
            .iter()
            .enumerate()
            .map(|(number, name)| format!("bind {top} {PROBE} #($bits({name})) {PROBE}{number} ({name});"));
        // The front end passes over a parameter that the module does not have.
        let checked = parameters.map(|(name, value)| {
            let is_set = format!("{name} == $bits({name})'({value})");
            format!("bind {top} {PARAMETERS} #({is_set}, \"{name}\") {PARAMETERS}_{name} ();")
        });
        let modules = [
            format!("module {PROBE} #(parameter int W = 1) (input wire [W-1:0] v); endmodule"),
            format!(
                "module {PARAMETERS} #(parameter bit IS_SET = 1, parameter NAME = \"\"); \
                 if (!IS_SET) $error(\"%s cannot be set\", NAME); endmodule"
            ),
        ];
        modules.into_iter().chain(shown).chain(checked).join("\n")
    }

    /// The copies in which no kept module is defined under its own name.
    fn outer_copies(&self) -> Vec<(String, String)> {
        if self.kept.is_empty() {
            return Vec::new();
        }
        let mut copies = self.copies().map(|(name, text)| (format!("{OUTER}{name}"), text.to_string())).collect_vec();
        for definition in
            self.outline().definitions.iter().rev().filter(|own| self.kept.iter().any(|name| name == own.name))
        {
            for &end in definition.name_ends.iter().rev() {
                copies[definition.file].1.insert_str(end, "_cgra_tv_kept");
            }
        }
        copies
    }

    fn write_copies(&self, folder: &Path, probes: &[String]) -> std::io::Result<()> {
        let outer = self.outer_copies();
        let outer = outer.iter().map(|(name, text)| (&**name, &**text));
        for (name, text) in self.copies().chain(outer).chain([(HELPERS, &*self.helpers(probes))]) {
            let path = folder.join(name);
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::write(path, text)?;
        }
        Ok(())
    }

    pub(super) fn run(self, probes: Vec<String>, deadline: Instant) -> Result<Design> {
        let no_room = |error| self.top.error(format!("Yosys's work folder cannot be used: {error}"));
        let work = Workplace::new("cgra-tv-yosys-").map_err(no_room)?;
        self.write_copies(work.path(), &probes).map_err(no_room)?;
        let program = program(self.uses_slang);
        let mut command = Command::new(&program);
        command.current_dir(work.path()).stdin(Stdio::null()).args(["-E", DEPENDENCIES, "-p", &self.script()]);
        // slang's diagnostics are not printed under `-q`.
        command.args((!self.uses_slang).then_some("-q"));
        let output = work.run(&mut command, deadline).map_err(|failure| match failure {
            RunError::OutOfTime => Error::unmodelled(&self.top.place, "Yosys ran out of time"),
            RunError::EndlessOutput => self.top.error("Yosys printed without end"),
            RunError::Io(error) => not_started(&program, error),
        })?;
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if !output.status.success() {
            return Err(self.refusal(&printed));
        }
        // The top module sees each port of a kept one as unsigned.
        if let Some(line) = printed.lines().find(|line| !self.kept.is_empty() && line.ends_with(&format!("{WIDENED}]")))
        {
            let problem = "a connection that is extended to or from its port has no model in the top level";
            return Err(Error::unmodelled(&self.place(line), problem));
        }
        let read = std::fs::read_to_string(work.path().join(DEPENDENCIES)).map_err(no_room)?;
        let mut paths = read.split_once(": ").map_or("", |(_, paths)| paths).split_whitespace();
        if let Some(path) = paths.find(|path| path.starts_with('/') || path.contains("../")) {
            let advice = "name it in the `include or $readmem itself";
            return Err(self.top.error(format!("the Verilog reads {path}, which is not among its files; {advice}")));
        }
        let file: json::File = serde_json::from_slice(&std::fs::read(work.path().join(NETLIST)).map_err(no_room)?)
            .map_err(|error| self.top.error(format!("Yosys's netlist cannot be read: {error}")))?;
        let wrapped = file.modules.get(PARAMETERS).and_then(|wrapper| wrapper.cells.get("top"));
        let top = wrapped.map_or(&self.top.name, |instance| &instance.kind).clone();
        let misread_name = self.misread_name(&printed);
        Design::new(self, file.modules, top, probes, misread_name)
    }

    /// `read_verilog` takes a hierarchical name for that of a new wire of one bit, and only warns of it.
    fn misread_name(&self, printed: &str) -> Option<Origin> {
        printed.lines().find_map(|line| {
            let (span, rest) = line.split_once("Warning: Identifier `")?;
            let name = rest.strip_suffix("' is implicitly declared.")?.trim_start_matches('\\');
            let what = format!("Yosys takes the hierarchical name {name} for a new wire");
            name.contains('.').then(|| Origin { place: self.place(span), what })
        })
    }

    fn refusal(&self, printed: &str) -> Error {
        let first =
            ["error: ", "ERROR: "].iter().find_map(|mark| printed.lines().find_map(|line| line.split_once(mark)));
        let (span, message) = first.unwrap_or(("", "it ended without a result"));
        if message.contains("No such command: read_slang") {
            let advice = "run `make setup`, or name one in CGRA_TV_YOSYS";
            return self.top.error(format!("SystemVerilog needs a Yosys with read_slang: {advice}"));
        }
        let message = if message.contains(PREFIX) { self.with_paths(message) } else { message.into() };
        Error::bad_input(&self.place(span), format!("Yosys: {message}"))
    }
}
