//! Each step of isl is taken once. The two sides of a pair have most loop nests in common, and so have the steps of a pipeline.

use std::any::Any;
use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

/// All is forgotten when there are more results than this.
const CAPACITY: usize = 60_000;

/// Names one object and its copies. No other object of the thread ever has it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Id(u64);

/// The name of a step, and all that its result depends on.
#[derive(PartialEq, Eq, Hash)]
pub enum Key {
    Call(&'static str, Id, Option<Id>),
    Numbered(&'static str, Id, usize),
    Text(&'static str, String),
    /// For each access: its cells, and for each other one how the two are ordered.
    Flow(Vec<(Id, Vec<i32>)>),
}

thread_local! {
    static OBJECTS: Cell<u64> = const { Cell::new(0) };
    static RESULTS: RefCell<FxHashMap<Key, Box<dyn Any>>> = RefCell::default();
}

impl Id {
    pub fn fresh() -> Self {
        Self(OBJECTS.replace(OBJECTS.get() + 1))
    }
}

/// A step that has failed is taken again, since it may have lacked only effort.
pub fn remembered<T: Clone + 'static>(key: Key, step: impl FnOnce() -> T, has_succeeded: impl FnOnce(&T) -> bool) -> T {
    if let Some(known) = RESULTS.with_borrow(|results| results.get(&key)?.downcast_ref::<T>().cloned()) {
        return known;
    }
    let result = step();
    if has_succeeded(&result) {
        RESULTS.with_borrow_mut(|results| {
            if results.len() >= CAPACITY {
                results.clear();
            }
            results.insert(key, Box::new(result.clone()));
        });
    }
    result
}
