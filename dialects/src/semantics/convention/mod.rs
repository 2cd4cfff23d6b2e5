//! How a function takes its arguments from the interface, and hands back its results.

use cgra_tv_ir::error::Result;
use cgra_tv_ir::program::{Kind, Value};

use super::Executor;
use crate::ir::Op;

impl Executor<'_> {
    pub(super) fn called_from_outside(&mut self, function: &Op, end: &Op) -> Result<()> {
        let interface = self.interface;
        let arguments = interface.arguments.iter().map(|argument| match &argument.value {
            Value::View(view) if argument.sort.kind == Kind::Tensor => self.finished(view.clone()),
            value => value.clone(),
        });
        let arguments = arguments.collect();
        let results = self.enter(function, arguments)?;
        self.add_results(end, &results)
    }
}
