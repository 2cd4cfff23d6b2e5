//! Runs Yosys.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cgra_tv_core::error::{Error, Result};
use cgra_tv_core::system::hazards;
use itertools::Itertools;

use super::{Netlist, Sources};

/// A module that is bound into the top one, and whose port shows what only the front end can name.
pub const PROBE: &str = "cgra_tv_probe";
const NETLIST: &str = "netlist.json";
/// A module that sets the parameters of the top one, or shows that they were set.
const PARAMETERS: &str = "cgra_tv_parameters";

/// `memory_memx` makes an access outside the array give `x`, or do nothing. Reading it as registers would cut the index.
const MEMORIES: &str = "memory_memx; memory_collect; memory_map";

/// To Yosys an `assign` only joins two wires. A buffer for each keeps which side is driven, and how often.
const FLATTEN: &str = "setattr -mod -unset keep_hierarchy; setattr -unset keep_hierarchy; flatten; insbuf";

/// SystemVerilog needs `read_slang`, which Debian's Yosys lacks.
fn program(is_system_verilog: bool) -> PathBuf {
    let chosen = std::env::var_os("CGRA_TV_YOSYS").filter(|name| !name.is_empty()).map(PathBuf::from);
    let mut installed = crate::locate::targets().map(|target| target.join("slang/bin/yosys"));
    // It runs in another folder.
    let chosen = chosen.map(|path| path.canonicalize().unwrap_or(path));
    chosen.or(installed.find(|path| is_system_verilog && path.is_file())).unwrap_or("yosys".into())
}

impl Sources {
    /// Of `names`, the members of packages, structs and arrays become signals too.
    pub fn elaborate(&self, names: &[String]) -> Result<Netlist> {
        let names = names.iter().filter(|_| self.is_system_verilog()).cloned().sorted().dedup();
        let (mut probes, others): (Vec<_>, Vec<_>) = names.partition(|name| name.contains("::"));
        let (netlist, constants) = (self.netlist(&probes)?, probes.len());
        probes.extend(others.into_iter().filter(|name| {
            let mut wholes = name.match_indices('.').map(|(end, _)| name[..end].split('[').next().unwrap_or_default());
            netlist.width(name).is_none() && wholes.any(|whole| netlist.width(whole).is_some())
        }));
        let mut netlist = if probes.len() == constants { netlist } else { self.netlist(&probes)? };
        netlist.warnings.extend(self.hazards());
        Ok(netlist)
    }

    fn script(&self) -> String {
        let (top, files) = (&self.top.text, (0..self.read).map(Self::copy_name).join(" "));
        let macros = self.macros.iter().map(|(name, value)| format!("-D{name}={value}")).join(" ");
        let read = if self.is_system_verilog() {
            let parameters = self.parameters.iter().map(|(name, value)| format!("-G{name}={value}")).join(" ");
            format!(
                "read_slang -j 1 --single-unit --ignore-assertions --no-implicit-memories --top {top} {macros} {parameters} {files} {PROBE}.sv"
            )
        } else {
            // `-chparam` would make each value unsigned.
            let elaborate = match self.parameters.is_empty() {
                true => format!("hierarchy -check -top {top}"),
                false => format!(
                    "hierarchy -check -top {PARAMETERS}; delete {PARAMETERS}; hierarchy -auto-top; rename -top {top}"
                ),
            };
            format!(
                "read_verilog -sv -defer -noblackbox {macros} {files} {PROBE}.sv; {elaborate}; proc -norom -noopt; {MEMORIES}"
            )
        };
        format!("{read}; {FLATTEN}; hierarchy -top {top}; write_json {NETLIST}")
    }

    /// The modules of our own that are read after the user's.
    fn helpers(&self, probes: &[String]) -> String {
        let (top, parameters) = (&self.top.text, self.parameters.iter());
        if !self.is_system_verilog() {
            let given = parameters.map(|(name, value)| format!(".{name}({value})")).join(", ");
            return if given.is_empty() {
                given
            } else {
                format!("module {PARAMETERS}; {top} #({given}) top(); endmodule")
            };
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

    fn netlist(&self, probes: &[String]) -> Result<Netlist> {
        let (program, script, bound) = (program(self.is_system_verilog()), self.script(), self.helpers(probes));
        let copies = self.files.iter().enumerate().map(|(position, (_, text))| (Self::copy_name(position), text));
        let copies = copies.chain([(format!("{PROBE}.sv"), &bound)]).collect_vec();
        let failure = |error| {
            self.top.error(format!("{} cannot be run, and `make setup` installs it: {error}", program.display()))
        };
        let work = tempfile::tempdir().map_err(failure)?;
        copies.iter().try_for_each(|(name, text)| std::fs::write(work.path().join(name), text)).map_err(failure)?;
        let mut command = Command::new(&program);
        let output =
            command.current_dir(work.path()).stdin(Stdio::null()).args(["-p", &script]).output().map_err(failure)?;
        if !output.status.success() {
            return Err(self.refusal(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat())));
        }
        let json = std::fs::read(work.path().join(NETLIST)).map_err(failure)?;
        Netlist::parse(&json, self.paths().map(Path::to_path_buf).collect(), probes, &self.top)
    }

    /// The first of each kind. Arms of a case that overlap give `x` here, so no promise is relied on.
    fn hazards(&self) -> impl Iterator<Item = String> {
        let found = self.files.iter().flat_map(|(path, text)| hazards::in_text(text).map(move |found| (path, found)));
        let first = found.filter(|(_, (kind, _))| *kind != hazards::CASE_PROMISE).unique_by(|(_, (kind, _))| *kind);
        first.map(|(path, (kind, line))| hazards::warning(path.display(), line, kind))
    }

    fn refusal(&self, printed: &str) -> Error {
        let first =
            ["error: ", "ERROR: "].iter().find_map(|mark| printed.lines().find_map(|line| line.split_once(mark)));
        let (source, message) = first.unwrap_or(("", "it ended without a result"));
        if message.contains("No such command: read_slang") {
            return self
                .top
                .error("SystemVerilog needs a Yosys with read_slang: run `make setup`, or name one in CGRA_TV_YOSYS");
        }
        let paths = self.paths().map(Path::to_path_buf).collect_vec();
        Error::bad_input(&Self::place(&paths, source).unwrap_or(self.top.place.clone()), format!("Yosys: {message}"))
    }
}
