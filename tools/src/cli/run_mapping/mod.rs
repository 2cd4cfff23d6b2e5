//! `cgra-tv run` on a mapping: a scalar or an array for each argument, or a file of cases.

mod cases;

use std::path::{Path, PathBuf};

use cgra_tv_explain::mapping::{WORD, shown};
use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::Scalar;
use cgra_tv_ir::program::automaton::interpreter::Word;
use cgra_tv_validate::mapping::run::{Argument, Outcome, Pace, Runner};
use itertools::Itertools;

use crate::data::{self, Array, Flavour, Number};
use crate::terminal;

pub const DEFAULT_CYCLES: u32 = 1_000_000;

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

/// What follows `NAME=`, with that name.
pub fn named(given: &str) -> (Option<&str>, &str) {
    let is_name = |name: &&str| name.chars().all(|letter| letter.is_alphanumeric() || "_%.$".contains(letter));
    match given.split_once('=').filter(|(name, _)| is_name(name) && !Path::new(given).exists()) {
        Some((name, rest)) => (Some(name.trim_start_matches('%')), rest),
        None => (None, given),
    }
}

/// A number with a point is a float of that width, since most words have no type.
fn bits(number: Number, scalar: Scalar) -> std::result::Result<u64, String> {
    match (number, scalar.format()) {
        (Number::Float(value), format)
            if let Some(format) = format.or((scalar == WORD).then_some(cgra_tv_ir::float::Format::F32)) =>
        {
            format.encode(value).ok_or_else(|| format!("{value} is no {scalar}"))
        }
        (Number::Integer(value), Some(format)) => {
            format.encode(value as f64).ok_or_else(|| format!("{value} is no {scalar}"))
        }
        _ => number.bits(PortType::Integer(scalar.width())),
    }
}

fn argument(
    runner: &Runner,
    position: usize,
    name: Option<&str>,
    numbers: &[Number],
    is_list: bool,
) -> Result<Argument> {
    let (name, declared) = (name.map_or(runner.name(position), String::from), runner.declared(position));
    let is_array = declared.map_or(is_list, |scalar| scalar.is_none());
    if !is_array && numbers.len() != 1 {
        return Err(Error::usage(format!("{name} is a scalar, and takes one number")));
    }
    let word = |&number: &Number| {
        bits(number, declared.flatten().unwrap_or(WORD)).map_err(|problem| Error::usage(format!("{name}: {problem}")))
    };
    Ok(Argument { words: numbers.iter().map(word).try_collect()?, name, is_array, address: None })
}

fn from_command_line(runner: &Runner, inputs: &[String]) -> Result<Vec<Argument>> {
    let mut given = inputs.iter().map(|own| named(own)).collect_vec();
    let number =
        |name: Option<&str>| runner.position(name?).or(name?.strip_prefix("arg").and_then(|own| own.parse().ok()));
    if given.iter().all(|&(name, _)| number(name).is_some()) {
        given.sort_by_key(|&(name, _)| number(name));
    }
    let one = |(position, (name, text)): (usize, (Option<&str>, &str))| {
        if number(name).is_some_and(|own| own != position) {
            return Err(Error::usage(format!(
                "--in must give arg{position} here, in place of {}",
                name.unwrap_or_default()
            )));
        }
        let list = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let array = data::read(list.unwrap_or(text))?;
        let is_list =
            list.is_some() || array.values.len() != 1 || data::is_data_file(Path::new(text)) && !array.shape.is_empty();
        argument(runner, position, name, &array.values, is_list)
    };
    let arguments: Vec<Argument> = given.into_iter().enumerate().map(one).try_collect()?;
    match arguments.iter().map(|own| &own.name).duplicates().next() {
        Some(name) => Err(Error::usage(format!("--in gives {name} twice"))),
        None => Ok(arguments),
    }
}

pub fn run(runner: &Runner, inputs: &[String], outputs: &[PathBuf], pace: &Pace) -> Result<u8> {
    runner
        .broken_rule()
        .iter()
        .for_each(|rule| terminal::complain(&format!("warning: the mapping breaks a rule: {rule}")));
    if let [only] = inputs
        && is_json(Path::new(only))
    {
        return cases::run(runner, Path::new(only), outputs, pace);
    }
    let arguments = from_command_line(runner, inputs)?;
    let Outcome { results, after, warning, .. } = runner.run(&arguments, pace)?;
    warning.iter().for_each(|warning| terminal::complain(&format!("warning: {warning}")));
    let results =
        results.into_iter().zip(&runner.results).map(|((name, word), &scalar)| (name, scalar, vec![word], true));
    let arrays = arguments.iter().zip(after).filter(|(own, after)| own.is_array || after.1);
    let all = results
        .chain(arrays.map(|(own, (words, is_written))| (own.name.clone(), WORD, words, is_written)))
        .collect_vec();
    let written = all.iter().filter(|own| own.3).collect_vec();
    for (name, scalar, words, _) in written.iter().filter(|_| outputs.is_empty()) {
        terminal::say(&format!("{name} = {}", words.iter().map(|&word| shown(*scalar, word)).join(", ")));
    }
    let mut files = Vec::new();
    for (position, output) in outputs.iter().enumerate() {
        let (name, path) =
            output.to_str().map_or((None, output.as_path()), |own| (named(own).0, Path::new(named(own).1)));
        let found = match name {
            Some(name) => all.iter().find(|own| own.0 == name),
            None => written.get(position).copied().filter(|_| outputs.len() == written.len()),
        };
        let choices = || {
            Error::usage(format!(
                "--out takes a file for each of {}, or NAME=FILE",
                written.iter().map(|own| &own.0).join(", ")
            ))
        };
        let (name, scalar, words, _) = found.ok_or_else(choices)?;
        files.push((PathBuf::from(path), encoded(path, name, *scalar, words)?));
    }
    let (paths, bytes): (Vec<PathBuf>, Vec<Vec<u8>>) = files.into_iter().unzip();
    super::write_all(paths.iter(), &bytes).map(|()| 0)
}

fn encoded(path: &Path, name: &str, scalar: Scalar, words: &[Word]) -> Result<Vec<u8>> {
    if let Some(position) = words.iter().position(|word| word.is_poison) {
        return Err(Error::usage(format!("word {position} of {name} is undefined, which no file can say")));
    }
    let values = words.iter().map(|word| word.value).collect();
    data::encode(
        path,
        &Array { shape: vec![words.len()], values, flavour: Flavour::SIGNED },
        PortType::Integer(scalar.width()),
    )
}
