//! NumPy's `.npy`.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use cgra_tv_ir::circuit::PortType;
use cgra_tv_ir::term::to_signed;
use npyz::{AutoSerialize, DType, NpyFile, TypeChar, WriterBuilder};

use super::{Array, Fallible, Flavour, Number};

pub fn read(path: &Path) -> Fallible<Array<Number>> {
    let file = NpyFile::new(BufReader::new(File::open(path)?))?;
    super::refuse_if_huge(file.shape())?;
    let DType::Plain(element) = file.dtype() else { return Err("records are not supported".into()) };
    let [shape, strides] =
        [file.shape(), file.strides()].map(|numbers| numbers.iter().map(|&number| number as usize).collect::<Vec<_>>());
    macro_rules! all {
        ($element:ty, $variant:ident) => {
            file.into_vec::<$element>()?.into_iter().map(|value| Number::$variant(value.into())).collect::<Vec<_>>()
        };
    }
    let stored = match (element.type_char(), element.size_field()) {
        (TypeChar::Bool, _) => all!(bool, Integer),
        (TypeChar::Int, 1) => all!(i8, Integer),
        (TypeChar::Int, 2) => all!(i16, Integer),
        (TypeChar::Int, 4) => all!(i32, Integer),
        (TypeChar::Int, 8) => all!(i64, Integer),
        (TypeChar::Uint, 1) => all!(u8, Integer),
        (TypeChar::Uint, 2) => all!(u16, Integer),
        (TypeChar::Uint, 4) => all!(u32, Integer),
        (TypeChar::Uint, 8) => all!(u64, Integer),
        (TypeChar::Float, 2) => all!(half::f16, Float),
        (TypeChar::Float, 4) => all!(f32, Float),
        (TypeChar::Float, 8) => all!(f64, Float),
        _ => return Err(format!("the element type {element} is not supported").into()),
    };
    // The file may be in column-major order.
    let offset = |position: usize| {
        shape
            .iter()
            .zip(&strides)
            .rev()
            .fold((position, 0), |(rest, offset), (extent, stride)| (rest / extent, offset + rest % extent * stride))
            .1
    };
    let values = (0..stored.len()).map(|position| stored[offset(position)]).collect();
    let flavour = Flavour { is_signed: element.type_char() == TypeChar::Int };
    Ok(Array { shape, values, flavour })
}

pub fn encode(array: &Array<u64>, port_type: PortType) -> Fallible<Vec<u8>> {
    let (width, Flavour { is_signed }) = (port_type.width(), array.flavour);
    let signed = |bits| to_signed(bits, width);
    match (width, is_signed && width > 1) {
        _ if port_type == PortType::Bfloat => write(array, |bits| half::bf16::from_bits(bits as u16).to_f32()),
        (..=8, false) => write(array, |bits| bits as u8),
        (..=8, true) => write(array, |bits| signed(bits) as i8),
        (..=16, false) => write(array, |bits| bits as u16),
        (..=16, true) => write(array, |bits| signed(bits) as i16),
        (..=32, false) => write(array, |bits| bits as u32),
        (..=32, true) => write(array, |bits| signed(bits) as i32),
        (_, false) => write(array, |bits| bits),
        (_, true) => write(array, signed),
    }
}

fn write<T: AutoSerialize>(array: &Array<u64>, element: impl Fn(u64) -> T) -> Fallible<Vec<u8>> {
    let (mut bytes, shape) = (Vec::new(), array.shape.iter().map(|&extent| extent as u64).collect::<Vec<_>>());
    let mut writer = npyz::WriteOptions::new().default_dtype().shape(&shape).writer(&mut bytes).begin_nd()?;
    writer.extend(array.values.iter().map(|&bits| element(bits)))?;
    writer.finish()?;
    Ok(bytes)
}
