"""Step through a run, forwards and backwards. These names are public: see `docs/api.md`."""

from carat_sim.debugger.accesses import LastAccess
from carat_sim.debugger.code_view import CodeView, IrLine
from carat_sim.debugger.diagram import Box, Diagram, Field
from carat_sim.debugger.digests import Departure
from carat_sim.debugger.history import Mark, Moment
from carat_sim.debugger.memory_view import Area, Block, Link, MemoryView
from carat_sim.debugger.pair import Pair
from carat_sim.debugger.recording import open_recording, record
from carat_sim.debugger.saved_view import SavedView
from carat_sim.debugger.session import Session
from carat_sim.debugger.watches import Change
from carat_sim.kernel.moves.moves import Compaction
from carat_sim.variables.values import Value

__all__ = [
    "Area",
    "Block",
    "Box",
    "Change",
    "CodeView",
    "Compaction",
    "Departure",
    "Diagram",
    "Field",
    "IrLine",
    "LastAccess",
    "Link",
    "Mark",
    "MemoryView",
    "Moment",
    "Pair",
    "SavedView",
    "Session",
    "Value",
    "open_recording",
    "record",
]
