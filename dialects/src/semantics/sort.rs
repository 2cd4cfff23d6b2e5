//! The types that have a meaning.

use crate::ir::{Op, Type};
use cgra_tv_ir::error::{Place, Result};
use cgra_tv_ir::program::{Interface, Sort, Typed};
use cgra_tv_ir::term::Terms;

impl Typed<Sort> for Type {
    fn typed(&self, _: Option<&Terms>, place: &Place) -> Result<Sort> {
        self.sort(place)
    }
}

impl Typed<Interface> for Op {
    fn typed(&self, t: Option<&Terms>, _: &Place) -> Result<Interface> {
        super::interface_of(t.expect("it is given"), self)
    }
}
