//! `design.bs`: a write on each line, as an address and a word in hexadecimal.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use itertools::Itertools;

/// More than the registers and the memories of the largest array hold.
const MAX_WRITES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(crate) struct Write {
    pub address: u32,
    pub data: u32,
}

pub struct Bitstream(pub(crate) Vec<Write>);

pub(super) fn hexadecimal(word: &str) -> Option<u32> {
    let digits = word.strip_prefix("0x").unwrap_or(word);
    u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

impl Bitstream {
    pub fn parse(text: &Text) -> Result<Self> {
        text.refuse_if_empty()?;
        let write = |line: &str| match line.split_whitespace().map(hexadecimal).collect_tuple() {
            Some((Some(address), Some(data))) => Ok(Write { address, data }),
            _ => Err(Error::bad_input(
                &text.place_of(line),
                "expected an address and a word, each of 32 bits in hexadecimal",
            )),
        };
        let lines = text.contents().split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
        let writes: Vec<Write> = lines.take(MAX_WRITES + 1).map(write).try_collect()?;
        if writes.len() > MAX_WRITES {
            return Err(Error::bad_input(&text.whole(), format!("the limit is {MAX_WRITES} writes")));
        }
        Ok(Self(writes))
    }
}
