"""Step through a run, forwards and backwards. These names are public: see `docs/api.md`."""

from carat_sim.debugger.accesses import LastAccess
from carat_sim.debugger.code_view import CodeView, IrLine
from carat_sim.debugger.history import Mark, Moment
from carat_sim.debugger.memory_view import Area, Block, Link, MemoryView
from carat_sim.debugger.recording import open_recording, record
from carat_sim.debugger.session import Session
from carat_sim.debugger.values import Value
from carat_sim.debugger.watches import Change

__all__ = [
    "Area",
    "Block",
    "Change",
    "CodeView",
    "IrLine",
    "LastAccess",
    "Link",
    "Mark",
    "MemoryView",
    "Moment",
    "Session",
    "Value",
    "open_recording",
    "record",
]
