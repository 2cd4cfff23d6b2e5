//! A JSON file of cases. Each is run, and answered with its outputs in the same layout.

use std::path::{Path, PathBuf};

use cgra_tv_explain::mapping::WORD;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::Scalar;
use cgra_tv_ir::program::automaton::interpreter::Word;
use cgra_tv_ir::term::to_signed;
use cgra_tv_ir::text::Text;
use cgra_tv_validate::mapping::run::{Argument, Outcome, Pace, Runner};
use itertools::Itertools;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::data::Number;
use crate::{outcome, terminal};

#[derive(Clone, Copy)]
enum Layout {
    /// `args` is a list.
    Positions,
    /// `args` is an object.
    Names,
    /// `before` has the words from the address `base` on.
    Memory,
}

fn argument(runner: &Runner, position: usize, name: Option<&str>, value: &Value) -> Result<Argument> {
    let number = |own: &Value| own.as_number().and_then(|own| Number::parse(&own.to_string()));
    let numbers: Option<Vec<Number>> =
        value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(number).collect();
    let numbers = numbers.ok_or_else(|| Error::usage("an argument is a number, or a list of numbers"))?;
    super::argument(runner, position, name, &numbers, value.is_array())
}

fn arguments(runner: &Runner, case: &Value) -> Result<(Layout, Vec<Argument>)> {
    Ok(match (&case["args"], case["base"].as_u64().filter(|&base| base < 1 << 32)) {
        (Value::Array(all), None) => {
            (Layout::Positions, all.iter().enumerate().map(|(at, own)| argument(runner, at, None, own)).try_collect()?)
        }
        (Value::Object(all), None) => (
            Layout::Names,
            all.iter().enumerate().map(|(at, (name, own))| argument(runner, at, Some(name), own)).try_collect()?,
        ),
        (Value::Null, address @ Some(_)) => {
            (Layout::Memory, vec![Argument { address, ..argument(runner, 0, None, &case["before"])? }])
        }
        _ => return Err(Error::usage("a case has args, or base and before")),
    })
}

/// An undefined word is `null`.
fn number(scalar: Scalar, word: Word) -> Value {
    match scalar.format() {
        _ if word.is_poison => Value::Null,
        Some(format) => json!(format.decode(word.value)),
        None if scalar.width() == 1 => json!(word.value),
        None => json!(to_signed(word.value, scalar.width())),
    }
}

fn answer(
    runner: &Runner,
    layout: Layout,
    arguments: &[Argument],
    Outcome { results, after, cycles, warning }: Outcome,
) -> Value {
    let mut results =
        results.into_iter().zip(&runner.results).map(|((name, word), &scalar)| (name, number(scalar, word)));
    let mut after = arguments.iter().zip(after).enumerate().map(|(position, (own, (words, _)))| {
        let mut numbers =
            words.into_iter().map(|word| number(runner.declared(position).flatten().unwrap_or(WORD), word));
        (own.name.clone(), if own.is_array { numbers.collect() } else { numbers.next().unwrap_or_default() })
    });
    let mut answer = match layout {
        Layout::Positions => {
            json!({ "result": results.next().map(|own| own.1), "after": after.map(|own| own.1).collect_vec() })
        }
        Layout::Names => {
            json!({ "results": results.collect::<Map<_, _>>(), "after": after.filter(|own| own.1.is_array()).collect::<Map<_, _>>() })
        }
        Layout::Memory => json!({ "after": after.next().map(|own| own.1) }),
    };
    answer["cycles"] = json!(cycles);
    warning.into_iter().for_each(|warning| answer["warning"] = json!(warning));
    answer
}

/// A case whose run fails is answered with the reason, and the others still run.
pub fn run(runner: &Runner, path: &Path, outputs: &[PathBuf], pace: &Pace) -> Result<u8> {
    let (text, mut answers, mut status) = (Text::read(path)?, Vec::new(), 0);
    if outputs.len() > 1 || !outputs.iter().all(|own| super::is_json(own)) {
        return Err(Error::usage("the answers to a file of cases go to one .json file"));
    }
    text.refuse_if_empty()?;
    let is_list = text.contents().trim_start().starts_with('[');
    let cases: Vec<&RawValue> = if is_list { text.json(text.contents())? } else { vec![text.json(text.contents())?] };
    for case in cases {
        let place = text.place_of(case.get());
        let (layout, arguments) =
            arguments(runner, &text.json(case.get())?).map_err(|error| Error::bad_input(&place, error.message))?;
        answers.push(runner.run(&arguments, pace).map(|own| answer(runner, layout, &arguments, own)).unwrap_or_else(
            |error| {
                outcome::complain_of(&Error::bad_input(&place, &error));
                status = outcome::BAD_INPUT;
                json!({ "error": error.message })
            },
        ));
    }
    let lines = if is_list { format!("[\n{}\n]", answers.iter().join(",\n")) } else { answers.iter().join("") };
    match outputs.first() {
        Some(output) => crate::cli::write_whole(output, format!("{lines}\n").as_bytes())?,
        None => lines.lines().for_each(terminal::say),
    }
    Ok(status)
}
