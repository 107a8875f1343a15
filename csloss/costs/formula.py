"""A cost as arithmetic over columns and named parameters. Nothing here runs users' code."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from csloss.errors import InputError
from csloss.names import find_name, match_name

MAX_CHARACTERS = 2_000
MAX_DEPTH = 100

Values = Mapping[Any, Any]
Evaluator = Callable[[Values], Any]

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_OF_ONE = {"abs": np.abs, "exp": np.exp, "log": np.log, "sqrt": np.sqrt}
_OF_MANY = {"min": np.minimum, "max": np.maximum}
_QUOTED_NAME = re.compile(r"`([^`]*)`")


class Formula:
    """A number, a column's name, or arithmetic such as ``"Amount * (1 + `loan rate`)"``.

    `self.columns` holds those of `columns` that it reads. Called with a mapping from these to
    numbers or float arrays, it gives a number or an array; division by zero gives inf or NaN.
    """

    def __init__(
        self, text: str | float, columns: Iterable[Any], parameters: Mapping[str, float] = {}
    ) -> None:
        self.text = text if isinstance(text, str) else repr(float(text))
        self.columns: list[Any] = []
        self.parameters: list[str] = []
        self._known_columns, self._known_parameters = list(columns), dict(parameters)
        self._quoted: dict[str, str] = {}
        self._evaluate = self._parse() if isinstance(text, str) else self._number(text)

    def __call__(self, values: Values) -> Any:
        return self._evaluate(values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Formula, (self.text, self.columns, self._known_parameters)

    def _parse(self) -> Evaluator:
        if len(self.text) > MAX_CHARACTERS:
            raise InputError(f"a cost formula may have at most {MAX_CHARACTERS:,} characters")
        if match_name(self.text, self._known_columns) is not None:
            if re.fullmatch(r"[-+]?[\d.]+", self.text.strip()):
                raise InputError(
                    f"the cost {self.text} is both a number and a column's name; write "
                    f"({self.text}) for the number, or `{self.text}` in backticks for the column"
                )
            return self._name(self.text)
        try:
            tree = ast.parse(_QUOTED_NAME.sub(self._stand_in, self.text).strip(), mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise InputError(
                f"the cost {self.text!r} is neither a column nor arithmetic; write numbers "
                "like 2.5, and put `backticks` around a name with spaces"
            ) from None
        return self._compile(tree.body, depth=0)

    def _stand_in(self, quoted: re.Match[str]) -> str:
        placeholder = f"_quoted_name_{len(self._quoted)}"
        self._quoted[placeholder] = quoted[1]
        return f" {placeholder} "

    def _compile(self, node: ast.expr, depth: int) -> Evaluator:
        if depth > MAX_DEPTH:
            raise InputError(f"a cost formula may chain at most {MAX_DEPTH} operations")
        function: Callable[..., Any]
        match node:
            case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
                return self._number(value)
            case ast.Name(id=name):
                return self._name(self._quoted.get(name, name))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                function, operands = _OPERATORS[type(op)], [left, right]
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                function, operands = _OPERATORS[type(op)], [operand]
            case ast.Call(ast.Name(id=name), [operand], []) if name in _OF_ONE:
                function, operands = _OF_ONE[name], [operand]
            case ast.Call(ast.Name(id=name), [_, _, *_] as operands, []) if name in _OF_MANY:
                function = lambda *values: reduce(_OF_MANY[name], values)  # noqa: E731
            case _:
                raise InputError(
                    f"the cost {self.text!r} is more than arithmetic; a formula may use numbers "
                    "like 2.5, columns, + - * / **, min, max, abs, sqrt, log and exp"
                )
        parts = [self._compile(operand, depth + 1) for operand in operands]
        quietly = np.errstate(all="ignore")(function)
        return lambda values: quietly(*[part(values) for part in parts])

    def _number(self, value: float) -> Evaluator:
        number = float(str(value))  # Through text, a huge integer becomes inf, not an exception.
        return lambda _: number

    def _name(self, name: str) -> Evaluator:
        found = find_name(name, dict.fromkeys([*self._known_parameters, *self._known_columns]))
        if found not in self._known_parameters:
            if found not in self.columns:
                self.columns.append(found)
            return operator.itemgetter(found)
        if found in self._known_columns:
            raise InputError(f"`{found}` is both a cost parameter and a column; rename one")
        self.parameters.append(found)
        return self._number(self._known_parameters[found])
