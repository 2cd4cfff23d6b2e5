//! A source's arguments, and data for them.

use std::path::Path;

use itertools::Itertools;
use npyz::{AutoSerialize, NpyFile, WriterBuilder};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64;

/// A memref argument.
pub struct Argument {
    pub shape: Vec<u64>,
    pub element: String,
    pub is_output: bool,
}

pub struct Application {
    pub text: String,
    pub name: String,
    pub arguments: Vec<Argument>,
}

impl Application {
    /// `None` unless the function's arguments are all memrefs.
    pub fn parse(text: &str) -> Option<Self> {
        let (name, rest) = text.split_once("func.func @")?.1.split_once('(')?;
        let argument = |declaration: &str| {
            let (name, memref) = declaration.trim().split_once(": memref<")?;
            let (shape, element) = memref.strip_suffix('>')?.rsplit_once('x')?;
            let target = format!(", {name}[");
            Some(Argument {
                shape: shape.split('x').map(|extent| extent.parse().unwrap()).collect(),
                element: element.into(),
                is_output: text.lines().any(|line| line.contains("affine.store") && line.contains(&target)),
            })
        };
        let arguments = rest.split_once(')')?.0.split(',').map(argument).collect::<Option<_>>()?;
        Some(Self { text: text.into(), name: name.into(), arguments })
    }

    /// The bits of each argument before the call, in row-major order.
    pub fn data(&self, random: &mut Pcg64) -> Vec<Vec<u16>> {
        let fill = |argument: &Argument| (0..argument.count()).map(|_| argument.sample(random)).collect();
        self.arguments.iter().map(fill).collect()
    }
}

impl Argument {
    pub fn count(&self) -> usize {
        self.shape.iter().product::<u64>() as usize
    }

    pub fn width(&self) -> u32 {
        self.element.trim_start_matches(char::is_alphabetic).parse().unwrap()
    }

    pub fn memref(&self) -> String {
        format!("memref<{}x{}>", self.shape.iter().join("x"), self.element)
    }

    /// The subscripts of the element at a row-major position.
    pub fn subscripts(&self, position: usize) -> Vec<u64> {
        let stride = |axis: usize| self.shape[axis + 1..].iter().product::<u64>();
        self.shape.iter().enumerate().map(|(axis, extent)| position as u64 / stride(axis) % extent).collect()
    }

    fn sample(&self, random: &mut Pcg64) -> u16 {
        let (top, noise) = (1u16 << (self.width() - 1), random.random::<u16>());
        if self.element == "bf16" {
            // Far from NaNs and subnormals, on whose bits processors disagree.
            return noise & 0x87ff | 0x4000;
        }
        let corner = *[0, 1, top, top - 1, u16::MAX].choose(random).unwrap();
        (if random.random_ratio(1, 5) { corner } else { noise }) & (top | (top - 1))
    }

    pub fn write(&self, path: &Path, values: &[u16]) {
        fn encode<T: AutoSerialize>(shape: &[u64], values: impl Iterator<Item = T>) -> Vec<u8> {
            let mut bytes = Vec::new();
            let options = npyz::WriteOptions::new().default_dtype().shape(shape);
            let mut writer = options.writer(&mut bytes).begin_nd().unwrap();
            writer.extend(values).unwrap();
            writer.finish().unwrap();
            bytes
        }
        let bytes = match self.width() {
            _ if self.element == "bf16" => {
                encode(&self.shape, values.iter().map(|&bits| f32::from_bits(u32::from(bits) << 16)))
            }
            ..=8 => encode(&self.shape, values.iter().map(|&bits| bits as u8)),
            _ => encode(&self.shape, values.iter().copied()),
        };
        std::fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, path: &Path) -> std::io::Result<Vec<u16>> {
        let file = NpyFile::new(std::io::BufReader::new(std::fs::File::open(path)?))?;
        if file.shape() != self.shape {
            return Err(std::io::Error::other(format!("the shape is {:?}, not {:?}", file.shape(), self.shape)));
        }
        match self.width() {
            _ if self.element == "bf16" => {
                Ok(file.into_vec::<f32>()?.into_iter().map(|value| (value.to_bits() >> 16) as u16).collect())
            }
            ..=8 => Ok(file.into_vec::<u8>()?.into_iter().map(u16::from).collect()),
            _ => file.into_vec(),
        }
    }
}
