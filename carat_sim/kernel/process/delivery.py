"""Delivering signals.

A handler runs on top of the frame that it interrupts, in the same chain. So a move patches that
frame like any other, and the handler can leave by `siglongjmp` or `swapcontext`. The kernel calls a
*trampoline* in `programs/library/signals.c`, which calls the handler and then `sigreturn`.
"""

from __future__ import annotations

from carat_sim.ir.model import Signature
from carat_sim.ir.types import I32, I64, PTR, VOID
from carat_sim.kernel.process import signal_numbers as sig
from carat_sim.kernel.process import signals
from carat_sim.kernel.process.exits import Exits
from carat_sim.kernel.process.process import Call, Interruption, Thread
from carat_sim.kernel.process.scheduler import Scheduler
from carat_sim.kernel.process.signal_numbers import Signal
from carat_sim.kernel.process.signals import Signals
from carat_sim.kernel.process.thread_stacks import ThreadStacks
from carat_sim.machine.pointers import Pointer
from carat_sim.machine.traps import Blocked, Fatal, OnSignal

# The handler, its flags, the mask to go back to, and the signal's number, code, sender and value.
_TRAMPOLINE = Signature(VOID, (PTR, I32, I64, I32, I32, I32, PTR))


def is_due(thread: Thread) -> bool:
    return thread.process.is_stopped or bool(signals.first_pending(thread, ~thread.mask))


class Delivery:
    def __init__(
        self, scheduler: Scheduler, sender: Signals, exits: Exits, stacks: ThreadStacks
    ) -> None:
        self._scheduler = scheduler
        self._signals = sender
        self._exits = exits
        self._stacks = stacks

    def attend_to(self, thread: Thread) -> Call | None:
        """Act on what is due before a thread runs. Returns a call to interrupt it with, if any."""
        process = thread.process
        on_signal, thread.on_signal = thread.on_signal, OnSignal.WAITS_ON
        while not process.is_stopped and (signal := signals.first_pending(thread, ~thread.mask)):
            if signals.is_caught(process, signal.number):
                return None if thread.must_retry else self._handle(thread, signal, on_signal)
            signals.take(thread, signal)
            if not signals.is_ignored(process, signal.number):
                self._act_by_default(thread, signal)
            if process.status is not None:
                return None
        if process.is_stopped:
            self._scheduler.block(thread, Blocked(("stopped", process.pid), "SIGCONT"))
            return None
        thread.context.raw.needs_kernel = False
        if thread.cancellation.is_due and thread.cancellation.is_asynchronous:
            thread.cancellation.is_enabled = thread.must_retry = False
            thread.forget_call()
            return Call(thread.cancellation.entry, Signature(VOID, ()))
        return None

    def _act_by_default(self, thread: Thread, signal: Signal) -> None:
        process = thread.process
        if signal.number in sig.STOPS:
            self._signals.stop(process, signal.number)
        elif signal.number == sig.SIGABRT and signal.sender == process.pid:
            raise Fatal("abort", "the program called abort")
        else:
            process.library.discard_output()
            self._exits.end_process(process, 128 + signal.number, signal.number)

    def _handle(self, thread: Thread, signal: Signal, on_signal: OnSignal) -> Call:
        process, context = thread.process, thread.context
        signals.take(thread, signal)
        action = process.dispositions[signal.number]
        if action.flags & sig.SA_RESETHAND:
            del process.dispositions[signal.number]

        restarts = on_signal is OnSignal.MAY_RESTART and action.flags & sig.SA_RESTART
        fails = thread.is_interrupted or (on_signal is not OnSignal.WAITS_ON and not restarts)
        interruption = Interruption(signal, thread.progress, context.raw.ticket, fails)
        process.interruptions[context.key, context.depth] = interruption
        thread.forget_call()

        old_mask = thread.mask if thread.mask_to_restore is None else thread.mask_to_restore
        thread.mask_to_restore = None
        own = 0 if action.flags & sig.SA_NODEFER else sig.bit(signal.number)
        self._signals.set_mask(thread, thread.mask | action.mask | own)
        if self._has_other_stack(thread, signal.number) and thread.signal_stack:
            self._stacks.chain_borrowed(context, thread.signal_stack)

        facts = signal.number, signal.code % 2**32, signal.sender, signal.value
        arguments = Pointer(action.handler), action.flags, old_mask, *facts
        return Call(action.trampoline, _TRAMPOLINE, arguments)

    def _has_other_stack(self, thread: Thread, number: int) -> bool:
        """Whether the handler is to switch to the stack that `sigaltstack` gave."""
        wants_it = signals.disposition(thread.process, number).flags & sig.SA_ONSTACK
        return bool(wants_it and thread.signal_stack) and not is_on_signal_stack(thread)

    def offer_fault(self, thread: Thread, kind: str, code: int, address: Pointer) -> bool:
        """Make a fault a signal, if the program has a handler that can take it."""
        number = sig.OF_FAULT.get(kind, 0)
        if not signals.is_caught(thread.process, number) or not thread.context.has_frames:
            return False
        if thread.mask & sig.bit(number):
            return False
        if kind == "stack" and not self._has_other_stack(thread, number):
            return False
        thread.must_retry = False
        self._signals.send(thread.process, Signal(number, code, 0, address, is_fault=True), thread)
        return True

    def sigreturn(self, thread: Thread, mask: int) -> None:
        """The trampoline is the newest frame. Go back to the one below it."""
        process, context = thread.process, thread.context
        interruption = process.interruptions.get((context.key, context.depth - 1))
        if not interruption or (frame := next(context.frames(1))).is_calling:
            raise Fatal("protection", "a return from a signal's handler, but none is running")
        self._stacks.unwind(context, frame, frame.sp)
        thread.progress, thread.is_interrupted = interruption.progress, interruption.call_fails
        context.raw.ticket = interruption.ticket
        if interruption.signal.is_fault and interruption.signal.number == sig.SIGABRT:
            process.dispositions.pop(sig.SIGABRT, None)  # abort starts again, and this time ends it
        self._signals.set_mask(thread, mask)


def is_on_signal_stack(thread: Thread) -> bool:
    return any(each.is_borrowed and each.floor >= 0 for each in thread.context.stack_blocks())
