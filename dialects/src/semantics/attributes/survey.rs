//! Goes through every attribute of a function and of all that it uses.

use std::cell::LazyCell;
use std::rc::Rc;

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::program::Scalar;
use itertools::Itertools;
use petgraph::graphmap::DiGraphMap;

use super::accesses::Users;
use super::conduct::{Conduct, Conducts};
use super::modules::require_agreement;
use super::table::{self, Promise, Role};
use super::{is_call, unmodelled};
use crate::ir::{Attribute, Op, Type, Value};
use crate::semantics::Library;
use crate::semantics::pointer::flow::by_value;
use crate::semantics::pointer::layout::{Flags, scalar_in};
use crate::semantics::pointer::loops::natural_loops;
use crate::symbols;

/// The kinds of value that a function and its callees hold.
#[derive(Default)]
pub struct Contents {
    pub has_indices: bool,
    pub has_floats: bool,
    pub has_vectors: bool,
    pub has_memrefs: bool,
    pub has_pointers: bool,
    /// Whether an offset or a promise rests on how the data layout aligns a type.
    pub has_implied_alignments: bool,
}

/// One attribute, where it stands.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub op: &'a Op,
    /// `arg_attrs` or `res_attrs`, and a position in it.
    pub parameter: Option<(&'static str, usize)>,
    pub name: &'a str,
    pub value: &'a Attribute,
}

impl Site<'_> {
    pub fn described(&self) -> String {
        match self.parameter {
            Some(("arg_attrs", position)) => format!("{} on argument {position} of {}", self.name, self.op.name),
            Some((_, position)) => format!("{} on result {position} of {}", self.name, self.op.name),
            None => format!("{} of {}", self.name, self.op.name),
        }
    }

    fn unmodelled(&self) -> Error {
        unmodelled(self.op, format!("the attribute {}", self.described()))
    }

    /// The function that it stands on, or on a call of.
    pub fn symbol(&self) -> Option<&str> {
        self.op.string(if is_call(self.op) { "callee" } else { "sym_name" }).ok()
    }
}

pub struct Survey<'a> {
    pub function: &'a Op,
    pub module: Option<&'a Op>,
    /// The function, and all that it uses.
    pub symbols: Vec<&'a Op>,
    pub library: &'a Library,
    pub contents: Contents,
    conducts: Conducts<'a>,
    /// Those that the text does not show to be kept.
    pub promises: Vec<(Promise, Site<'a>)>,
    /// `llvm.range` and `llvm.noundef`.
    pub modelled_promises: Vec<Site<'a>>,
    /// An attribute of an op that is in no list. Most likely the op has no meaning either, which is the better reason.
    pub unlisted: Option<Error>,
}

impl<'a> Survey<'a> {
    /// Fails on an attribute that may change what the function means.
    pub fn of(function: &'a Op, module: Option<&'a Op>, library: &'a Library) -> Result<Self> {
        Self::with_pointers(function, module, library, false)
    }

    /// With `may_be_narrow`, pointers may have 32 bits where they only index arrays of scalars.
    pub fn with_pointers(
        function: &'a Op,
        module: Option<&'a Op>,
        library: &'a Library,
        may_be_narrow: bool,
    ) -> Result<Self> {
        let used = module.into_iter().flat_map(|module| symbols::reached(function, module).into_values());
        let is_declaration = |op: &Op| op.name.ends_with(".func") && op.blocks.is_empty();
        let symbols = [function].into_iter().chain(used.filter(|op| !is_declaration(op))).collect_vec();
        let ops = symbols.iter().flat_map(|symbol| symbol.walk()).collect_vec();
        let contents = Contents::of(&ops)?;
        let takes_narrow_pointers = may_be_narrow && symbols.len() == 1 && ops.iter().copied().all(only_indexes);
        for module in symbols::enclosing(module) {
            require_agreement(module, &contents, takes_narrow_pointers, |name| library.ignores(name))?;
        }
        let ((promises, modelled_promises), conducts) = (Default::default(), Conducts::new(module));
        let mut survey = Self {
            function,
            module,
            symbols,
            library,
            contents,
            conducts,
            promises,
            modelled_promises,
            unlisted: None,
        };
        // The library refuses an attribute that the meaning of its op does not take.
        // The attributes of an opaque op are a part of its effect.
        ops.into_iter()
            .filter(|op| !library.knows(op) && !crate::semantics::effects::is_opaque(op, library))
            .try_for_each(|op| survey.op(op))?;
        Ok(survey)
    }

    fn op(&mut self, op: &'a Op) -> Result<()> {
        let library = self.library;
        let subject = self.conducts.subject(op).filter(|own| self.contents.has_pointers && own.name.ends_with(".func"));
        subject.into_iter().for_each(|function| self.conducts.remember(function));
        for (name, value) in &op.attributes {
            let site = Site { op, parameter: None, name, value };
            match table::of_op(&op.name, name) {
                None if library.ignores(name) => {}
                None if !table::is_listed(&op.name) => drop(self.unlisted.get_or_insert_with(|| site.unmodelled())),
                role => self.attribute(site, role)?,
            }
        }
        match op.name.as_str() {
            _ if is_call(op) => self.call(op),
            "llvm.func" if matches!(op.attribute("function_type"), Some(Attribute::Type(given)) if given.to_string().contains("...")) => {
                Err(unmodelled(op, "a variadic function"))
            }
            "ub.poison" if op.attribute("value").is_some_and(|kind| *kind != Attribute::Other("#ub.poison".into())) => {
                Err(unmodelled(op, "this kind of poison"))
            }
            "builtin.unrealized_conversion_cast"
                if !op.values().map(|value| value.value_type.memory_space()).all_equal() =>
            {
                Err(unmodelled(op, "an unrealized cast to another memory space"))
            }
            _ => Ok(()),
        }
    }

    fn attribute(&mut self, site: Site<'a>, role: Option<Role>) -> Result<()> {
        match (role, site.value) {
            (Some(Role::Modelled), _) if site.parameter.is_some() => self.modelled_promises.push(site),
            (Some(Role::Modelled | Role::Meaningless | Role::Convention), _) => {}
            (Some(Role::Empty), Attribute::List(items)) if items.is_empty() => {}
            (Some(Role::Empty), Attribute::Integers(items)) if items.is_empty() => {}
            (Some(Role::FloatMode(usual)), Attribute::String(modes))
                if !self.contents.has_floats || modes.split(',').all(|mode| mode == usual) => {}
            (Some(Role::LoopAnnotation), Attribute::Other(text)) if text.starts_with("#llvm.loop_annotation<") => {
                let is_parallel = text.contains("parallelAccesses") && self.contents.has_memory();
                self.promises.extend(is_parallel.then_some((Promise::Other, site)));
                self.promises.extend(must_progress(site.op).then_some((Promise::Termination, site)));
            }
            (Some(Role::Parameters), Attribute::List(all)) => self.parameters(site, all.len())?,
            (Some(Role::Passthrough), Attribute::List(all)) => {
                for value in all {
                    let site = Site { name: passthrough_name(value), value, ..site };
                    let ignored = self.library.ignores(site.name).then_some(Role::Meaningless);
                    self.attribute(site, table::of_passthrough(site.name).or(ignored))?;
                }
            }
            (Some(Role::Promise(promise)), _) if self.is_kept(promise, &site) => {}
            (Some(Role::Promise(promise)), _) => self.promises.push((promise, site)),
            _ => return Err(site.unmodelled()),
        }
        Ok(())
    }

    fn parameters(&mut self, whole: Site<'a>, count: usize) -> Result<()> {
        let (op, library) = (whole.op, self.library);
        let list = if whole.name == "arg_attrs" { "arg_attrs" } else { "res_attrs" };
        let users = LazyCell::new(|| Users::of(op));
        for position in 0..count {
            let arguments = op.blocks.first().filter(|_| list == "arg_attrs").map(|entry| &entry.arguments);
            let argument = arguments.and_then(|all| all.get(position)).map(|(value, _)| value.number);
            let types = match (list, op.blocks.is_empty()) {
                ("arg_attrs", true) => op.operands.iter().map(|value| &value.value_type).collect(),
                ("arg_attrs", false) => op.argument_types(),
                (_, true) => op.results.iter().map(|value| &value.value_type).collect(),
                (_, false) => op.result_types(),
            };
            let is_pointer = types.get(position) == Some(&&Type::Pointer);
            let accesses = LazyCell::new(|| argument.map(|number| users.accesses(number)));
            for (name, value) in op.parameter_attributes(list, position) {
                let role = table::of_parameter(name);
                let is_kept = match role {
                    Some(Role::Promise(Promise::OfCaller)) => is_pointer,
                    Some(Role::Promise(Promise::Other)) if name == "llvm.returned" => {
                        self.returns_argument(op, position)
                    }
                    _ if is_pointer && role.is_some() => false,
                    Some(Role::Promise(Promise::NoRead)) => accesses.is_some_and(|found| !found.reads),
                    Some(Role::Promise(Promise::NoWrite)) => accesses.is_some_and(|found| !found.writes),
                    Some(Role::Promise(Promise::NoAccess)) => {
                        accesses.is_some_and(|found| !found.reads && !found.writes)
                    }
                    Some(Role::Promise(Promise::NoEscape)) => accesses.is_some_and(|found| !found.escapes),
                    None => library.ignores(name),
                    _ => false,
                };
                if !is_kept {
                    self.attribute(Site { op, parameter: Some((list, position)), name, value }, role)?;
                }
            }
        }
        Ok(())
    }

    /// What the function and its callees do with pointers.
    pub fn conduct(&self) -> Rc<Conduct<'a>> {
        self.conducts.of(self.function)
    }

    /// `op` is a function, or a call of one.
    fn returns_argument(&self, op: &'a Op, position: usize) -> bool {
        let function = self.conducts.subject(op);
        function.and_then(|function| function.blocks.first()?.arguments.get(position)).is_some_and(|(argument, _)| {
            let mut ends = function.into_iter().flat_map(Op::children).filter(|end| end.name.ends_with(".return"));
            ends.all(|end| matches!(&end.operands[..], [only] if only.number == argument.number))
        })
    }

    fn is_kept(&self, promise: Promise, site: &Site<'a>) -> bool {
        let is_shown = || !self.contents.has_pointers || self.conducts.keeps(promise, site);
        match promise {
            Promise::Alignment => site.op.name != "memref.assume_alignment" && is_natural_alignment(site),
            Promise::MemoryEffects => !self.contents.has_memrefs && is_shown(),
            Promise::NoRead | Promise::NoWrite | Promise::NoAccess | Promise::NoEscape => {
                self.contents.has_pointers && is_shown()
            }
            Promise::Overlap => !self.contents.has_memory(),
            Promise::FastMath => !self.contents.has_floats || *site.value == Attribute::Integer(0),
            Promise::NoRecursion => !self.is_recursive(site.op),
            Promise::Tail => !self.contents.has_pointers || !self.breaks_tail_call(site),
            Promise::NoAlias => self.is_on_own_argument(site) || !self.contents.has_memrefs && is_shown(),
            _ => false,
        }
    }

    fn breaks_tail_call(&self, site: &Site) -> bool {
        let is_marked = crate::arith::flags(site.op, site.name).any(|kind| ["tail", "musttail"].contains(&kind));
        let is_caller = |symbol: &&&Op| symbol.walk().any(|op| std::ptr::eq(op, site.op));
        is_marked
            && self.symbols.iter().find(is_caller).is_none_or(|caller| self.conduct().passes_frame(site.op, caller))
    }

    fn is_recursive(&self, function: &Op) -> bool {
        self.module.is_some_and(|module| symbols::is_recursive(function, module))
    }

    /// If the function calls itself, the module's copy of it is surveyed too, as a callee.
    pub fn is_on_own_argument(&self, site: &Site) -> bool {
        std::ptr::eq(site.op, self.function) && matches!(site.parameter, Some(("arg_attrs", _)))
    }

    fn call(&self, call: &Op) -> Result<()> {
        let found = self.module.and_then(|module| Some((module, module.symbol(call.string("callee").ok()?)?)));
        let Some((module, callee)) = found.filter(|(_, callee)| !callee.blocks.is_empty()) else { return Ok(()) };
        let (name, linkage) = (callee.string("sym_name")?, symbols::linkage(callee));
        let declared = conventions(callee);
        // LLVM takes what a call leaves out from its callee, but for the calling convention.
        let differs = conventions(call).iter().any(|own| !declared.iter().any(|other| is_same(own, other)))
            || call.name == "llvm.call"
                && callee.name == "llvm.func"
                && call.attribute("CConv") != callee.attribute("CConv");
        if symbols::is_replaceable(callee, module) {
            Err(Error::unmodelled(call.place(), format!("the linker may replace @{name}, whose linkage is {linkage}")))
        } else if differs {
            Err(Error::unmodelled(call.place(), format!("this call has another calling convention than @{name}")))
        } else {
            Ok(())
        }
    }

    /// Whether the text leaves it open that a run goes on for ever. With `trusts_promises`, a run does not count if it
    /// is undefined by a promise to end.
    pub fn may_run_for_ever(&self, trusts_promises: bool) -> bool {
        let promises_to_end = |op: &Op| {
            let stands_on_it =
                |(promise, site): &(Promise, Site)| *promise == Promise::Termination && std::ptr::eq(site.op, op);
            trusts_promises && self.promises.iter().any(stands_on_it)
        };
        let is_bounded = |op: &Op| trusts_promises && must_progress(op);
        let has_open_loop = |op: &Op| op.name == "scf.while" && !is_bounded(op) || has_cycle(op, &is_bounded);
        let is_open =
            |symbol: &&Op| (self.is_recursive(symbol) || symbol.walk().any(has_open_loop)) && !promises_to_end(symbol);
        !promises_to_end(self.function) && self.symbols.iter().any(is_open)
    }
}

/// For each function that it runs, and each loop of those, whether that is promised to end.
pub fn promises_to_end(survey: &Survey) -> Vec<(String, Vec<bool>)> {
    let of_function = |function: &&Op| {
        let stands_on = |op: &Op| {
            let own = survey
                .promises
                .iter()
                .filter(|(promise, site)| *promise == Promise::Termination && std::ptr::eq(site.op, op));
            ["will_return", "willreturn", "mustprogress"].map(|name| own.clone().any(|(_, site)| site.name == name))
        };
        let mut all = stands_on(function).to_vec();
        for op in function.walk() {
            let latches = natural_loops(op).into_iter().map(|own| own.latches);
            all.extend(latches.map(|latches| latches.iter().filter_map(|latch| latch.ops.last()).any(must_progress)));
            all.extend((op.name == "scf.while").then(|| must_progress(op) || op.children().any(must_progress)));
            all.extend(is_call(op).then(|| stands_on(op)[0]));
        }
        (symbols::name_of(function).unwrap_or_default().to_owned(), all)
    };
    survey.symbols.iter().map(of_function).sorted().collect()
}

impl Contents {
    pub fn has_memory(&self) -> bool {
        self.has_memrefs || self.has_pointers
    }

    /// Fails on a memory space that is more than a number or a name.
    fn of(ops: &[&Op]) -> Result<Self> {
        let mut contents = Self::default();
        for op in ops {
            let is_struct = |given: &Type| matches!(given, Type::Aggregate(own) if own.printed.contains("struct"));
            let is_access = ["llvm.load", "llvm.store", "llvm.alloca", "llvm.mlir.global"].contains(&op.name.as_str());
            contents.has_implied_alignments |= is_access
                && (op.attribute("alignment").is_none() || op.values().any(|value| is_struct(&value.value_type)))
                || op.attributes.iter().any(|(_, value)| matches!(value, Attribute::Type(given) if is_struct(given)));
            contents.has_indices |= op.name.starts_with("affine.");
            for Value { value_type, .. } in op.values() {
                let element = value_type.sort(op.place()).map(|sort| sort.element);
                contents.has_indices |= value_type.may_hold_indices();
                contents.has_floats |= matches!(element, Ok(Scalar::Float(_)));
                contents.has_vectors |= matches!(value_type, Type::Vector(_));
                contents.has_memrefs |= value_type.is_memref();
                contents.has_pointers |= value_type.pointers() > 0;
                if let Some(space) = value_type.memory_space().filter(|space| !space.is_plain) {
                    return Err(unmodelled(op, format!("the memory space {}", space.printed)));
                }
            }
        }
        Ok(contents)
    }
}

/// Whether the width of a pointer matters to the op only in where an offset wraps round.
fn only_indexes(op: &Op) -> bool {
    let pointers = op.values().filter(|value| value.value_type.pointers() > 0).collect_vec();
    let is_plain = pointers.iter().all(|value| value.value_type == Type::Pointer);
    match op.name.as_str() {
        _ if pointers.is_empty() => true,
        "llvm.func" if (0..op.argument_types().len()).any(|position| by_value(op, position).is_some()) => false,
        "llvm.func" | "llvm.br" | "llvm.cond_br" | "llvm.switch" | "llvm.select" => is_plain,
        "llvm.load" | "llvm.store" => is_plain && pointers.len() == 1,
        "llvm.getelementptr" => {
            let Flags { inbounds, nusw, nuw } = Flags::of(op);
            let is_of_scalars =
                matches!(op.attribute("elem_type"), Some(Attribute::Type(own)) if scalar_in(own).is_some());
            is_plain && is_of_scalars && (inbounds || !nusw && !nuw)
        }
        _ => false,
    }
}

/// An entry is a name, or a name and a value.
pub fn passthrough_name(entry: &Attribute) -> &str {
    match entry {
        Attribute::String(name) => name,
        Attribute::List(pair) if let [Attribute::String(name), _] = &pair[..] => name,
        _ => "passthrough",
    }
}

/// Every element of a buffer is aligned to its own size.
fn is_natural_alignment(site: &Site) -> bool {
    let sorts = site.op.operands.iter().filter_map(|operand| operand.value_type.sort(site.op.place()).ok());
    let mut widths = sorts.filter(|sort| sort.layout.is_some()).map(|sort| sort.element.width());
    let bytes = widths.next().filter(|width| [16, 32, 64].contains(width)).map_or(1, |width| width / 8);
    site.value.bits().is_some_and(|alignment| alignment <= bytes.into())
}

fn must_progress(op: &Op) -> bool {
    let mut annotations = ["loop_annotation", "llvm.loop_annotation"].into_iter().filter_map(|name| op.attribute(name));
    annotations.any(|value| matches!(value, Attribute::Other(text) if text.contains("mustProgress = true")))
}

/// Among the blocks of `op`, without the branches for which `is_bounded` holds.
fn has_cycle(op: &Op, is_bounded: &dyn Fn(&Op) -> bool) -> bool {
    let mut graph = DiGraphMap::<(usize, usize), ()>::new();
    for region in op.blocks.chunk_by(|a, b| a.region == b.region) {
        for (from, block) in region.iter().enumerate() {
            let branch = block.ops.last().filter(|branch| !is_bounded(branch));
            for &to in branch.iter().flat_map(|branch| &branch.successors) {
                graph.add_edge((block.region, from), (block.region, to), ());
            }
        }
    }
    petgraph::algo::toposort(&graph, None).is_err()
}

pub fn is_same(a: &Site, b: &Site) -> bool {
    (a.parameter, a.name, a.value) == (b.parameter, b.name, b.value)
}

/// How a function or a call passes its values, where that is not as C does.
pub fn conventions(op: &Op) -> Vec<Site<'_>> {
    let is_usual = |value: &Attribute| matches!(value, Attribute::Other(text) if text == "#llvm.cconv<ccc>");
    let own = op
        .attributes
        .iter()
        .filter(|(name, value)| table::of_op(&op.name, name) == Some(Role::Convention) && !is_usual(value));
    let mut sites = own.map(|(name, value)| Site { op, parameter: None, name, value }).collect_vec();
    for list in ["arg_attrs", "res_attrs"] {
        let count = op.attribute(list).and_then(Attribute::items).map_or(0, |all| all.len());
        for position in 0..count {
            let all = op.parameter_attributes(list, position).iter();
            // The alignment of a copy decides where on the stack it lies.
            let is_copied = op.parameter_attribute(list, position, "llvm.byval").is_some();
            let own = all.filter(|(name, _)| {
                table::of_parameter(name) == Some(Role::Convention) || is_copied && name == "llvm.align"
            });
            sites.extend(own.map(|(name, value)| Site { op, parameter: Some((list, position)), name, value }));
        }
    }
    sites
}
