//! The text as one tool sees it: after macros, conditions, includes and `translate_off`.

use std::path::Path;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::verilog::mismatch::diagnostic::{Budget, Diagnostic, MAX_DEPTH, Name, Result, Span, too_deep};
use crate::verilog::mismatch::lex::{self, Kind, Token};
use crate::verilog::mismatch::{Design, FrontEnd};

/// What simulators and the usual flows for simulation or formal proof define, and Yosys here does not.
const SIMULATORS_MACROS: &str = "VERILATOR verilator verilator3 VERILATOR_TIMING SYSTEMVERILOG __ICARUS__ \
    __ICARUS_SIZER__ __VAMS_ENABLE__ VCS MODEL_TECH QUESTA INCA XCELIUM XILINX_SIMULATOR _VCP __CVC__ DSIM \
    ALTERA_RESERVED_QIS COCOTB_SIM SIMULATION FORMAL SV_COV_START SV_COV_STOP SV_COV_RESET SV_COV_CHECK SV_COV_MODULE \
    SV_COV_HIER SV_COV_ASSERTION SV_COV_FSM_STATE SV_COV_STATEMENT SV_COV_TOGGLE SV_COV_OVERFLOW SV_COV_ERROR \
    SV_COV_NOCOV SV_COV_OK SV_COV_PARTIAL __FILE__ __LINE__";

const MAX_TOKENS: usize = 20_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tool {
    Yosys,
    /// With the macros that it defines.
    Simulator(Vec<Name>),
}

#[derive(Default)]
pub struct Reading {
    pub tokens: Vec<Token>,
    /// The places where tools may read on differently, each with what stands there.
    pub forks: Vec<Diagnostic>,
    /// The macros of simulators that were tested.
    pub tested: Vec<Name>,
}

struct Macro {
    /// Each with its default.
    parameters: Option<Vec<(Name, Vec<Token>)>>,
    body: Vec<Token>,
}

/// An open `` `ifdef ``.
struct Condition {
    is_active: bool,
    /// An earlier branch was taken, or the whole condition lies in one that was not.
    is_settled: bool,
}

struct Preprocessor<'a> {
    design: &'a Design<'a>,
    tool: &'a Tool,
    budget: &'a Budget,
    macros: FxHashMap<Name, Rc<Macro>>,
    /// The macros that the user set, and that so have one value in every tool.
    stated: FxHashSet<&'a str>,
    conditions: Vec<Condition>,
    /// The `translate_off` that is open.
    switched_off: Option<Token>,
    depth: usize,
    reading: Reading,
}

/// The tokens that are still to be read, the next one last. An expansion goes on top.
type Input = Vec<Token>;

fn yosys_macros(front_end: FrontEnd) -> &'static [&'static str] {
    match front_end {
        FrontEnd::ReadVerilog => &["SYNTHESIS", "YOSYS"],
        FrontEnd::ReadSlang => &["SYNTHESIS", "__slang__", "__slang_major__", "__slang_minor__"],
    }
}

pub fn read(design: &Design, tool: &Tool, budget: &Budget) -> Result<Reading> {
    let own = match tool {
        Tool::Yosys => yosys_macros(design.front_end).to_vec(),
        Tool::Simulator(names) => names.iter().map(|name| &**name).collect(),
    };
    let given = design.macros.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let plain = |value| Rc::new(Macro { parameters: None, body: lex::tokens(value, 0) });
    let macros = own.into_iter().map(|name| (name, "1")).chain(given).map(|(name, value)| (name.into(), plain(value)));
    let mut preprocessor = Preprocessor {
        design,
        tool,
        budget,
        macros: macros.collect(),
        stated: design.macros.iter().map(|(name, _)| name.as_str()).collect(),
        conditions: Vec::new(),
        switched_off: None,
        depth: 0,
        reading: Reading::default(),
    };
    for source in design.files.iter().positions(|file| file.is_source) {
        preprocessor.file(source)?;
    }
    Ok(preprocessor.reading)
}

fn rest_of_line(input: &mut Input) -> Vec<Token> {
    std::iter::from_fn(|| input.pop_if(|token| !token.starts_line)).collect()
}

fn macro_name(directive: &Token, input: &mut Input) -> Result<Name> {
    let name = input.pop_if(|token| matches!(token.kind, Kind::Identifier | Kind::Keyword) && !token.starts_line);
    Ok(name.ok_or_else(|| directive.span.unlisted(format_args!("`{} without a name", directive.text)))?.text)
}

/// What lies between the commas, after the opening bracket and up to the closing one.
fn arguments(span: Span, input: &mut Input) -> Result<Vec<Vec<Token>>> {
    let (mut all, mut current, mut depth) = (Vec::new(), Vec::new(), 0_usize);
    loop {
        let token = input.pop().ok_or_else(|| span.unlisted("a macro whose arguments do not end"))?;
        if depth == 0 && (token.is(",") || token.is(")")) {
            all.push(std::mem::take(&mut current));
            if token.is(")") {
                return Ok(all);
            }
            continue;
        }
        depth += usize::from(["(", "[", "{", "'{"].iter().any(|bracket| token.is(bracket)));
        depth = depth.saturating_sub([")", "]", "}"].iter().any(|bracket| token.is(bracket)).into());
        current.push(token);
    }
}

/// Carries out ``` `` ```, which joins two tokens, and `` `" ``, which quotes some.
fn pasted(tokens: Vec<Token>) -> Vec<Token> {
    let spelling = |token: &Token| format!("{}{}", if token.kind == Kind::Directive { "`" } else { "" }, token.text);
    let is_word = |token: &Token| !matches!(token.kind, Kind::Symbol | Kind::String);
    let (mut result, mut rest) = (Vec::<Token>::new(), tokens.into_iter().peekable());
    while let Some(token) = rest.next() {
        if token.is("`\"") {
            let quoted = rest.by_ref().take_while(|token| !token.is("`\"")).map(|token| token.text).join("");
            result.push(Token { kind: Kind::String, text: quoted.into(), ..token });
        } else if !token.is("``") {
            result.push(token);
        } else if let Some(right) = rest.next_if(|right| is_word(right) && result.last().is_some_and(is_word)) {
            let joined = result.pop().iter().chain([&right]).map(spelling).join("");
            result.extend(lex::tokens(&joined, 0).into_iter().map(|part| Token { starts_line: false, ..part }));
        }
    }
    result
}

impl Preprocessor<'_> {
    fn file(&mut self, file: usize) -> Result<()> {
        let mut input: Input = lex::tokens(self.design.files[file].text, file as u32);
        input.reverse();
        let was_off = self.switched_off.is_some();
        while let Some(token) = input.pop() {
            self.budget.spend(token.span)?;
            if input.len() + self.reading.tokens.len() > MAX_TOKENS {
                return Err(token.span.unlisted(format_args!("text of more than {MAX_TOKENS} tokens")));
            }
            self.token(token, &mut input)?;
        }
        match &self.switched_off {
            Some(pragma) if !was_off => Err(pragma.span.unlisted("translate_off without translate_on")),
            _ => Ok(()),
        }
    }

    fn is_active(&self) -> bool {
        self.conditions.last().is_none_or(|condition| condition.is_active)
    }

    fn token(&mut self, token: Token, input: &mut Input) -> Result<()> {
        let is_hidden = self.switched_off.is_some() && *self.tool == Tool::Yosys;
        // slang takes the pragma out first, and read_verilog the directives.
        let is_slang = self.design.front_end == FrontEnd::ReadSlang;
        match token.kind {
            Kind::TranslateOff | Kind::TranslateOn if is_slang || self.is_active() => self.switch(token),
            Kind::Invalid if is_slang || self.is_active() => Err(token.span.unlisted(token.text)),
            _ if is_hidden && is_slang => Ok(()),
            Kind::Directive if self.condition(&token, input)? => Ok(()),
            _ if !self.is_active() => Ok(()),
            Kind::Directive => self.directive(&token, input),
            _ => {
                self.reading.tokens.extend((!is_hidden).then_some(token));
                Ok(())
            }
        }
    }

    /// Not every tool knows every spelling, so a region must end in the words that it began with.
    fn switch(&mut self, pragma: Token) -> Result<()> {
        match (self.switched_off.take(), pragma.kind) {
            (None, Kind::TranslateOff) => {
                self.reading.forks.push(pragma.span.diagnostic("translate_off"));
                self.switched_off = Some(pragma);
            }
            (None, _) => {}
            (Some(off), _) if off.text.replace("_off", "_on") == *pragma.text => {}
            (Some(off), _) => return Err(pragma.span.unlisted(format_args!("{} after {}", pragma.text, off.text))),
        }
        Ok(())
    }

    fn is_defined(&mut self, directive: &Token, input: &mut Input) -> Result<bool> {
        let name = macro_name(directive, input)?;
        let of_simulator = SIMULATORS_MACROS.split_whitespace().contains(&&*name);
        if !self.stated.contains(&*name) && (of_simulator || yosys_macros(self.design.front_end).contains(&&*name)) {
            self.reading.forks.push(directive.span.diagnostic(format!("the macro {name}")));
            self.reading.tested.extend(of_simulator.then(|| name.clone()));
        }
        Ok(self.macros.contains_key(&name))
    }

    /// Whether `directive` is part of a condition.
    fn condition(&mut self, directive: &Token, input: &mut Input) -> Result<bool> {
        let is_settled = match &*directive.text {
            "ifdef" | "ifndef" => !self.is_active(),
            "elsif" | "else" | "endif" => {
                self.conditions.pop().ok_or_else(|| directive.span.unlisted("a branch without its `ifdef"))?.is_settled
            }
            _ => return Ok(false),
        };
        let is_active = match &*directive.text {
            "endif" => return Ok(true),
            _ if is_settled => false,
            "else" => true,
            test => self.is_defined(directive, input)? != (test == "ifndef"),
        };
        self.conditions.push(Condition { is_active, is_settled: is_settled || is_active });
        Ok(true)
    }

    fn directive(&mut self, directive: &Token, input: &mut Input) -> Result<()> {
        let span = directive.span;
        match &*directive.text {
            "define" => self.define(directive, input)?,
            "undef" => drop(self.macros.remove(&macro_name(directive, input)?)),
            "include" => self.include(span, input)?,
            "resetall" | "nounconnected_drive" => {}
            "default_nettype" => match &*macro_name(directive, input)? {
                "none" | "wire" => {}
                other => return Err(span.unlisted(format_args!("`default_nettype {other}"))),
            },
            // Yosys drops the rest of the line.
            "timescale" | "celldefine" | "endcelldefine" | "line" => {
                let is_operand = |token: &Token| {
                    matches!(token.kind, Kind::Decimal | Kind::Real | Kind::String | Kind::Directive)
                        || ["/", "s", "ms", "us", "ns", "ps", "fs"].iter().any(|unit| token.is(unit))
                };
                if !rest_of_line(input).iter().all(is_operand) {
                    return Err(span.unlisted(format_args!("text on the line of `{}", directive.text)));
                }
            }
            "__FILE__" | "__LINE__" => {
                input.push(Token { kind: Kind::System, text: format!("`{}", directive.text).into(), ..*directive });
            }
            _ => self.expand(directive, input)?,
        }
        Ok(())
    }

    fn define(&mut self, directive: &Token, input: &mut Input) -> Result<()> {
        let name = macro_name(directive, input)?;
        let mut parameters = None;
        if input.pop_if(|token| token.is("(") && !token.follows_space).is_some() {
            let named = |tokens: Vec<Token>| Some((tokens.first()?.text.clone(), tokens.into_iter().skip(2).collect()));
            parameters = Some(arguments(directive.span, input)?.into_iter().filter_map(named).collect());
        }
        let body = rest_of_line(input);
        if let Some(pragma) = body.iter().find(|token| matches!(token.kind, Kind::TranslateOff | Kind::TranslateOn)) {
            return Err(pragma.span.unlisted(format_args!("{} in a macro", pragma.text)));
        }
        self.macros.insert(name, Rc::new(Macro { parameters, body }));
        Ok(())
    }

    fn expand(&mut self, call: &Token, input: &mut Input) -> Result<()> {
        let unlisted = || call.span.unlisted(format_args!("`{}", call.text));
        if yosys_macros(self.design.front_end).contains(&&*call.text) {
            self.reading.forks.push(call.span.diagnostic(format!("the macro {}", call.text)));
        }
        let definition = self.macros.get(&call.text).ok_or_else(unlisted)?;
        let mut bound = FxHashMap::default();
        if let Some(parameters) = &definition.parameters {
            input.pop_if(|token| token.is("(")).ok_or_else(unlisted)?;
            let mut given = arguments(call.span, input)?.into_iter();
            for (name, default) in parameters {
                bound.insert(name, given.next().filter(|tokens| !tokens.is_empty()).unwrap_or_else(|| default.clone()));
            }
        }
        let mut expansion = Vec::new();
        for token in &definition.body {
            match bound.get(&token.text).filter(|_| token.kind != Kind::String && token.kind != Kind::Directive) {
                Some(argument) => expansion.extend_from_slice(argument),
                None => expansion.push(token.clone()),
            }
            if expansion.len() > MAX_TOKENS {
                return Err(unlisted());
            }
        }
        let placed = pasted(expansion).into_iter().map(|token| Token { span: call.span, starts_line: false, ..token });
        input.extend(placed.rev());
        Ok(())
    }

    fn include(&mut self, span: Span, input: &mut Input) -> Result<()> {
        while let Some(call) = input.pop_if(|token| token.kind == Kind::Directive) {
            self.budget.spend(span)?;
            self.expand(&call, input)?;
        }
        let name = input.pop_if(|token| token.kind == Kind::String).ok_or_else(|| span.unlisted("this include"))?.text;
        let files = &self.design.files;
        let beside = Path::new(files[span.file as usize].name).parent();
        let folders =
            [Path::new("")].into_iter().chain(beside).chain(self.design.include_folders.iter().map(Path::new));
        let plain = |path: &Path| path.strip_prefix(".").unwrap_or(path).to_path_buf();
        let mut paths = folders.map(|folder| plain(&folder.join(&*name)));
        let found = paths.find_map(|path| files.iter().position(|file| plain(Path::new(file.name)) == path));
        let file = found.ok_or_else(|| span.unlisted(format_args!("the include of {name:?}, which is not found,")))?;
        if self.depth >= MAX_DEPTH {
            return Err(too_deep(span));
        }
        self.depth += 1;
        let result = self.file(file);
        self.depth -= 1;
        result
    }
}
