//! Rules that hold at every width. The tests prove each with Z3.

use std::sync::LazyLock;

use cgra_tv_ir::term::Op;
use rustc_hash::FxHashMap;

use super::pattern::Pattern;

/// A rule with `?` stands for two: one with `u` in its place, and one with `s`.
const RULES: &str = "
    (not (not a)) => a
    (and a a) => a
    (or a a) => a
    (and a (not a)) => 0
    (or a (not a)) => -1
    (xor a a) => 0
    (xor a 0) => a
    (xor a -1) => (not a)
    (xor (not p) q) => (not (xor p q))
    (xor a (xor a b)) => b
    (xor (xor a k) l) => (xor a (xor k l))

    (add a 0) => a
    (add (add a k) l) => (add a (add k l))
    (add (add a (not b)) 1) => (sub a b)
    (add (not a) k) => (sub (add k -1) a)
    (add (sub k a) l) => (sub (add k l) a)
    (sub a a) => 0
    (sub a k) => (add a (sub 0 k))
    (sub 0 (sub a b)) => (sub b a)
    (mul a 0) => 0
    (mul a 1) => a
    (mul a -1) => (sub 0 a)
    (mul (mul a k) l) => (mul a (mul k l))
    (mul (ite p k l) a) => (ite p (mul a k) (mul a l))
    (and (ite p -1 0) a) => (ite p a 0)
    (udiv a 1) => a
    (sdiv a 1) => a
    (shl 0 a) => 0
    (lshr 0 a) => 0

    (eq p q) => (not (xor p q))
    (ult p q) => (and (not p) q)
    (slt p q) => (and p (not q))
    (eq (sub a b) 0) => (eq a b)
    (eq (xor a b) 0) => (eq a b)
    (eq (add a k) l) => (eq a (sub l k))
    (eq (sub k a) l) => (eq a (sub k l))
    (eq (xor a k) l) => (eq a (xor k l))
    (eq (not a) k) => (eq a (not k))
    (?lt a a) => 0
    (ult a 0) => 0
    (ult -1 a) => 0
    (slt a min) => 0
    (slt max a) => 0
    (?lt (not a) (not b)) => (?lt b a)
    (?lt (not a) k) => (?lt (not k) a)
    (?lt k (not a)) => (?lt a (not k))
    (ult (xor a min) (xor b min)) => (slt a b)
    (slt (xor a min) (xor b min)) => (ult a b)
    (and (not (?lt a b)) (not (eq a b))) => (?lt b a)
    (or (?lt a b) (eq a b)) => (not (?lt b a))
    (and (?lt a b) (not (eq a b))) => (?lt a b)
    (or (not (?lt a b)) (eq a b)) => (not (?lt a b))
    (and (not (?lt a b)) (not (?lt b a))) => (eq a b)
    (or (?lt a b) (?lt b a)) => (not (eq a b))

    (ite (not p) a b) => (ite p b a)
    (ite p q 0) => (and p q)
    (ite p 1 q) => (or p q)
    (ite p 0 q) => (and (not p) q)
    (ite p q 1) => (or (not p) q)
    (ite p (not q) q) => (xor p q)
    (ite p q (not q)) => (not (xor p q))
    (ite p (ite p a b) c) => (ite p a c)
    (ite p a (ite p b c)) => (ite p a c)
    (ite (eq a b) a b) => b
    (ite (?lt a b) a b) => (?min a b)
    (ite (?lt a b) b a) => (?max a b)
    (ite (?lt a b) (sub b a) (sub a b)) => (sub (?max a b) (?min a b))
    (ite (slt a 0) (sub 0 a) a) => (smax a (sub 0 a))
    (ite (slt a 1) (sub 0 a) a) => (smax a (sub 0 a))
    (ite (slt 0 a) a (sub 0 a)) => (smax a (sub 0 a))
    (ite (slt -1 a) a (sub 0 a)) => (smax a (sub 0 a))
    (ite (slt (sub a b) 0) (sub b a) (sub a b)) => (smax (sub a b) (sub b a))
    (ite (slt 0 (sub a b)) (sub a b) (sub b a)) => (smax (sub a b) (sub b a))

    (umin p q) => (and p q)
    (umax p q) => (or p q)
    (smin p q) => (or p q)
    (smax p q) => (and p q)
    (?min a a) => a
    (?max a a) => a
    (umin a -1) => a
    (umin a 0) => 0
    (umax a 0) => a
    (umax a -1) => -1
    (smin a max) => a
    (smin a min) => min
    (smax a min) => a
    (smax a max) => max
    (?min (?min a k) l) => (?min a (?min k l))
    (?max (?max a k) l) => (?max a (?max k l))
    (?min (?max a k) l) => (?max (?min a l) (?min k l))

    (add p q) => (xor p q)
    (sub p q) => (xor p q)
    (mul p q) => (and p q)
";

pub struct Rule {
    pub from: Pattern,
    pub to: Pattern,
}

/// The two sides of each rule.
pub fn texts() -> impl Iterator<Item = (String, String)> {
    let sides = RULES.lines().filter_map(|line| line.split_once("=>"));
    sides.flat_map(|(from, to)| {
        let signs = &["u", "s"][..1 + usize::from(from.contains('?'))];
        signs.iter().map(move |sign| (from.replace('?', sign), to.replace('?', sign)))
    })
}

pub fn rooted_at(op: Op) -> &'static [Rule] {
    static BY_ROOT: LazyLock<FxHashMap<Op, Vec<Rule>>> = LazyLock::new(|| {
        let mut by_root = FxHashMap::<Op, Vec<Rule>>::default();
        for (from, to) in texts() {
            let rule = Rule { from: Pattern::parse(&from), to: Pattern::parse(&to) };
            let Pattern::Apply(root, _) = rule.from else { panic!("{from} has no operator") };
            by_root.entry(root).or_default().push(rule);
        }
        by_root
    });
    BY_ROOT.get(&op).map_or(&[], Vec::as_slice)
}
