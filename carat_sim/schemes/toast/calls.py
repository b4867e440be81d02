"""<carat_sim.h>: ToAST's memory types. A call that a type has no use for does nothing."""

from __future__ import annotations

from stat import S_IFREG

from carat_sim.kernel.files.descriptors import read_whole
from carat_sim.libc.abi import CError, Errno, Int, Long, Ptr, Size, export
from carat_sim.libc.library import Libc
from carat_sim.machine.pointers import NULL, Access
from carat_sim.machine.traps import Fatal, Unpinnable
from carat_sim.runtime.allocations import Allocation
from carat_sim.schemes.toast import nic
from carat_sim.schemes.toast.persistent import Persistent
from carat_sim.schemes.toast.proxy import Proxy
from carat_sim.schemes.toast.runtime import runtime_of


def _proxy(c: Libc, space: int) -> Proxy:
    if space not in runtime_of(c).proxies:
        raise Fatal("unsupported", f"no memory type is declared with toast.type.NAME.space={space}")
    return runtime_of(c).proxies[space]


def _block(c: Libc, pointer: Ptr) -> tuple[Allocation, int]:
    """A live block of any memory type, and that type's space."""
    block = c.table.owner(pointer.without_epoch())
    if not block or block.is_freed or not (space := c.kernel.allocator.pool_of(block).space):
        raise Fatal("free", "the pointer is not to a live block of a memory type", pointer)
    if block.is_swapped:
        raise Unpinnable(block.identity)
    return block, space


def _kept(c: Libc, what: str, space: int, size: int) -> tuple[Allocation, bool]:
    """A block of which each type has one, and whether it is new."""
    block = c.state.get(key := f"{what} {space}")
    if is_new := block is None or block.is_freed:
        block = c.state[key] = runtime_of(c).allocate(c.process.number, space, size)
    return block, is_new


def _image_path(proxy: Proxy) -> str:
    return f"{proxy.type.name}.pmem"


def _save_images(c: Libc, has_power: bool) -> None:
    for space, proxy in runtime_of(c).proxies.items():
        root = c.state.get(f"root {space}")
        if isinstance(proxy, Persistent) and root and proxy.root and proxy.root.id == root.identity:
            c.task.files.save(_image_path(proxy), proxy.image(has_power))


@export()
def toast_alloc(c: Libc, space: Int, size: Size) -> Ptr:
    _proxy(c, space)
    return runtime_of(c).pointer_to(runtime_of(c).allocate(c.process.number, space, size), space)


@export()
def toast_free(c: Libc, pointer: Ptr) -> None:
    if pointer:
        block, space = _block(c, pointer)
        runtime_of(c).admit(c.memory, space, pointer, 1, Access.READ)
        if pointer.without_epoch().address != block.address or block.process != c.process.number:
            raise Fatal("free", "invalid free: the pointer is not the start of our block", pointer)
        runtime_of(c).free(block, space)


@export()
def toast_root(c: Libc, space: Int, size: Size) -> Ptr:
    proxy = _proxy(c, space)
    block, is_new = _kept(c, "root", space, size)
    if is_new and isinstance(proxy, Persistent):
        if _save_images not in c.at_close:
            c.at_close.append(_save_images)
        file = c.task.files.locate(c.task.files.work, path := _image_path(proxy)).node
        try:
            proxy.recover(
                runtime_of(c).region(block),
                read_whole(file) if file and file.type == S_IFREG else None,
            )
        except ValueError as error:
            raise Fatal("unsupported", f"{path} is not a usable image: {error}") from None
    if size > block.size:
        raise CError(Errno.EINVAL)
    return runtime_of(c).pointer_to(block, space)


@export()
def toast_revoke(c: Libc, space: Int) -> Int:
    toast = runtime_of(c)
    pool = c.kernel.space.processes[c.process.number].pools.get(_proxy(c, space).type.pool)
    if toast.library and not toast.library.revoke(space):
        raise CError(Errno.ENOSPC)
    if not pool:
        return 0
    for block in c.table.all():
        if c.kernel.allocator.pool_of(block) is pool:
            toast.free(block, space)
    for arena in pool.spans():
        c.kernel.allocator.remove_pages(pool, *arena)
    return 0


@export()
def toast_on_error(c: Libc, space: Int, handler: Ptr) -> None:
    c.state.setdefault("handlers", {})[space] = handler


@export()
def toast_aborted(c: Libc, space: Int) -> Long:
    return _proxy(c, space).counts["aborted"]


@export()
def toast_flush(c: Libc, pointer: Ptr, size: Size) -> None:
    space = _block(c, pointer)[1]
    if place := runtime_of(c).admit(c.memory, space, pointer, size, Access.READ):
        runtime_of(c).flush(space, *place, size)


def _transaction(c: Libc, space: int, commits: bool | None) -> int:
    if not isinstance(proxy := _proxy(c, space), Persistent):
        return 0
    return 0 if (proxy.begin() if commits is None else proxy.end(commits)) else -1


@export()
def toast_begin(c: Libc, space: Int) -> Int:
    return _transaction(c, space, None)


@export()
def toast_commit(c: Libc, space: Int) -> Int:
    return _transaction(c, space, True)


@export()
def toast_rollback(c: Libc, space: Int) -> Int:
    return _transaction(c, space, False)


@export()
def toast_receive(c: Libc, space: Int, length: Ptr) -> Ptr:
    if not isinstance(card := _proxy(c, space), nic.Nic):
        return NULL
    c.memory.probe(length, 8, Access.WRITE)
    rings = _kept(c, "rings", space, nic.SIZE)[0]
    if not (packet := card.receive(runtime_of(c).region(rings))):
        return NULL
    c.memory.write_int(length, 8, packet[1])
    return runtime_of(c).pointer_to(rings, space) + packet[0]


@export()
def toast_buffer(c: Libc, space: Int) -> Ptr:
    card = _proxy(c, space)
    rings = _kept(c, "rings", space, nic.SIZE)[0]
    slot = card.free_slot() if isinstance(card, nic.Nic) else 0
    return runtime_of(c).pointer_to(rings, space) + slot


@export()
def toast_send(c: Libc, space: Int, size: Size) -> Int:
    if size > nic.SLOT:
        raise CError(Errno.EINVAL)
    if isinstance(card := _proxy(c, space), nic.Nic):
        card.send(runtime_of(c).region(_kept(c, "rings", space, nic.SIZE)[0]), size)
    return 0


def _outside(c: Libc, pointer: Ptr, size: int) -> tuple[Allocation, int]:
    block = _block(c, pointer)[0]
    if not 0 <= (offset := pointer.without_epoch().address - block.address) <= block.size - size:
        raise CError(Errno.EINVAL)
    return block, offset


@export()
def toast_snoop(c: Libc, target: Ptr, source: Ptr, size: Size) -> Int:
    block, offset = _outside(c, source, size)
    for _, at, length in c.kernel.space.pieces(block.address + offset, size):
        c.kernel.escapes.expose(at, length)
    c.memory.write(target, runtime_of(c).region(block).load(offset, size))
    return 0


@export()
def toast_tamper(c: Libc, pointer: Ptr) -> Int:
    block, offset = _outside(c, pointer, 1)
    region = runtime_of(c).region(block)
    region.store(offset, bytes([region.load(offset, 1)[0] ^ 1]))
    return 0
