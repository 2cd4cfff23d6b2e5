//! The closed list of Yosys's cells, and of their parameters.

use super::cells::Operator;
use super::json::Cell;
use super::netlist::LATCH;

pub enum Primitive {
    Buffer,
    Operator(Operator),
    Tristate,
    Register,
    Latch,
    Read,
    Write,
    Initial,
    /// It drives nothing: a name, a message, an assertion or a timing arc. An assumption is not relied on.
    Inert,
    /// With what to call it.
    Unmodelled(String),
}

const INERT: &str =
    "$scopeinfo $input_port $print $check $assert $assume $cover $live $fair $specify2 $specify3 $specrule";

const OF_OPERATORS: &str = "A_SIGNED B_SIGNED A_WIDTH B_WIDTH Y_WIDTH S_WIDTH WIDTH";
const OF_REGISTERS: &str = "WIDTH CLK_POLARITY EN_POLARITY ARST_POLARITY ARST_VALUE ALOAD_POLARITY";
/// Those from `TRANSPARENT` on matter only to a port with a clock, which only an optimisation makes.
const OF_READS: &str = "MEMID ABITS WIDTH CLK_ENABLE CLK_POLARITY TRANSPARENT TRANSPARENCY_MASK COLLISION_X_MASK \
    ARST_VALUE SRST_VALUE INIT_VALUE CE_OVER_SRST";
const OF_WRITES: &str = "MEMID ABITS WIDTH CLK_ENABLE CLK_POLARITY PORTID PRIORITY_MASK";
const OF_INITIALS: &str = "MEMID ABITS WIDTH WORDS PRIORITY";

fn is_among(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|own| own == name)
}

impl Primitive {
    pub fn of(cell: &Cell) -> Self {
        let (primitive, parameters) = match &*cell.kind {
            "$_BUF_" | "$buf" => (Self::Buffer, "WIDTH"),
            "$tribuf" => (Self::Tristate, "WIDTH"),
            "$dff" | "$dffe" | "$adff" | "$adffe" | "$aldff" | "$aldffe" => (Self::Register, OF_REGISTERS),
            "$memrd" | "$memrd_v2" if !cell.has("CLK_ENABLE") => (Self::Read, OF_READS),
            "$memwr_v2" if cell.has("CLK_ENABLE") => (Self::Write, OF_WRITES),
            "$meminit" | "$meminit_v2" => (Self::Initial, OF_INITIALS),
            "$dlatch" => (Self::Latch, "WIDTH EN_POLARITY"),
            "$adlatch" | "$dlatchsr" | "$sr" => return Self::Unmodelled(LATCH.into()),
            kind if is_among(INERT, kind) => return Self::Inert,
            kind => match Operator::named(kind) {
                Some(operator) => (Self::Operator(operator), OF_OPERATORS),
                None if kind.starts_with('$') => return Self::Unmodelled(format!("a cell of type {kind}")),
                None => return Self::Unmodelled(format!("the black box {kind}")),
            },
        };
        match cell.parameters.keys().find(|name| !is_among(parameters, name)) {
            Some(name) => Self::Unmodelled(format!("a cell of type {} with the parameter {name}", cell.kind)),
            None => primitive,
        }
    }
}
