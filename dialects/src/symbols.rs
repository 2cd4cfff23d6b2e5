//! The functions and globals of a module: who can see them, and who uses them.
//!
//! What is asked of each function is worked out once for the whole module, so that many functions cost linear time.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use itertools::Itertools;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::identity::{Digest, Hasher};
use crate::ir::{Attribute, Op};
use crate::semantics::attributes;

/// The index of a module that no longer changes.
#[derive(Debug)]
pub struct SymbolTable {
    /// Among the module's ops.
    positions: FxHashMap<String, usize>,
    /// The names of the nested modules that lead to it, each followed by `::`.
    path: String,
    /// Whether it is, or is in, a nested module that is not public.
    is_hidden: bool,
    /// Whether LLVM's flag lets the dynamic linker replace any public function.
    has_interposition: bool,
    uses: OnceLock<Uses>,
}

#[derive(Debug)]
struct Uses {
    /// Of each op with all that it uses, directly or not.
    digests: Vec<Digest>,
    is_recursive: Vec<bool>,
    /// For each op, the positions of those that name it.
    users: Vec<Vec<usize>>,
    /// The symbols that are used otherwise than as the callee of a call.
    escaping: FxHashSet<String>,
    /// The globals that some op may write.
    written: FxHashSet<String>,
}

/// `module` as the scope of its functions. `outer` is the scope of the module that holds it.
pub fn indexed(mut module: Op, outer: Option<&Arc<Op>>) -> Arc<Op> {
    let named = module.children().zip(0..).filter_map(|(op, position)| Some((name_of(op)?.into(), position)));
    let above = outer.and_then(|outer| outer.symbols.as_deref());
    let own_path = name_of(&module).map(|name| format!("{name}::")).unwrap_or_default();
    let interposes = |op: &Op| {
        op.name == "llvm.module_flags" && format!("{:?}", op.attribute("flags")).contains("SemanticInterposition")
    };
    let table = SymbolTable {
        positions: named.collect(),
        path: above.map(|above| format!("{}{own_path}", above.path)).unwrap_or_default(),
        is_hidden: above.is_some_and(|above| above.is_hidden || visibility(&module) != "public"),
        has_interposition: module.children().any(interposes),
        uses: OnceLock::new(),
    };
    module.symbols = Some(table.into());
    module.scope = outer.cloned().or(module.scope);
    module.into()
}

pub fn name_of(op: &Op) -> Option<&str> {
    if let Some(Attribute::String(name)) = op.attribute("sym_name") { Some(name) } else { None }
}

impl Op {
    pub fn symbol(&self, name: &str) -> Option<&Op> {
        match &self.symbols {
            Some(table) => Some(&self.blocks[0].ops[*table.positions.get(name)?]),
            None => self.children().find(|op| name_of(op) == Some(name)),
        }
    }

    fn uses(&self) -> Option<&Uses> {
        self.symbols.as_ref().map(|table| table.uses.get_or_init(|| Uses::of(self, table)))
    }
}

/// `scope` and the ops around it, from the inside out.
pub fn enclosing(scope: Option<&Op>) -> impl Iterator<Item = &Op> {
    std::iter::successors(scope, |module| module.scope.as_deref())
}

/// The outermost module whose contents are known.
pub fn root(function: &Op) -> Option<&Op> {
    enclosing(function.scope.as_deref()).take_while(|module| module.symbols.is_some()).last()
}

/// Such as `outer::inner::`, and empty in the outermost module.
pub fn path(function: &Op) -> &str {
    table_around(function).map_or("", |table| &table.path)
}

fn table_around(function: &Op) -> Option<&SymbolTable> {
    function.scope.as_ref()?.symbols.as_deref()
}

pub fn visibility(symbol: &Op) -> &str {
    if let Some(Attribute::String(given)) = symbol.attribute("sym_visibility") { given } else { "public" }
}

/// LLVM's linkage, which a `func.func` may also state.
pub fn linkage(symbol: &Op) -> &str {
    let key = match symbol.name.split_once('.') {
        Some(("llvm", _)) => "linkage",
        Some(("func", _)) => "llvm.linkage",
        _ => return "external",
    };
    crate::arith::flags(symbol, key).next().map_or("external", |linkage| linkage.trim_matches('"'))
}

/// Whether only its own module can use it.
pub fn is_private(symbol: &Op) -> bool {
    visibility(symbol) == "private" || ["internal", "private"].contains(&linkage(symbol))
}

/// Whether all its users are in the file.
pub fn is_hidden(symbol: &Op) -> bool {
    is_private(symbol) || visibility(symbol) == "nested" || table_around(symbol).is_some_and(|table| table.is_hidden)
}

/// Whether a pass may delete it once it is unused. With these linkages, each file that uses it has a copy.
pub fn may_vanish(symbol: &Op) -> bool {
    is_hidden(symbol) || ["linkonce", "linkonce_odr", "available_externally"].contains(&linkage(symbol))
}

/// Whether a call may reach another body than this one, which the linker chooses.
pub fn is_replaceable(function: &Op, module: &Op) -> bool {
    let may_interpose = module.symbols.as_ref().is_some_and(|table| table.has_interposition);
    match linkage(function) {
        "private" | "internal" | "linkonce_odr" | "weak_odr" => false,
        "external" => may_interpose && function.attribute("dso_local").is_none(),
        _ => true,
    }
}

/// The functions and globals of `module` that `function` uses, directly or not.
pub fn reached<'a>(function: &'a Op, module: &'a Op) -> IndexMap<&'a str, &'a Op> {
    reached_from(vec![function], |name| module.symbol(name))
}

pub fn reached_from<'a>(
    mut pending: Vec<&'a Op>,
    look_up: impl Fn(&str) -> Option<&'a Op>,
) -> IndexMap<&'a str, &'a Op> {
    let mut found = IndexMap::new();
    while let Some(user) = pending.pop() {
        for symbol in user.walk().flat_map(Op::mentions).filter_map(|name| look_up(&name)) {
            if found.insert(name_of(symbol).unwrap_or_default(), symbol).is_none() {
                pending.push(symbol);
            }
        }
    }
    found
}

/// Whether `symbol` can reach itself.
pub fn is_recursive(symbol: &Op, module: &Op) -> bool {
    module.uses().zip(position_of(symbol, module)).is_some_and(|(uses, position)| uses.is_recursive[position])
}

/// The ops of `module` that name `symbol`, themselves or in their bodies.
pub fn users_of<'a>(symbol: &Op, module: &'a Op) -> Vec<&'a Op> {
    let users = module.uses().zip(position_of(symbol, module)).map(|(uses, position)| &uses.users[position]);
    users.into_iter().flatten().map(|&user| &module.blocks[0].ops[user]).collect()
}

fn position_of(symbol: &Op, module: &Op) -> Option<usize> {
    module.symbols.as_ref()?.positions.get(name_of(symbol)?).copied()
}

/// Whether its address is taken, or something else than a call names it.
pub fn escapes(name: &str, module: &Op) -> bool {
    module.uses().is_none_or(|uses| uses.escaping.contains(name))
}

pub fn may_be_written(global: &str, module: &Op) -> bool {
    module.uses().is_none_or(|uses| uses.written.contains(global))
}

/// A digest of all outside `op` that bears on its meaning.
pub fn context(op: &Op) -> Digest {
    let mut hasher = Hasher::default();
    hasher.part(path(op));
    hasher.number(is_hidden(op).into());
    hasher.number(table_around(op).is_some_and(|table| table.has_interposition).into());
    for module in enclosing(op.scope.as_deref()) {
        for (name, spelling) in module.spelt().filter(|(name, _)| attributes::bears_on_functions(module, name)) {
            hasher.part(name);
            hasher.part(spelling.digest);
        }
    }
    for name in op.walk().flat_map(Op::mentions) {
        hasher.part(digest_of(&name, op.scope.as_deref()).unwrap_or_default());
    }
    hasher.finish()
}

/// Some ops, such as `gpu.launch_func`, look for a symbol further out than their own module.
fn digest_of(name: &str, scope: Option<&Op>) -> Option<Digest> {
    enclosing(scope).find_map(|module| {
        let position = *module.symbols.as_ref()?.positions.get(name)?;
        Some(module.uses()?.digests[position])
    })
}

impl Uses {
    /// Ops that reach each other share a digest of them all, which takes in the digests of what they use.
    fn of(module: &Op, table: &SymbolTable) -> Self {
        let ops = module.children().collect_vec();
        let (mut graph, mut escaping) = (DiGraph::<Digest, ()>::new(), FxHashSet::default());
        let nodes = ops.iter().map(|_| graph.add_node(Digest::default())).collect_vec();
        for (&user, &node) in ops.iter().zip(&nodes) {
            let mut hasher = Hasher::default();
            hasher.part(user.digest());
            for op in user.walk() {
                let mut callee = op.string("callee").ok().filter(|_| attributes::is_call(op));
                for name in op.mentions() {
                    match table.positions.get(&name) {
                        Some(&used) => drop(graph.add_edge(node, nodes[used], ())),
                        None => hasher.part(digest_of(&name, module.scope.as_deref()).unwrap_or_default()),
                    }
                    if callee.take_if(|callee| *callee == name).is_none() {
                        escaping.insert(name);
                    }
                }
            }
            graph[node] = hasher.finish();
        }
        let (mut digests, mut is_recursive) = (vec![Digest::default(); ops.len()], vec![false; ops.len()]);
        // Each component comes after those that it uses. Until then its own digests are zero.
        for component in petgraph::algo::kosaraju_scc(&graph) {
            let used = component.iter().flat_map(|&member| graph.neighbors(member));
            let parts = component.iter().map(|&member| graph[member]).chain(used.map(|used| digests[used.index()]));
            let mut hasher = Hasher::default();
            parts.sorted().for_each(|part| hasher.part(part));
            let digest = hasher.finish();
            let has_cycle = component.len() > 1 || graph.contains_edge(component[0], component[0]);
            for member in component.into_iter().map(NodeIndex::index) {
                (digests[member], is_recursive[member]) = (digest, has_cycle);
            }
        }
        let users_of =
            |node| graph.neighbors_directed(node, petgraph::Incoming).map(NodeIndex::index).dedup().collect();
        let users = nodes.into_iter().map(users_of).collect();
        let written = ops.iter().flat_map(|function| attributes::written_globals(function)).collect();
        Self { digests, is_recursive, users, escaping, written }
    }
}
