//! The wanted streams: each is a loop nest that moves one word in each iteration.

use cgra_tv_ir::affine::{self, Int};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::system::configuration::{Event, Problem, Transfer};
use cgra_tv_ir::term::Term;
use cgra_tv_ir::text::Text;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;

use super::Name;

/// The tile is unrolled up to the last cycle of its streams.
pub const MAX_CYCLE: Int = 4095;
const MAX_WORDS: Int = 1 << 16;

/// In every iteration, `output` has in its cycle what `input` had in its own.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stream {
    extents: Vec<u32>,
    pub input: End,
    output: End,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct End {
    pub port: Name,
    first: u32,
    strides: Vec<i32>,
}

impl End {
    fn cycle(&self, iteration: &[Int]) -> Int {
        let offsets = self.strides.iter().zip(iteration).map(|(&stride, index)| Int::from(stride) * index);
        Int::from(self.first) + offsets.sum::<Int>()
    }
}

pub fn add(problem: &mut Problem, stream: &Spanned<Stream>, text: &Text) -> Result<()> {
    let transfers = stream.get_ref().transfers(problem);
    problem.transfers.extend(transfers.map_err(|why| Error::bad_input(&text.place_at(stream.span().start), why))?);
    Ok(())
}

impl Stream {
    fn transfers(&self, problem: &Problem) -> std::result::Result<Vec<Transfer>, String> {
        let ([from, to], extents) =
            (self.ports(problem)?, self.extents.iter().map(|&own| Int::from(own)).collect_vec());
        if !cgra_tv_ir::netlist::is_nest(&extents)
            || extents.iter().product::<Int>() + problem.transfers.len() as Int > MAX_WORDS
        {
            return Err(format!("the streams must have from 1 to {MAX_WORDS} words"));
        } else if [&self.input, &self.output].iter().any(|end| end.strides.len() != extents.len()) {
            return Err("there must be a stride for each extent".into());
        }
        let event = |end: &End, port: Term, iteration: &[Int]| match end.cycle(iteration) {
            cycle @ 0..=MAX_CYCLE => Ok(Event { step: cycle as usize + problem.setup.len(), port }),
            cycle => Err(format!("iteration {iteration:?} is in cycle {cycle}; cycles are from 0 to {MAX_CYCLE}")),
        };
        let transfer = |iteration: Vec<Int>| {
            Ok(Transfer { input: event(&self.input, from, &iteration)?, output: event(&self.output, to, &iteration)? })
        };
        (0..extents.iter().product()).map(|rank| affine::unrank(&extents, rank)).map(transfer).collect()
    }

    fn ports(&self, Problem { system, settings, hold, .. }: &Problem) -> std::result::Result<[Term; 2], String> {
        let (Some(&from), Some(&to)) =
            (system.inputs.get(self.input.port.get_ref()), system.outputs.get(self.output.port.get_ref()))
        else {
            let names = |ports: &IndexMap<String, Term>| ports.keys().filter(|name| !name.starts_with('$')).join(", ");
            return Err(format!(
                "a stream goes from one of {} to one of {}",
                names(&system.inputs),
                names(&system.outputs)
            ));
        };
        let mut fixed = hold.iter().map(|(input, _)| *input).chain(settings.iter().map(|setting| setting.variable));
        if [from, to].iter().any(|&port| system.terms.node(port).index_width > 0)
            || system.terms.width(from) != system.terms.width(to)
            || fixed.contains(&from)
        {
            return Err(
                "the ports of a stream must be words of one width, and its input may be neither held nor configuration"
                    .into(),
            );
        }
        Ok([from, to])
    }
}
