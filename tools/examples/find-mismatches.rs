//! Lists the mismatches of a design, without Yosys and without a proof.
//!
//! `find-mismatches [--slang] [-D NAME=VALUE] [-G NAME=VALUE] [-H HEADER] TOP SOURCE...`

use std::error::Error;
use std::path::Path;

use cgra_tv_import::verilog::mismatch::{Design, File, FrontEnd, find};

fn main() -> Result<(), Box<dyn Error>> {
    let (mut front_end, mut top) = (FrontEnd::ReadVerilog, None);
    let (mut macros, mut parameters, mut texts, mut include_folders) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--slang" => front_end = FrontEnd::ReadSlang,
            "-D" | "-G" => {
                let setting = arguments.next().unwrap_or_default();
                let (name, value) = setting.split_once('=').ok_or("expected NAME=VALUE")?;
                if argument == "-D" { &mut macros } else { &mut parameters }.push((name.into(), value.into()));
            }
            "-H" => {
                let path = arguments.next().ok_or("expected a file")?;
                include_folders.extend(Path::new(&path).parent().map(|folder| folder.display().to_string()));
                texts.push((std::fs::read_to_string(&path)?, path, false));
            }
            _ if top.is_none() => top = Some(argument),
            _ => texts.push((std::fs::read_to_string(&argument)?, argument, true)),
        }
    }
    let design = Design {
        files: texts.iter().map(|(text, name, is_source)| File { name, text, is_source: *is_source }).collect(),
        include_folders: &include_folders,
        macros: &macros,
        top: &top.ok_or("expected a top module")?,
        parameters: &parameters,
        front_end,
        has_register_arrays: true,
        memories: &[],
        starts_at_power_on: false,
        deadline: None,
    };
    let mismatches = find(&design).map_err(|_| "out of time")?;
    for mismatch in &mismatches {
        println!("{}:{}:{}: {}", design.files[mismatch.file].name, mismatch.line, mismatch.column, mismatch.cause);
    }
    println!("{}: {} mismatches", design.top, mismatches.len());
    Ok(())
}
