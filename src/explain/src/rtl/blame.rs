//! A fault in the user's words: the module, the signal and the line.

use std::path::Path;

use cgra_tv_check::Verdict;
use cgra_tv_check::evidence::WrongElement;
use cgra_tv_fabric::rtl::TOP;
use cgra_tv_fabric::rtl::proof::{Array, Comparison, Kind, Source, Written};
use cgra_tv_ir::error::Place;
use cgra_tv_ir::text::Text;
use itertools::Itertools;

use super::locate::{Difference, Fault, Inside, Site};

const RULE: &str = "the loaded Verilog must give the design's outputs";

/// The refutation. Without a fault, it names only the wrong output.
pub fn blame(comparison: &Comparison, fault: Option<&Fault>, element: WrongElement, folder: &Path) -> Verdict {
    let Some(&Fault { tile, ref site }) = fault else {
        return Verdict::wrong_element(RULE.into(), element).at(Place::in_file(folder));
    };
    let instance = comparison.verilog.array.tiles.get(&tile);
    let name = instance.map_or(TOP, |instance| &instance.name);
    let array = &comparison.verilog.array;
    let in_top = |word: &str, sources: Option<&Vec<Source>>| {
        let start = comparison.verilog.place.clone();
        let connected =
            || Written { module: TOP.into(), place: mention(&start, local_name(word)).unwrap_or(start.clone()) };
        sources.and_then(|sources| in_glue(array, sources)).unwrap_or_else(connected)
    };
    let (rule, signal, written, difference) = match site {
        Site::Pad(pad) => (
            format!("{pad} of {TOP} is not driven by its tile"),
            pad.clone(),
            in_top(pad, array.outputs.get(pad)),
            None,
        ),
        Site::Input(port, difference) => (
            format!("{port} of {name} is wired wrongly"),
            format!("{name}.{port}"),
            in_top(name, difference.and(instance.and_then(|own| own.inputs.get(port)))),
            *difference,
        ),
        Site::Inside(inside) => {
            let (signal, written) = inside_tile(&instance.expect("it was run").kind, inside);
            (RULE.into(), format!("{name}.{signal}"), written, Some(inside.difference))
        }
    };
    let values = match difference {
        Some(Difference { cycle, values: [wanted, given] }) if wanted != given && cycle >= 0 => {
            format!(" is {given} in cycle {cycle}, but should be {wanted}")
        }
        Some(Difference { values: [wanted, given], .. }) if wanted != given => {
            format!(
                " is {given} while the bitstream is loaded, but should be {wanted}, so a register is wrong in cycle 0"
            )
        }
        _ => String::new(),
    };
    let Written { module, place } = written;
    let unit = Some(format!("module {module}: {signal}{values}"));
    let element = WrongElement { tile: Some(tile), unit, module: Some(module), signal: Some(signal), ..element };
    Verdict::wrong_element(rule, element).at(place)
}

/// The operator of the top level's logic that drives `sources`.
fn in_glue(array: &Array, sources: &[Source]) -> Option<Written> {
    let (Source::Port { name, .. }, kind) = (sources.iter().find(|own| own.is_glue())?, &array.glue.as_ref()?.kind)
    else {
        return None;
    };
    kind.provenance.terms.get(kind.system.outputs.get(&**name)?).filter(|own| own.place.line > 0).cloned()
}

fn local_name(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

/// The signal's name, and the operator that is to blame, or else the place that connects it.
fn inside_tile(kind: &Kind, Inside { counterparts, origin, .. }: &Inside) -> (String, Written) {
    let (provenance, own) = (&kind.provenance, &counterparts[origin.misplaced.unwrap_or(origin.pair)]);
    let operators = origin.through.into_iter().chain([own.pair.implementation]).filter(|_| origin.misplaced.is_none());
    if let Some(written) = operators.filter_map(|term| provenance.terms.get(&term)).find(|own| own.place.line > 0) {
        let aliases = kind.system.signals.iter().filter(|(_, term)| **term == own.pair.implementation);
        let mut names = [&own.name].into_iter().chain(aliases.map(|(name, _)| name));
        let is_there = |name: &&String| provenance.signals.get(*name).is_some_and(|own| own.module == written.module);
        return (names.find(is_there).unwrap_or(&own.name).clone(), written.clone());
    }
    // A register that was split has its bits after its name.
    let whole = own.name.rsplit_once('[').map_or(&*own.name, |(whole, _)| whole);
    let driver = provenance.signals.get(&own.name).or(provenance.signals.get(whole)).cloned();
    let Written { module, place } = driver.unwrap_or(Written { module: kind.name.clone(), place: Place::default() });
    (own.name.clone(), Written { module, place: mention(&place, local_name(whole)).unwrap_or(place) })
}

/// From `start` on, the first line that gives `name` a value, or else the first that mentions it.
fn mention(start: &Place, name: &str) -> Option<Place> {
    let text = Text::read(Path::new(&*start.file)).ok()?;
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let lines = text.contents().lines().skip((start.line as usize).saturating_sub(1));
    let code =
        lines.take_while(|line| !line.starts_with("endmodule")).filter(|line| !line.trim_start().starts_with("//"));
    let mentions =
        code.flat_map(|line| line.split(|letter| !is_word(letter))).filter(|word| *word == name).collect_vec();
    let is_assigned = |word: &&&str| {
        let place = text.place_of(word);
        let rest = text.line_of(&place).and_then(|line| line.get(place.column as usize - 1 + name.len()..));
        rest.is_some_and(|rest| [" = ", " <= ", "("].iter().any(|sign| rest.starts_with(sign)))
    };
    mentions.iter().find(is_assigned).or(mentions.first()).map(|word| text.place_of(word))
}
