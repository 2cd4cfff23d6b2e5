//! What the host program does: the words at each column's pointers, and the arrays at fixed addresses.

use cgra_tv_check::mapping::Host;
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::text::Text;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::WORD_BYTES;
use super::expression::Expression;
use super::program::MAX_SIDE;

#[derive(Clone, Default)]
pub struct Binding {
    /// Rows and columns.
    pub size: Option<[usize; 2]>,
    /// For each column.
    pub read: Vec<Stream<Expression>>,
    /// A word is a result, by its name, or one that nobody reads.
    pub write: Vec<Stream<Option<(String, Place)>>>,
    pub stream_step: Option<StreamStep>,
    pub addresses: Vec<(String, u64, Place)>,
    pub drops_results: bool,
    /// Whether it is one kernel's entry in Compigra's table.
    pub is_from_table: bool,
    pub place: Place,
}

/// What a column's pointer leads to.
#[derive(Clone)]
pub enum Stream<T> {
    /// Words that the host keeps for it, apart from all arrays.
    Words(Vec<T>),
    /// This address in memory.
    At(Expression),
}

/// By how much `LWD` and `SWD` move their pointer, which depends on the version of the hardware.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StreamStep {
    OneWord,
    Immediate,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written<'a> {
    rows: Option<usize>,
    columns: Option<usize>,
    #[serde(borrow, default)]
    read: Vec<&'a RawValue>,
    #[serde(borrow, default)]
    write: Vec<&'a RawValue>,
    #[serde(borrow)]
    stream_step: Option<&'a RawValue>,
    #[serde(borrow, default)]
    addresses: IndexMap<String, &'a RawValue>,
    #[serde(borrow)]
    results: Option<&'a RawValue>,
}

/// One kernel of Compigra's `memory_config.json`. Its ends are often wrong, and no proof needs them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Layout<'a> {
    #[serde(borrow, rename = "startAddr")]
    starts: Vec<&'a RawValue>,
    #[serde(rename = "endAddr", default)]
    _ends: serde::de::IgnoredAny,
}

fn bad(text: &Text, part: &RawValue, problem: impl std::fmt::Display) -> Error {
    Error::bad_input(&text.place_of(part.get()), problem)
}

/// A JSON number, or what a JSON string holds.
fn spelling(part: &RawValue) -> &str {
    part.get().trim_matches('"')
}

fn address(text: &Text, name: String, part: &RawValue) -> Result<(String, u64, Place)> {
    let number = super::number(spelling(part)).and_then(|number| u32::try_from(number).ok()).map(u64::from);
    let number = number.filter(|number| number.is_multiple_of(WORD_BYTES));
    let number = number.ok_or_else(|| bad(text, part, "an address has 32 bits, and is a multiple of 4"))?;
    Ok((name, number, text.place_of(part.get())))
}

fn stream<T>(text: &Text, part: &RawValue, word: impl Fn(&RawValue) -> Result<T>) -> Result<Stream<T>> {
    if !part.get().starts_with('[') {
        return Expression::parse(text, spelling(part)).map(Stream::At);
    }
    text.json::<Vec<&RawValue>>(part.get())?.into_iter().map(word).try_collect().map(Stream::Words)
}

impl Binding {
    /// It may also be Compigra's table, of which the entry of one of `kernels` is taken.
    pub fn parse(text: &Text, kernels: &[&str]) -> Result<Self> {
        text.refuse_if_empty()?;
        let (keys, place) = (text.json::<IndexMap<String, &RawValue>>(text.contents())?, text.whole());
        if keys.values().any(|own| own.get().starts_with('{') && own.get().contains("\"startAddr\"")) {
            let entry = kernels.iter().find_map(|&name| keys.get(name)).or(keys
                .values()
                .exactly_one()
                .ok()
                .filter(|_| kernels.is_empty()));
            let missing = || Error::bad_input(&place, format!("choose with --kernel among {}", keys.keys().join(", ")));
            let starts = text.json::<Layout>(entry.ok_or_else(missing)?.get())?.starts.into_iter().enumerate();
            let addresses = starts.map(|(position, own)| address(text, format!("arg{position}"), own)).try_collect()?;
            return Ok(Self { addresses, drops_results: true, is_from_table: true, place, ..Self::default() });
        }
        let written: Written = text.json(text.contents())?;
        let size = written.rows.zip(written.columns).map(<[usize; 2]>::from);
        let fits = |side: Option<usize>| side.is_none_or(|side| size.is_some() && (1..=MAX_SIDE).contains(&side));
        if !fits(written.rows) || !fits(written.columns) {
            return Err(Error::bad_input(
                &place,
                format!("rows and columns go together, and are from 1 to {MAX_SIDE}"),
            ));
        }
        let stream_step = written.stream_step.map(|step| match spelling(step) {
            "4" => Ok(StreamStep::OneWord),
            "immediate" => Ok(StreamStep::Immediate),
            _ => Err(bad(text, step, "stream_step is 4 or \"immediate\"")),
        });
        if let Some(results) = written.results.filter(|results| spelling(results) != "dropped") {
            return Err(bad(text, results, "results can only be \"dropped\""));
        }
        let result =
            |own: &RawValue| Ok(text.json::<Option<String>>(own.get())?.map(|name| (name, text.place_of(own.get()))));
        let expression = |own: &RawValue| Expression::parse(text, spelling(own));
        Ok(Self {
            size,
            read: written.read.iter().map(|own| stream(text, own, expression)).try_collect()?,
            write: written.write.iter().map(|own| stream(text, own, result)).try_collect()?,
            stream_step: stream_step.transpose()?,
            addresses: written.addresses.into_iter().map(|(name, own)| address(text, name, own)).try_collect()?,
            drops_results: written.results.is_some(),
            is_from_table: false,
            place,
        })
    }

    /// An array may go by its name and by its position.
    pub(super) fn refuse_second_address(&self, host: &Host) -> Result<()> {
        let arrays = self.addresses.iter().filter_map(|(name, _, place)| Some((host.position(name)?, name, place)));
        match arrays.duplicates_by(|&(position, ..)| position).next() {
            Some((_, name, place)) => Err(Error::bad_input(place, format!("{name} already has an address"))),
            None => Ok(()),
        }
    }

    /// The names of the results, each with its place.
    pub fn results(&self) -> impl Iterator<Item = &(String, Place)> {
        self.write.iter().flat_map(|own| if let Stream::Words(words) = own { &words[..] } else { &[] }).flatten()
    }

    /// The names of the arguments: those with addresses, and then the others as they first occur.
    pub fn arguments(&self) -> Vec<&str> {
        let read = self.read.iter().flat_map(|own| match own {
            Stream::Words(words) => &words[..],
            Stream::At(address) => std::slice::from_ref(address),
        });
        let written =
            self.write.iter().filter_map(|own| if let Stream::At(address) = own { Some(address) } else { None });
        let named = read.chain(written).flat_map(Expression::names);
        self.addresses.iter().map(|(name, ..)| &**name).chain(named).unique().collect()
    }
}
