//! A PE's datapath in Verilog.

use std::path::PathBuf;
use std::time::Duration;

use cgra_tv_fabric::pe::{Datapath, Reading};
use cgra_tv_ir::assume::Assumptions;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::system::Origin;
use cgra_tv_ir::text::Text;
use cgra_tv_solve::{Engine, Prover};
use itertools::Itertools;

use crate::verilog::{LATCH, Latch, Netlist, Source, Sources, Top};

pub fn read(paths: &[PathBuf], top: Option<String>, place: &Place, timeout: Duration) -> Result<Reading> {
    let (prover, file) = (Prover::new(Engine::Auto, timeout).started(), Place::in_file(&paths[0]));
    let texts: Vec<Text> = paths.iter().map(|path| Text::read(path)).try_collect()?;
    let name = top.or_else(|| outermost_modules(&texts).into_iter().exactly_one().ok());
    let name = name.ok_or_else(|| Error::bad_input(place, "top must name the PE's module"))?;
    let design =
        Sources::listed(paths, Top { name: name.clone(), place: file.clone() })?.elaborate(prover.deadline())?;
    let netlist = design.netlist(design.top(), &|_| false)?;
    require_combinational(&netlist)?;

    let mut system = netlist.plain_system(&netlist.inferred_clock(|_| true))?;
    let outputs = system.outputs.values().copied().collect_vec();
    system.undefined.require_modelled(&system.terms, outputs.iter().copied())?;
    // The rules are proved for every value of an x, so only one that the terms hide can make them wrong.
    let mismatch = design
        .require_agreed(&Assumptions::default(), prover.deadline())
        .and_then(|()| {
            cgra_tv_check::definedness::require_no_hidden_x(&system.undefined, &system.terms.clone(), &outputs, &prover)
        })
        .err();
    let inputs = netlist.ports.iter().filter_map(|name| system.inputs.shift_remove_entry(name)).collect();
    let datapath =
        Datapath { name, place: file, terms: system.terms, inputs, outputs: system.outputs, wires: system.signals };
    Ok(Reading { datapath, mismatch })
}

fn require_combinational(netlist: &Netlist) -> Result<()> {
    let bits = netlist.outputs.iter().flat_map(|name| netlist.signals[name].bits.clone()).collect_vec();
    let Some(source) = netlist.storage_before(&bits, |_| false) else { return Ok(()) };
    let rule = "a PE must be combinational, and the array adds its registers";
    let (place, storage, advice) = match &netlist.sources[source] {
        Source::Latch(Latch { place, .. }) | Source::Unmodelled { origin: Origin { place, .. }, .. } => {
            (place, LATCH.into(), "give every signal a value in every case, which may be x")
        }
        Source::Register(register) => (&register.place, netlist.name_of(source).unwrap_or("a register".into()), rule),
        _ => (&netlist.top.place, "a memory".into(), rule),
    };
    Err(Error::bad_input(place, format!("{} keeps state in {storage}; {advice}", netlist.top.name)))
}

/// The modules that are declared, and never mentioned again.
fn outermost_modules(files: &[Text]) -> Vec<String> {
    let uncommented = |text: &Text| {
        let code = text.contents().lines().map(|line| line.split("//").next().unwrap_or_default()).join("\n");
        code.split("*/").map(|part| part.split("/*").next().unwrap_or_default()).join(" ")
    };
    let code = files.iter().map(uncommented).join("\n");
    let words = code.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_$".contains(letter));
    let pairs = words.filter(|word| !word.is_empty()).tuple_windows::<(_, _)>().collect_vec();
    let is_used = |name: &str| pairs.iter().any(|&(before, word)| word == name && !before.ends_with("module"));
    let declared = pairs.iter().filter(|(before, _)| *before == "module").map(|&(_, name)| name).collect_vec();
    declared.iter().filter(|name| declared.len() == 1 || !is_used(name)).map(|name| name.to_string()).collect()
}
