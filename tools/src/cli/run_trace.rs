//! `cgra-tv run` on a ready-valid design and a `trace.tsv`, which says what the host does in each cycle.
//!
//! A port has three columns: its word, `_valid` and `_ready`. Those that the design drives are filled in anew.

use std::path::{Path, PathBuf};

use cgra_tv_check::marked::{ActorId, Machine, MarkedGraph, Role};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::term::mask;
use cgra_tv_ir::text::Text;
use itertools::Itertools;

use crate::terminal;

pub fn is_trace(path: &str) -> bool {
    Path::new(path).extension().is_some_and(|own| own.eq_ignore_ascii_case("tsv"))
}

struct Port {
    actor: ActorId,
    is_input: bool,
    /// Of its word, its valid and its ready.
    columns: [usize; 3],
}

fn ports(graph: &MarkedGraph, text: &Text, names: &[&str]) -> Result<Vec<Port>> {
    let port = |(actor, own): (ActorId, &cgra_tv_check::marked::Actor)| {
        let is_input = matches!(own.role, Role::Input(_));
        let tile = own
            .label
            .tile
            .ok_or_else(|| Error::usage("a trace names ports by their tiles, so it needs a routed design"))?;
        let name = format!("{}_17_0_X{:02X}_Y{:02X}", if is_input { "glb2io" } else { "io2glb" }, tile.x, tile.y);
        let column = |ending: &str| {
            let missing = || {
                Error::bad_input(&text.whole(), format!("there is no column {name}{ending}, for {}", own.label.text))
            };
            names.iter().position(|own| own.strip_prefix(&name) == Some(ending)).ok_or_else(missing)
        };
        Ok(Port { actor, is_input, columns: [column("")?, column("_valid")?, column("_ready")?] })
    };
    graph.actors.iter_enumerated().filter(|own| own.1.role.words().is_some()).map(port).collect()
}

pub fn run(graph: &MarkedGraph, trace: &Path, outputs: &[PathBuf]) -> Result<u8> {
    let text = &Text::read(trace)?;
    let mut lines = text.contents().lines().filter(|own| !own.trim().is_empty());
    let names = lines.next().unwrap_or_default().split('\t').map(str::trim).collect_vec();
    let (ports, mut machine, mut rows) = (ports(graph, text, &names)?, Machine::new(graph), vec![names.join("\t")]);
    for line in lines {
        let (cells, mut offers) = (line.split('\t').map(str::trim).collect_vec(), Vec::new());
        if cells.len() != names.len() {
            return Err(Error::bad_input(&text.place_of(line), format!("expected {} columns", names.len())));
        }
        let number = |column: usize, width: u32| {
            let wrong = || {
                Error::bad_input(
                    &text.place_of(cells[column]),
                    format!("{} must be from 0 to {}", names[column], mask(width)),
                )
            };
            cells[column].parse::<u64>().ok().filter(|&own| own <= mask(width)).ok_or_else(wrong)
        };
        let mut row = cells.iter().map(ToString::to_string).collect_vec();
        for &Port { actor, is_input, columns: [word, valid, ready] } in &ports {
            let can_fire = u8::from(machine.obstacle(actor).is_none()).to_string();
            if is_input {
                offers.extend(
                    (number(valid, 1)? == 1)
                        .then(|| number(word, graph.word_bits))
                        .transpose()?
                        .map(|word| (actor, word)),
                );
                row[ready] = can_fire;
            } else {
                offers.extend((number(ready, 1)? == 1).then_some((actor, 0)));
                (row[word], row[valid]) = (machine.offered(actor).map_or("-".into(), |own| own.to_string()), can_fire);
            }
        }
        machine.step(|_, actor| offers.iter().find(|own| own.0 == actor).map(|own| own.1));
        rows.push(row.join("\t"));
    }
    match outputs {
        [] => rows.iter().for_each(|row| terminal::say(&row.replace('\t', " "))),
        [_] => super::write_all(outputs.iter(), &[(rows.join("\n") + "\n").into_bytes()])?,
        _ => return Err(Error::usage("with a trace, --out takes one file")),
    }
    Ok(0)
}
