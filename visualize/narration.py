"""What each phase of a move does and why, in sentences built from that move's own facts."""

from __future__ import annotations

from carat_sim import Move
from carat_sim.debugger import Compaction

_WHOLE_PHASES = {
    "patch escapes": "Each pointer in memory gets the address that its target will have.",
    "patch registers": "So does each pointer in a register.",
}
_REASONS = {
    "swap-in": "The program needs {}, which is in the swap area. The kernel brings it back, and "
    "the instruction will then run again.",
    "collection": "The program can still reach {}, so the collector moves it to the to-space.",
    "compaction": "Free memory lies in pieces. To gather them, the kernel moves {}.",
    "mapping growth": "mremap must make {} longer, and the memory after it is taken. The kernel "
    "moves it to where there is room.",
    "stack growth": "A call needs more room than {} has, and the memory below it is taken. The "
    "kernel moves the stack to where it can grow.",
}
_TITLES = {"swap-out": "Swap-out", "swap-in": "Swap-in", "compaction": "Compaction move"}
_SWAP_AREA = 1 << 62
_OTHER_CHARGES = {
    "protection": "for protection",
    "swap": "for swap",
    "tracking": "for the tracking so far, which was not needed until now",
}


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def span(addresses: range | None) -> str:
    assert addresses is not None
    if addresses.start >= _SWAP_AREA:
        return "the swap area"
    return f"{addresses.start:#x}..{addresses.stop:#x}"


def title(move: Move) -> str:
    if move.cause == "fork":
        return f"Fork: the child is process {move.child}" if move.child else "Fork"
    where = f": {span(move.source)} → {span(move.target)}" if move.source else ""
    return f"{_TITLES.get(move.cause, 'Move')} {move.number}{where}"


def compaction(done: Compaction) -> str:
    return (
        f"Compaction made {count(done.moves, 'move')}. Fragmentation went from "
        f"{done.fragmentation_before:.2%} to {done.fragmentation_after:.2%}."
    )


def sentence(move: Move, whole_phase: bool = False) -> str:
    """About the step that ran last, or the whole of its phase."""
    if whole_phase and move.phase in _WHOLE_PHASES:
        return _WHOLE_PHASES[move.phase]
    if move.cause == "fork":
        return _fork(move)
    if move.phase == "request":
        return _request(move)
    if move.veto:
        return _veto(move)
    if "relocate" in move.phases:
        return _relocating(move)
    return _remapping(move) if "remap" in move.phases else _patching(move)


def _request(move: Move) -> str:
    what = move.subject or f"{move.address:#x}"
    if move.cause == "swap-out":
        what = f"the segment that holds {what}" if "relocate" in move.phases else what
        return f"The kernel wants {what} out of memory, in the swap area."
    if move.cause in _REASONS:
        return _REASONS[move.cause].format(what)
    unit = "segment" if "relocate" in move.phases else move.unit
    what = what if unit == "allocation" else f"the {unit} that holds {what}"
    asker = "The program asks the kernel" if move.cause == "sim_move" else "The kernel wants"
    if "patch escapes" not in move.phases:
        return f"{asker} to move {what}. The program knows only its virtual address."
    return (
        f"{asker} to move {what}. With no page table, the program holds physical addresses, so "
        "every pointer to what moves will have to change."
    )


def _veto(move: Move) -> str:
    if move.phase == "resume":
        return f"The move was vetoed, so nothing has changed. {move.veto}."
    why = " The program may depend on that number in ways that no patch can follow."
    return f"Vetoed: {move.veto}.{why if move.pinned else ''}"


def _cost(move: Move) -> str:
    parts = move.modelled_cycles
    others = [f"{parts[key]:,} {words}" for key, words in _OTHER_CHARGES.items() if key in parts]
    detail = f" ({', '.join(others)})" if others else ""
    return f"Modelled cost: {sum(parts.values()):,} cycles{detail}."


def _patching(move: Move) -> str:
    assert move.phase
    distance = move.target.start - move.source.start if move.source and move.target else 0
    match move.phase:
        case "stop":
            who = "The thread stops" if move.threads == 1 else f"All {move.threads} threads stop"
            return (
                f"{who} between two instructions, so that no pointer is used or copied while it "
                "changes. Registers are saved where the runtime can reach them."
            )
        case "negotiate":
            grown = " and ".join(each.name for each in move.straddlers)
            crosses = "crosses" if len(move.straddlers) == 1 else "cross"
            grown += f" {crosses} the page's edge and must move whole, so the move grows. "
            return (
                f"{grown if move.straddlers else ''}{span(move.source)} holds "
                f"{count(len(move.allocations), 'allocation')}. Nothing there is pinned, so the "
                f"kernel agrees, and picks {span(move.target)}."
            )
        case "find":
            missed = f" The paper's tracking never saw {count(len(move.stale), 'other')} copied."
            return (
                f"The runtime noted each escape: a pointer stored in memory. It lists "
                f"{count(len(move.escapes), 'such pointer')} into what moves, and the saved "
                f"registers hold {len(move.registers):,} more.{missed if move.stale else ''}"
            )
        case "patch escapes" if move.escapes:
            patch = move.escapes[move.patched - 1]
            inside = (
                " This slot moves too; its new value will go with it." if patch.is_moving else ""
            )
            change = "an address that faults, so that using it brings the block back"
            change = change if distance > _SWAP_AREA // 2 else "that block's new address"
            return f"{patch.holder} points to {patch.points_to}, so it gets {change}.{inside}"
        case "patch registers" if move.registers:
            patch = move.registers[move.patched - len(move.escapes) - 1]
            return (
                f"{patch.holder} is in a register, where no escape records it. It points to "
                f"{patch.points_to}, so its saved copy is patched too."
            )
        case "patch escapes" | "patch registers":
            place = "tracked slot of memory" if move.phase == "patch escapes" else "register"
            return f"No {place} points into what moves, so there is nothing to patch here."
        case "copy":
            return (
                f"{len(move.source or ()):,} bytes go to {span(move.target)}, with their "
                "permissions. The old bytes become junk, so that a missed pointer shows at once."
            )
    if move.stale:
        names = ", ".join(each.holder for each in move.stale[:3])
        return f"The program carries on, but {names} is stale: it holds the old address."
    return f"The program carries on, and cannot tell that anything moved. {_cost(move)}"


def _remapping(move: Move) -> str:
    pages = count(len(move.pages), "page")
    if move.phase == "negotiate":
        return (
            f"The kernel takes {pages}. It need not ask the program: no pointer will change, so "
            "pins, and allocations that cross a page's edge, do not matter."
        )
    if move.phase == "remap":
        where = "swap" if move.cause == "swap-out" else "a new frame"
        return (
            f"Each page is copied to {where}, and its page-table entry is rewritten. A TLB may "
            f"still hold the old entry, so it is shot down: {count(move.shootdowns, 'shootdown')}."
        )
    return (
        "The program carries on with the same pointers. The move was simple because every access "
        f"pays for translation. {_cost(move)}"
    )


def _relocating(move: Move) -> str:
    if not move.source:
        return "Its segment is in the swap area already."
    if move.phase == "negotiate":
        return (
            f"A segment lies in one piece, so all {len(move.source):,} bytes of it must move, to "
            f"{span(move.target)}. No pointer will change, so pins do not matter."
        )
    if move.phase == "relocate":
        return (
            "The bytes are copied, and the segment's base register is set to the new place. "
            "A pointer holds a segment and an offset, so each is still right."
        )
    return f"The program carries on with the same pointers, and leaves a hole behind. {_cost(move)}"


def _segment_fork(move: Move) -> str:
    match move.phase:
        case "request":
            return (
                "The program forks. Each process has its own base registers, so the child can use "
                "the very addresses that its parent does."
            )
        case "negotiate":
            return _sharing_fork(move)
        case "copy segments":
            return "With no pages to share, each segment is copied now, and gets a base of its own."
    return f"Both carry on, and neither can reach the other's memory. {_cost(move)}"


def _fork(move: Move) -> str:
    if move.veto:
        return f"The fork cannot make an exact copy, because {move.veto}."
    if "copy segments" in move.phases:
        return _segment_fork(move)
    return _sharing_fork(move) if "share pages" in move.phases else _copying_fork(move)


def _sharing_fork(move: Move) -> str:
    match move.phase:
        case "request":
            return (
                "The program forks. Each process has its own page table, so the child can use "
                "the very addresses that its parent does."
            )
        case "negotiate":
            return (
                f"The child will have {count(move.copy_count, 'allocation')}. No pointer will "
                "change, so pins do not matter."
            )
        case "share pages":
            return (
                f"Nothing is copied. Both page tables now name the same "
                f"{count(move.pages_shared, 'frame')}, read-only, which takes "
                f"{count(move.shootdowns, 'shootdown')}. The first write to each page will copy it."
            )
    return (
        f"Both carry on. {_cost(move)} Each page that either writes will cost a fault and a copy."
    )


def _copying_fork(move: Move) -> str:
    patches = [*move.escapes, *move.registers]
    match move.phase:
        case "request":
            return (
                "The program forks. With no page table, two processes cannot have different bytes "
                "at one address, so the child needs a copy of everything, somewhere else."
            )
        case "stop":
            return _patching(move)
        case "negotiate":
            return (
                f"The parent has {count(move.copy_count, 'allocation')}. Nothing private is "
                "pinned, so the child cannot tell that its copies are elsewhere."
            )
        case "copy":
            return "Each is copied now. The pointers in the copies still lead to the parent's."
        case "find":
            return (
                f"The copies hold {count(len(move.escapes), 'such pointer')}, and the child's "
                f"registers {len(move.registers):,} more."
            )
        case "patch registers" if not move.registers:
            return "None of the child's registers holds such a pointer."
        case "patch escapes" | "patch registers" if move.patched:
            patch = patches[move.patched - 1]
            return (
                f"The child's {patch.holder} points to the parent's {patch.points_to}, so it gets "
                "the address of the copy."
            )
        case "patch escapes" | "patch registers":
            return "There is nothing to patch here."
    return f"Both carry on, and neither can reach the other's memory. {_cost(move)}"


def progress(move: Move) -> list[tuple[str, str]]:
    """Each phase's name, and whether it is done, current, to come or skipped."""
    now = move.phases.index(move.phase or "request")
    skipped = range(move.phases.index("negotiate") + 1, len(move.phases) - 1) if move.veto else ()
    states = ["done"] * now + ["current"] + ["to come"] * (len(move.phases) - now - 1)
    for at in skipped:
        states[at] = "skipped"
    return list(zip(map(str.capitalize, move.phases), states, strict=True))
