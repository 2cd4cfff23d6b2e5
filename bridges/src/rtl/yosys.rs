//! Runs Yosys.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cgra_tv_core::error::{Error, Result};
use itertools::Itertools;

use super::{Netlist, Sources};

/// A module that is bound into the top one, and whose port shows what only the front end can name.
pub const PROBE: &str = "cgra_tv_probe";
const NETLIST: &str = "netlist.json";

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
        if probes.len() == constants { Ok(netlist) } else { self.netlist(&probes) }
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
            let parameters = self.parameters.iter().map(|(name, value)| format!("-chparam {name} {value}")).join(" ");
            format!(
                "read_verilog -sv -defer -mem2reg -noblackbox {macros} {files}; hierarchy -check -top {top} {parameters}; proc -norom -noopt"
            )
        };
        format!("{read}; {FLATTEN}; hierarchy -top {top}; write_json {NETLIST}")
    }

    fn netlist(&self, probes: &[String]) -> Result<Netlist> {
        let (program, script, top) = (program(self.is_system_verilog()), self.script(), &self.top.text);
        let binds = probes
            .iter()
            .enumerate()
            .map(|(number, name)| format!("bind {top} {PROBE} #($bits({name})) {PROBE}{number} ({name});\n"));
        let bound =
            format!("module {PROBE} #(parameter int W = 1) (input wire [W-1:0] v); endmodule\n{}", binds.format(""));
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
