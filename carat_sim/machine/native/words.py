"""The program's values, as native code holds them."""

from __future__ import annotations

from typing import NamedTuple

from carat_sim.ir.types import DOUBLE, FLOAT, Scalar, Type, scalars_in

NONE = "0"  # the identity of what is known to be a mere number
_MOST_SCALARS = 16


class TooRare(Exception):
    """The interpreter will execute this instruction."""


class Word(NamedTuple):
    """A scalar. A pointer, or an integer that may carry one, has an identity beside its bits."""

    type: Scalar
    bits: str
    identity: str = NONE

    @property
    def llvm(self) -> str:
        return llvm_type(self.type)

    def __str__(self) -> str:
        return f"{self.llvm} {self.bits}"


Words = list[Word]  # a value


def llvm_type(type_: Scalar) -> str:
    """An address is just an integer, and so is a format of floating point that the host lacks."""
    return type_.text if type_ is FLOAT or type_ is DOUBLE else f"i{type_.bits}"


def require_small(type_: Type) -> None:
    if type_.size > 8 * _MOST_SCALARS or len(scalars_in(type_)) > _MOST_SCALARS:
        raise TooRare
