"""Builds an SMT-LIB query over bit-vectors and arrays, in which every term is defined once."""

from dataclasses import dataclass
from pathlib import Path

BOOL = "Bool"


@dataclass(frozen=True, slots=True)
class Term:
    text: str
    sort: str
    value: int | None = None
    """Of a constant."""


def bits(width: int) -> str:
    return f"(_ BitVec {width})"


def number(width: int, value: int) -> Term:
    value %= 1 << width
    return Term(f"(_ bv{value} {width})", bits(width), value)


def truth(value: bool) -> Term:
    return Term(str(value).lower(), BOOL, int(value))


class Query:
    def __init__(self, folds: bool) -> None:
        """If it `folds`, operations on constants are worked out here, and the solver never sees them."""
        self.folds = folds
        self.lines = ["(set-logic QF_ABV)"]
        self.defined: dict[str, Term] = {}

    def variable(self, sort: str) -> Term:
        term = Term(f"v{len(self.lines)}", sort)
        self.lines.append(f"(declare-const {term.text} {sort})")
        return term

    def apply(self, sort: str, operator: str, *operands: Term) -> Term:
        body = f"({operator} {' '.join(operand.text for operand in operands)})"
        if body not in self.defined:
            self.defined[body] = Term(f"t{len(self.lines)}", sort)
            self.lines.append(f"(define-fun {self.defined[body].text} () {sort} {body})")
        return self.defined[body]

    def known(self, *terms: Term) -> list[int]:
        """Their values, or nothing unless all can be folded."""
        values = [term.value for term in terms if term.value is not None]
        return values if self.folds and len(values) == len(terms) else []

    def equal(self, left: Term, right: Term) -> Term:
        values = self.known(left, right)
        return truth(values[0] == values[1]) if values else self.apply(BOOL, "=", left, right)

    def negate(self, term: Term) -> Term:
        return truth(not term.value) if self.known(term) else self.apply(BOOL, "not", term)

    def all(self, *terms: Term) -> Term:
        if len(terms) < 2:
            return terms[0] if terms else truth(True)
        values = self.known(*terms)
        return truth(all(values)) if values else self.apply(BOOL, "and", *terms)

    def choose(self, condition: Term, then: Term, otherwise: Term) -> Term:
        if self.known(condition):
            return then if condition.value else otherwise
        return self.apply(then.sort, "ite", condition, then, otherwise)

    def add(self, width: int, term: Term, step: int) -> Term:
        values = self.known(term)
        return number(width, values[0] + step) if values else self.apply(term.sort, "bvadd", term, number(width, step))

    def extract(self, term: Term, low: int, width: int) -> Term:
        if values := self.known(term):
            return number(width, values[0] >> low)
        return self.apply(bits(width), f"(_ extract {low + width - 1} {low})", term)

    def write(self, path: Path, claims: list[Term]) -> None:
        """The answer is `unsat` if every claim holds."""
        goal = self.negate(self.all(*claims))
        path.write_text("\n".join([*self.lines, f"(assert {goal.text})", "(check-sat)", ""]))
