use cgra_tv_ir::float;

use super::encoding::Helper;
use super::*;

fn helper(helper: Helper, signed: bool, a: u16, b: u16) -> u16 {
    let terms = Terms::default();
    let [word, ..] =
        float_helpers::compute(&terms, helper, signed, terms.number(16, a.into()), terms.number(16, b.into()));
    terms.as_number(word).unwrap() as u16
}

#[test]
fn the_helper_unit_takes_floats_apart() {
    let bits = float::round;
    assert_eq!(helper(Helper::IntegerPart, false, bits(-37.75), 0) as i16, -37);
    assert_eq!(helper(Helper::IntegerPart, false, bits(0.75), 0), 0);
    assert_eq!(helper(Helper::FractionalPart, false, bits(2.75), 0), 96);
    assert_eq!(helper(Helper::IntegerToFloat, true, -259i16 as u16, 0), bits(-258.0));
    assert_eq!(helper(Helper::ExponentToFloat, false, bits(0.3), 0), bits(-2.0));
    assert_eq!(helper(Helper::AddToExponent, false, bits(-3.0), 2), bits(-12.0));
    assert_eq!(helper(Helper::SubExponents, false, bits(12.0), bits(-5.0)), bits(-3.0));
}

#[test]
fn the_fields_fill_the_instruction() {
    for pe in [Pe::Lassen84, Pe::Lassen67, Pe::Lassen63] {
        let width = pe.instruction_width();
        let last = pe.with_operand(&Bits::new(width, 0), Pin(5), Operand::Constant(1));
        assert_eq!(last, Bits::new(width, 0).with_field(width - 1, 1, 1));
    }
}

#[test]
fn an_unassigned_opcode_gives_anything_but_leaves_the_table_alone() {
    let (terms, pe) = (Terms::default(), Pe::Lassen84);
    let instruction = Bits::new(84, 3 | 0xff << 8 | encoding::LUT << 16);
    let [word, bit] =
        pe.compute(&terms, terms.constant(&instruction), Pin::ALL.map(|pin| terms.number(pe.width(pin.network()), 0)));
    assert_eq!((terms.is_constant(word), terms.as_number(bit)), (false, Some(1)));
}
