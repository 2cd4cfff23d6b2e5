//! Which array of a netlist is which of its reference.

use cgra_tv_ir::array::Array;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::netlist::ScheduledNetlist;
use itertools::Itertools;

/// For each array of the netlist, which of `arrays` it is: by name if all have one, and otherwise in order.
pub fn counterparts(arrays: &[Array], netlist: &ScheduledNetlist, notes: &mut Vec<String>) -> Result<Vec<usize>> {
    if let Some(array) = arrays.iter().find(|array| array.element.width() > netlist.word_bits) {
        let problem = format!("{} is {array}, but a port has {} bits", array.name, netlist.word_bits);
        return Err(Error::unmodelled(&netlist.place, problem));
    }
    let stem = |array: &Array| Array::stem(&array.name).to_string();
    let mut counterparts = vec![0; netlist.arrays.len()];
    for (is_output, kind) in [(false, "inputs"), (true, "outputs")] {
        let wanted = arrays.iter().positions(|array| array.is_output == is_output).collect_vec();
        let (positions, own): (Vec<usize>, Vec<&Array>) =
            netlist.arrays.iter().enumerate().filter(|(_, array)| array.is_output == is_output).unzip();
        if own.len() != wanted.len() {
            let own = own.iter().map(|array| &array.name).join(", ");
            let wanted = wanted.iter().map(|&at| &arrays[at].name).join(", ");
            return Err(Error::broken_rule(&netlist.place, format!("the {kind} changed from ({wanted}) to ({own})")));
        }
        let named = own.iter().map(|array| wanted.iter().copied().find(|&at| stem(&arrays[at]) == stem(array)));
        let named = named.collect::<Option<Vec<usize>>>().filter(|named| named.iter().all_unique());
        if named.is_none() && own.len() > 1 {
            let pairs = wanted.iter().zip(&own).map(|(&at, array)| format!("{} with {}", arrays[at].name, array.name));
            notes.push(format!("the {kind} are paired in order: {}", pairs.format(", ")));
        }
        positions.into_iter().zip(named.unwrap_or(wanted)).for_each(|(own, other)| counterparts[own] = other);
    }
    Ok(counterparts)
}

/// An input port that reads past the end of its array, where the host has put nothing.
pub fn excess_input(arrays: &[Array], netlist: &ScheduledNetlist, counterparts: &[usize]) -> Option<Error> {
    let mut pairs = netlist.arrays.iter().zip(counterparts.iter().map(|&at| &arrays[at]));
    let (own, array) = pairs.find(|(own, array)| !own.is_output && own.len() > array.len())?;
    let problem = format!("{} words of {} are read, but it has {}", own.len(), array.name, array.len());
    Some(Error::unmodelled(&netlist.place, problem))
}
