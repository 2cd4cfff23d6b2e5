//! The four obligations.

use cgra_tv_ir::affine::{self, Expr, Int, Span, System};
use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_solve::Prover;
use index_vec::IndexVec;
use itertools::Itertools;
use num_integer::Integer;

use super::{Point, Time, equal, inside, iteration_in, require, require_by_corners};
use crate::{Obligation, Proof};

const WELL_FORMED: &str = "the witness names a write of the memory";
const HAPPENS: &str = "the write that a read sees happens";
const SAME_ADDRESS: &str = "the write that a read sees has its address";
pub(crate) const EARLIER: &str = "the write that a read sees comes before it";
const NONE_BETWEEN: &str = "no other write lies between a read and the write that it sees";

index_vec::define_index_type! {
    pub struct WriteId = u32;
}

/// A store of a program, or a write port. Its address and its time are over the indices of its own nest, and its time
/// rises strictly from each iteration to the next.
pub struct Write {
    pub extents: Vec<Int>,
    pub address: Vec<Expr>,
    /// A read at any later time can see it.
    pub time: Time,
}

pub struct Memory {
    pub writes: IndexVec<WriteId, Write>,
    /// Addresses that differ by a multiple of this are the same. They then have one axis.
    pub wraps_at: Option<Int>,
}

/// One read for each point of `domain`.
pub struct Read<'a> {
    pub domain: &'a System,
    pub address: &'a [Expr],
    pub time: Time,
}

/// The write that a read sees, over the indices of the read's domain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Witness {
    /// There is none.
    FirstContents,
    Write {
        write: WriteId,
        iteration: Vec<Expr>,
    },
    /// The iteration of a write port whose time is `cycle`.
    InCycle {
        write: WriteId,
        cycle: Expr,
    },
}

/// How the sets are written down. Both describe the same points, so this decides only how long the prover takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// Other writes have their own indices. This suits a witness with quotients.
    Absolute,
    /// Other writes are counted from the named one, and the prover finds at once that distant ones do not matter. This
    /// suits a linear witness over a box.
    Relative,
}

/// The write that a witness names.
struct Named {
    write: WriteId,
    iteration: Vec<Expr>,
    address: Vec<Expr>,
    time: Time,
    /// All are at least 0 exactly where it happens.
    conditions: Vec<Expr>,
}

/// One use of the checker.
struct Check<'a> {
    proof: &'a Proof,
    memory: &'a Memory,
    read: &'a Read<'a>,
    encoding: Encoding,
}

impl Memory {
    /// Puts to `proof` that `read` sees the write that `witness` names. Gives a point of its domain at which it may not.
    pub fn check(&self, proof: &Proof, read: &Read, witness: &Witness, encoding: Encoding) -> Result<Option<Point>> {
        let check = Check { proof, memory: self, read, encoding };
        let named = match witness {
            Witness::FirstContents => None,
            _ => Some(self.resolve(proof, witness, read).ok_or_else(|| {
                proof.discharge(Obligation::structural(WELL_FORMED, false));
                Error::unmodelled(&Place::default(), format!("it is not shown that {WELL_FORMED}"))
            })?),
        };
        if let Some(named) = &named
            && let Some(point) = check.reaches_read(named)?
        {
            return Ok(Some(point));
        }
        let address = read.address.iter().map(|index| index.within(&read.domain.spans)).collect_vec();
        let is_asked =
            |own: &Write| proof.prover().is_recording() || self.wraps_at.is_some() || own.may_reach(&address);
        let rivals = self.writes.indices().filter(|&write| is_asked(&self.writes[write])).collect_vec();
        if rivals.is_empty() {
            proof.discharge(Obligation::structural(NONE_BETWEEN, true));
        }
        for write in rivals {
            if let Some(mut point) = check.intervenes(write, named.as_ref())? {
                point.truncate(read.domain.spans.len());
                return Ok(Some(point));
            }
        }
        Ok(None)
    }

    /// The last write to one `address` before one `time`, both constants, and its iteration. Of a tie it gives either.
    pub fn last_write(&self, prover: &Prover, address: &[Expr], time: &Time) -> Result<Option<(WriteId, Point)>> {
        let (mut last, mut last_time) = (None, None::<Time>);
        for (write, own) in self.writes.iter_enumerated().rev() {
            let later = last_time.iter().map(|last| last.precedes(&own.time));
            let candidates = System::over(&own.extents)
                .and(self.same_address(&own.address, address))
                .and([own.time.precedes(time)])
                .and(later);
            let rank = Expr::rank(&own.extents, &Expr::indices(own.extents.len()));
            if let Some(iteration) = prover.least(&candidates, &-&rank)? {
                last_time = Some(own.time.of(&iteration.iter().map(|&index| index.into()).collect_vec()));
                last = Some((write, iteration));
            }
        }
        Ok(last)
    }

    /// All are at least 0 exactly where the addresses are the same.
    fn same_address(&self, written: &[Expr], read: &[Expr]) -> Vec<Expr> {
        match self.wraps_at {
            Some(size) => vec![-&(&read[0] - &written[0]).modulo(size)],
            None => equal(written, read),
        }
    }

    /// `None` if the witness is ill-formed. An index beyond the read's would be taken for one of another write.
    fn resolve(&self, proof: &Proof, witness: &Witness, read: &Read) -> Option<Named> {
        let spans = &read.domain.spans;
        let (write, iteration, time, conditions) = match witness {
            Witness::FirstContents => return None,
            Witness::Write { write, iteration } => {
                let own = self.writes.get(*write).filter(|own| own.extents.len() == iteration.len())?;
                iteration.iter().all(|index| index.fits(spans)).then_some(())?;
                (*write, iteration.clone(), own.time.of(iteration), inside(iteration, &own.extents))
            }
            Witness::InCycle { write, cycle } => {
                let own = self.writes.get(*write).filter(|_| cycle.fits(spans))?;
                let (iteration, conditions) =
                    iteration_in(proof, (&own.extents, own.time.cycle()?), cycle, read.domain)?;
                (*write, iteration, own.time.moved_to(cycle), conditions)
            }
        };
        let address = affine::all_of(&self.writes[write].address, &iteration);
        Some(Named { write, iteration, address, time, conditions })
    }
}

impl Check<'_> {
    /// The first three obligations.
    fn reaches_read(&self, named: &Named) -> Result<Option<Point>> {
        let same_address = self.memory.same_address(&named.address, self.read.address);
        let earlier = vec![named.time.precedes(&self.read.time)];
        for (name, bounds) in [(HAPPENS, named.conditions.clone()), (SAME_ADDRESS, same_address), (EARLIER, earlier)] {
            let failure = match self.encoding {
                Encoding::Absolute => require(self.proof, name, self.read.domain, bounds)?,
                Encoding::Relative => require_by_corners(self.proof, name, self.read.domain, bounds)?,
            };
            if failure.is_some() {
                return Ok(failure);
            }
        }
        Ok(None)
    }

    /// The fourth, for the iterations of one write.
    fn intervenes(&self, write: WriteId, named: Option<&Named>) -> Result<Option<Point>> {
        let own = &self.memory.writes[write];
        let (system, iteration) = self.with_iterations(write, named);
        let (time, address) = (own.time.of(&iteration), affine::all_of(&own.address, &iteration));
        // Another write with the time of the named one may win, so it counts too.
        let not_earlier = named.map(|named| match named.write == write {
            true => named.time.precedes(&time),
            false => time.precedes(&named.time).opposite(),
        });
        let mut between = system.and(not_earlier.into_iter().chain([time.precedes(&self.read.time)]));
        let Some(size) = self.memory.wraps_at else {
            return self.require_empty(&between.and_equal(&address, self.read.address));
        };
        // The named write has the address of the read, and its own mostly cancels against this one's.
        let distance = &address[0] - &named.map_or(self.read.address, |named| &named.address)[0];
        if self.encoding == Encoding::Relative {
            let (Span { low, high }, turns) = (distance.span(&between.spans), Expr::index(between.spans.len()));
            between.spans.push(Span { low: low.div_euclid(size), high: high.div_euclid(size) });
            return self.require_empty(&between.and_equal(&[distance], &[turns * size]));
        }
        // Rising addresses meet again only after a whole turn. That question is easier, but may go either way.
        if named.is_some_and(|named| named.write == write) && own.has_rising_addresses() {
            let attempt = Proof::new(self.proof.prover());
            if attempt.discharge(Obligation::empty(NONE_BETWEEN, &between.and([&distance - size])))?.is_none() {
                self.proof.include(&attempt.conclude()?);
                return Ok(None);
            }
        }
        self.require_empty(&between.and([-&distance.modulo(size)]))
    }

    fn require_empty(&self, set: &System) -> Result<Option<Point>> {
        self.proof.discharge(Obligation::empty(NONE_BETWEEN, set))
    }

    /// The read's domain with every iteration of `write`, and those iterations.
    fn with_iterations(&self, write: WriteId, named: Option<&Named>) -> (System, Vec<Expr>) {
        let (own, domain) = (&self.memory.writes[write], self.read.domain);
        let (mut system, indices) = domain.with_nest(&own.extents);
        let origin = match named {
            _ if self.encoding == Encoding::Absolute => Vec::new(),
            Some(named) if named.write == write => named.iteration.clone(),
            Some(named) => own.time.indices_beside(&named.time),
            None => own.time.indices_beside(&self.read.time),
        };
        if origin.is_empty() {
            return (system, indices);
        }
        let origin = origin.into_iter().pad_using(own.extents.len(), |_| Expr::default()).collect_vec();
        for (span, index, extent) in itertools::izip!(&mut system.spans[domain.spans.len()..], &origin, &own.extents) {
            let Span { low, high } = index.span(&domain.spans);
            *span = Span { low: -high, high: extent - 1 - low };
        }
        let iteration = origin.iter().zip(indices).map(|(index, distance)| index + distance).collect_vec();
        (system.and(inside(&iteration, &own.extents)), iteration)
    }
}

impl Write {
    /// It cannot if an axis has another residue, as in another copy of an unrolled store.
    fn may_reach(&self, address: &[Expr]) -> bool {
        self.address.iter().zip_eq(address).all(|(own, other)| {
            (own.offset() - other.offset()).is_multiple_of(&own.common_factor().gcd(&other.common_factor()))
        })
    }

    /// Whether each iteration has a higher address than the one before. The address has one axis.
    fn has_rising_addresses(&self) -> bool {
        let (address, mut inner_reach) = (&self.address[0], 0);
        let mut levels = self.extents.iter().enumerate().rev().filter(|(_, extent)| **extent > 1);
        address.is_linear()
            && levels.all(|(level, extent)| {
                let rises = address.coefficient(level) > inner_reach;
                inner_reach += address.coefficient(level) * (extent - 1);
                rises
            })
    }
}
