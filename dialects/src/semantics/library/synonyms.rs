//! `tv.ops`: an op of the user's that is one of upstream's under another name, at every type, as in `"npu.add" = "arith.addi"`.
//!
//! The semantics rely on ops being well formed, and MLIR has not checked these. So each is checked as it is renamed.

use std::sync::{Mutex, PoisonError};

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::ir::{Attribute, Op, Type, Value};

#[derive(Default)]
pub struct Synonyms {
    names: FxHashMap<String, String>,
    /// An op as MLIR made it from its text, with the attributes that it has by default.
    verified: Mutex<FxHashMap<String, Result<Op>>>,
}

fn types(values: &[Value]) -> Vec<&Type> {
    values.iter().map(|value| &value.value_type).collect()
}

/// Whether each successor gets the values that it takes, after `conditions` bits.
fn is_branch(op: &Op, region: &[Vec<Type>], conditions: usize) -> bool {
    let targets = op.successors.iter().map(|&target| &region[target]).collect_vec();
    let wanted = std::iter::repeat_n(&Type::Integer(1), conditions).chain(targets.iter().copied().flatten());
    let segments = [conditions].into_iter().chain(targets.iter().map(|target| target.len()));
    let has_segments = |given: &Attribute| *given == Attribute::Integers(segments.map(|count| count as i64).collect());
    targets.len() == conditions + 1
        && wanted.eq(types(&op.operands))
        && op.attribute("operandSegmentSizes").is_none_or(has_segments)
}

impl Synonyms {
    pub fn new(module: &Op) -> Result<Self> {
        let pairs = super::pairs_in(module, "tv.ops")?;
        let is_name = |name: &str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._".contains(letter));
        for &(own, name) in &pairs {
            if !is_name(name)
                || !name.split_once('.').is_some_and(|(dialect, _)| crate::semantics::effects::is_modelled(dialect))
            {
                let problem =
                    format!("tv.ops gives {own} the meaning {name:?}, which is no op of upstream's with a meaning");
                return Err(Error::bad_input(module.place(), problem));
            }
        }
        Ok(Self {
            names: pairs.into_iter().map(|(own, name)| (own.into(), name.into())).collect(),
            verified: Mutex::default(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.contains_key(name)
    }

    /// `region` has the types of the arguments of the blocks that `op` can branch to.
    pub fn rename(&self, op: &mut Op, region: &[Vec<Type>], is_ignored: &dyn Fn(&str) -> bool) -> Result<()> {
        let Some(name) = self.names.get(&op.name) else { return Ok(()) };
        let is_plain = op.regions == 0 && op.successors.is_empty();
        let (own, fits): (&[&str], bool) = match name.as_str() {
            "func.func" => {
                let ends = op.children().filter(|end| end.name == "func.return");
                let is_definition = op.regions == 1 && op.operands.is_empty() && op.results.is_empty();
                (
                    &["sym_name", "sym_visibility", "function_type"],
                    is_definition && ends.map(|end| types(&end.operands)).all_equal(),
                )
            }
            "func.return" => (&[], is_plain && op.results.is_empty()),
            "func.call" => (&["callee"], is_plain),
            "cf.br" => (&[], op.regions == 0 && op.results.is_empty() && is_branch(op, region, 0)),
            "cf.cond_br" => {
                (&["operandSegmentSizes"], op.regions == 0 && op.results.is_empty() && is_branch(op, region, 1))
            }
            _ => (&[], is_plain),
        };
        let refusal = |why: String| Error::unmodelled(op.place(), format!("{} does not fit {name}: {why}", op.name));
        if let Some((key, _)) = op.attributes.iter().find(|(key, _)| !own.contains(&key.as_str()) && !is_ignored(key)) {
            return Err(refusal(format!("it has the attribute {key}, which tv.ignored does not list")));
        } else if !fits {
            return Err(refusal("its operands, results, regions or successors differ".into()));
        } else if !name.starts_with("func.") && !name.ends_with("br") {
            let model = self.model(name, op).map_err(|error| refusal(error.message))?;
            (op.attributes, op.spellings) = (model.attributes, model.spellings);
        }
        op.name = name.clone();
        Ok(())
    }

    /// The op `name` at the types of `op`, if MLIR takes that.
    fn model(&self, name: &str, op: &Op) -> Result<Op> {
        let [operands, results] = [&op.operands, &op.results].map(|values| types(values).iter().join(", "));
        let values = (0..op.operands.len()).map(|position| format!("%{position}")).collect_vec();
        let arguments =
            values.iter().zip(types(&op.operands)).map(|(value, given)| format!("{value}: {given}")).join(", ");
        let text = format!(
            "func.func @f({arguments}) {{ \"{name}\"({}) : ({operands}) -> ({results}) return }}",
            values.join(", ")
        );
        let parse = |text: &String| {
            let module = crate::mlir::parse(&Text::new("tv.ops", text.clone()))?;
            Ok(module.blocks[0].ops[0].blocks[0].ops[0].clone())
        };
        self.verified.lock().unwrap_or_else(PoisonError::into_inner).entry(text).or_insert_with_key(parse).clone()
    }
}
