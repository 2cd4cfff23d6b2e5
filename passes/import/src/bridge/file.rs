//! `bridge.toml`. A setting holds for the instructions under it, unless a group or an instruction gives it anew.

use std::path::Path;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::text::Text;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::expression::{Definitions, Expression};
use super::locate::Setting;

const VERSION: i64 = 1;
const MAX_EXTENSIONS: usize = 16;

type Word = Spanned<String>;
type Table = IndexMap<String, Spanned<Value>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Section {
    version: Option<Spanned<i64>>,
    name: Option<Word>,
    extends: Option<Word>,
    implementation: SideSection,
    oracle: SideSection,
    clock: Option<Word>,
    latency: Option<Spanned<Value>>,
    define: Table,
    fix: Table,
    tie: Table,
    drive: Table,
    start: Table,
    assume: Vec<Spanned<Value>>,
    results: Table,
    when: Table,
    ignore: Vec<Word>,
    instructions: IndexMap<Word, Section>,
    group: Vec<Section>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SideSection {
    root: Option<Word>,
    sources: Option<Vec<Word>>,
    includes: Option<Vec<Word>>,
    top: Option<Word>,
    parameters: Table,
    macros: Table,
    mlir: Option<Word>,
    function: Option<Word>,
    pe: Option<Word>,
    isla: Option<Word>,
    trace: Option<Word>,
    sequence: Option<Vec<Word>>,
    choices: Option<Vec<Word>>,
    length: Option<Spanned<Value>>,
    registers: Option<Spanned<Value>>,
    lanes: Option<Spanned<Value>>,
    element: Option<Spanned<Value>>,
    signed: Option<bool>,
    masked: Option<bool>,
}

/// The oracle, or the implementation.
#[derive(Clone, Default)]
pub struct Side {
    pub root: Option<Setting>,
    pub sources: Option<Vec<Setting>>,
    pub includes: Option<Vec<Setting>>,
    pub top: Option<Setting>,
    pub parameters: IndexMap<String, Setting>,
    pub macros: IndexMap<String, Setting>,
    pub mlir: Option<Setting>,
    pub function: Option<Setting>,
    pub pe: Option<Setting>,
    pub isla: Option<Setting>,
    pub trace: Option<Setting>,
    pub sequence: Option<Vec<Setting>>,
    pub choices: Option<Vec<Setting>>,
    pub length: Option<Expression>,
    pub registers: Option<Expression>,
    pub lanes: Option<Expression>,
    pub element: Option<Expression>,
    pub signed: Option<bool>,
    pub masked: Option<bool>,
}

/// Some bits of one side, and their value in terms of the other.
#[derive(Clone)]
pub struct Tie {
    pub target: Expression,
    pub value: Expression,
    /// Whether it holds in every cycle, and not only in the first.
    pub is_held: bool,
}

/// One instruction, with all the settings that hold for it.
#[derive(Clone, Default)]
pub struct Instruction {
    pub name: String,
    pub place: Place,
    pub implementation: Side,
    pub oracle: Side,
    pub clock: Option<Setting>,
    pub latency: Option<Expression>,
    pub define: Definitions,
    pub fix: Definitions,
    pub drive: IndexMap<String, Tie>,
    pub start: IndexMap<String, Tie>,
    pub assume: Vec<Expression>,
    pub results: IndexMap<String, Tie>,
    pub when: Definitions,
    pub ignore: Vec<String>,
}

pub struct File {
    pub name: String,
    pub instructions: Vec<Instruction>,
}

struct Layer<'a> {
    text: &'a Text,
    section: &'a Section,
}

impl File {
    pub fn instruction(&self, name: &str) -> Option<&Instruction> {
        self.instructions.iter().find(|instruction| instruction.name == name)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let (mut paths, mut files) = (vec![path.to_path_buf()], Vec::new());
        while let Some(path) = paths.get(files.len()) {
            let text = Text::read(path)?;
            require_version(&text)?;
            let section: Section = text.toml()?;
            if let Some(base) =
                section.extends.as_ref().map(|base| Layer { text: &text, section: &section }.setting(base))
            {
                if files.len() == MAX_EXTENSIONS {
                    return Err(
                        base.error(format!("files extend each other in a circle, or more than {MAX_EXTENSIONS} deep"))
                    );
                }
                paths.push(base.find()?);
            }
            files.push((text, section));
        }
        let layers = files.iter().rev().map(|(text, section)| Layer { text, section }).collect_vec();
        let mut common = Instruction::default();
        layers.iter().try_for_each(|layer| layer.apply(&mut common))?;
        let mut instructions = Vec::new();
        for layer in layers.iter().rev() {
            layer.collect(&common, &mut instructions)?;
            if !instructions.is_empty() {
                break;
            }
        }
        if let Some(second) = instructions.iter().duplicates_by(|instruction| &instruction.name).next() {
            return Err(Error::bad_input(&second.place, format!("there are two instructions called {}", second.name)));
        } else if instructions.is_empty() {
            return Err(Error::in_file(path, "there is no instruction here, so nothing would be checked"));
        }
        let name = files[0].1.name.as_ref().map_or_else(|| usual_name(path), |name| name.get_ref().clone());
        Ok(Self { name, instructions })
    }
}

/// Before the rest, which a later version may spell differently.
fn require_version(text: &Text) -> Result<()> {
    #[derive(Deserialize)]
    struct Head {
        version: Option<Spanned<i64>>,
    }
    match text.toml::<Head>()?.version {
        Some(version) if *version.get_ref() == VERSION => Ok(()),
        Some(version) => Err(Error::bad_input(
            &text.place_at(version.span().start),
            format!("this is version {} of the format, and only version {VERSION} is known", version.get_ref()),
        )),
        None => Err(Error::bad_input(&text.whole(), format!("a bridge file begins with `version = {VERSION}`"))),
    }
}

/// That of the file, or of its folder if the file is `bridge.toml`.
fn usual_name(path: &Path) -> String {
    let whole = path.canonicalize().unwrap_or(path.into());
    let folder = whole.parent().and_then(Path::file_name);
    let name = path.file_stem().filter(|stem| *stem != "bridge").or(folder).unwrap_or("bridge".as_ref());
    name.to_string_lossy().into()
}

impl Layer<'_> {
    fn place<T>(&self, value: &Spanned<T>) -> Place {
        self.text.place_at(value.span().start)
    }

    fn setting(&self, word: &Word) -> Setting {
        Setting { text: word.get_ref().clone(), place: self.place(word) }
    }

    fn scalar(&self, value: &Spanned<Value>) -> Result<Setting> {
        let (place, hint) = (self.place(value), "a key that has a dot needs quotes");
        let text = match value.get_ref() {
            Value::String(text) => text.clone(),
            Value::Integer(number) => number.to_string(),
            Value::Boolean(holds) => u8::from(*holds).to_string(),
            _ => return Err(Error::bad_input(&place, format!("a string or an integer is expected; {hint}"))),
        };
        Ok(Setting { text, place })
    }

    fn expression(&self, value: &Spanned<Value>) -> Result<Expression> {
        self.scalar(value).and_then(|Setting { text, place }| Expression::parse(&text, place))
    }

    fn ties(&self, table: &Table, is_held: bool) -> Result<Vec<(String, Tie)>> {
        let tie = |(name, value): (&String, &Spanned<Value>)| {
            let target = Expression::parse(name, self.place(value))?;
            Ok((name.clone(), Tie { target, value: self.expression(value)?, is_held }))
        };
        table.iter().sorted_by_key(|(_, value)| value.span().start).map(tie).collect()
    }

    /// The instructions in it and in its groups, where `settings` already has its own.
    fn collect(&self, settings: &Instruction, found: &mut Vec<Instruction>) -> Result<()> {
        let named = self.section.instructions.iter().sorted_by_key(|(name, _)| name.span().start);
        let named = named.map(|(name, section)| (Some(name), section));
        for (name, section) in named.chain(self.section.group.iter().map(|group| (None, group))) {
            let (layer, mut settings) = (Layer { section, ..*self }, settings.clone());
            let words = section.name.iter().chain(&section.extends).map(|word| self.place(word));
            if let Some(place) = words.chain(section.version.iter().map(|version| self.place(version))).next() {
                return Err(Error::bad_input(&place, "this setting belongs at the top of the file"));
            }
            layer.apply(&mut settings)?;
            match name {
                None => layer.collect(&settings, found)?,
                Some(name) if section.instructions.is_empty() && section.group.is_empty() => {
                    found.push(Instruction { name: name.get_ref().clone(), place: self.place(name), ..settings });
                }
                Some(name) => return Err(Error::bad_input(&self.place(name), "an instruction holds no others")),
            }
        }
        Ok(())
    }

    fn apply(&self, to: &mut Instruction) -> Result<()> {
        let from = self.section;
        self.apply_side(&from.implementation, &mut to.implementation)?;
        self.apply_side(&from.oracle, &mut to.oracle)?;
        for (name, value) in from.implementation.parameters.iter().filter(|(_, value)| value.get_ref().is_integer()) {
            to.define.insert(name.clone(), self.expression(value)?);
        }
        for (from, to) in [(&from.define, &mut to.define), (&from.fix, &mut to.fix), (&from.when, &mut to.when)] {
            for (name, value) in from {
                to.insert(name.clone(), self.expression(value)?);
            }
        }
        if let Some((name, value)) = from.drive.iter().find(|(name, _)| from.tie.contains_key(*name)) {
            return Err(Error::bad_input(&self.place(value), format!("{name} is both tied and driven")));
        }
        to.drive.extend(self.ties(&from.tie, true)?.into_iter().chain(self.ties(&from.drive, false)?));
        to.start.extend(self.ties(&from.start, false)?);
        to.results.extend(self.ties(&from.results, false)?);
        for value in &from.assume {
            to.assume.push(self.expression(value)?);
        }
        to.clock = from.clock.as_ref().map(|clock| self.setting(clock)).or(to.clock.take());
        to.ignore.extend(from.ignore.iter().map(|name| name.get_ref().clone()));
        from.latency.iter().try_for_each(|latency| self.expression(latency).map(|latency| to.latency = Some(latency)))
    }

    fn apply_side(&self, from: &SideSection, to: &mut Side) -> Result<()> {
        macro_rules! take {
            ($convert:expr; $($field:ident),*) => {$(
                if let Some(value) = &from.$field {
                    to.$field = Some($convert(value));
                }
            )*};
        }
        take!(|word| self.setting(word); root, top, mlir, function, pe, isla, trace);
        take!(|words: &Vec<Word>| words.iter().map(|word| self.setting(word)).collect(); sources, includes, sequence, choices);
        take!(|flag: &bool| *flag; signed, masked);
        let counts = [
            (&from.length, &mut to.length),
            (&from.registers, &mut to.registers),
            (&from.lanes, &mut to.lanes),
            (&from.element, &mut to.element),
        ];
        for (from, to) in counts {
            *to = from.as_ref().map(|value| self.expression(value)).transpose()?.or(to.take());
        }
        for (from, to) in [(&from.parameters, &mut to.parameters), (&from.macros, &mut to.macros)] {
            for (name, value) in from {
                to.insert(name.clone(), self.scalar(value)?);
            }
        }
        Ok(())
    }
}

pub enum Kind<'a> {
    /// With its top module.
    Rtl(&'a Setting),
    Mlir(&'a Setting),
    Isla(&'a Setting),
    Pe(&'a Setting),
}

impl Side {
    /// Refuses a setting that would have no effect.
    pub fn kind(&self, role: &str, place: &Place) -> Result<Kind<'_>> {
        let is_vector = self.lanes.is_some();
        let (kind, allowed) = match (&self.top, &self.mlir, &self.isla, &self.pe) {
            (Some(top), None, None, None) => (Kind::Rtl(top), "root sources includes parameters macros"),
            (None, Some(file), None, None) => (Kind::Mlir(file), "function"),
            (None, None, Some(folder), None) if self.sequence.is_some() => (Kind::Isla(folder), "sequence"),
            (None, None, Some(folder), None) if self.choices.is_some() => {
                (Kind::Isla(folder), "choices length registers")
            }
            (None, None, Some(folder), None) if is_vector => (Kind::Isla(folder), "trace lanes element signed masked"),
            (None, None, Some(folder), None) => (Kind::Isla(folder), "trace"),
            (None, None, None, Some(pe)) => (Kind::Pe(pe), ""),
            _ => {
                return Err(Error::bad_input(place, format!("the {role} needs one of `top`, `mlir`, `isla` and `pe`")));
            }
        };
        macro_rules! given {
            ($($field:ident),*) => { [$((stringify!($field), self.$field.is_some())),*] };
        }
        let given = given!(
            root, sources, includes, function, trace, sequence, choices, length, registers, lanes, element, signed,
            masked
        );
        let mut given =
            given.into_iter().chain([("parameters", !self.parameters.is_empty()), ("macros", !self.macros.is_empty())]);
        match given.find(|&(key, is_given)| is_given && !allowed.split(' ').contains(&key)) {
            Some((key, _)) => Err(Error::bad_input(place, format!("`{key}` means nothing for this kind of {role}"))),
            None => Ok(kind),
        }
    }
}

impl Instruction {
    pub fn name_unless(&self, given: &Option<Setting>) -> Setting {
        given.clone().unwrap_or_else(|| Setting { text: self.name.clone(), place: self.place.clone() })
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let ties = [&self.drive, &self.start, &self.results].into_iter().flat_map(IndexMap::values);
        let tables = [&self.define, &self.fix, &self.when].into_iter().flat_map(IndexMap::values);
        ties.flat_map(|tie| [&tie.target, &tie.value]).chain(tables).chain(&self.assume)
    }
}
