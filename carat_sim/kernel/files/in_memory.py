"""Files that are kept in memory, so that a snapshot holds them.

A node may have an *origin*: a path in the image of a mounted folder. It then starts as that file,
and only the guest's changes are kept here. That is how the debugger can undo them.
"""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field
from stat import S_IFDIR, S_IFLNK, S_IFMT, S_IFREG, S_IMODE

from carat_sim.kernel.abi import BOOT_TIME, CError, Errno
from carat_sim.kernel.files.image import MAX_BYTES, MountImage
from carat_sim.kernel.files.nodes import (
    MAY_READ,
    MAY_WRITE,
    Contents,
    Folder,
    Node,
    Nodes,
    Status,
)

_CHUNK = 1 << 16


@dataclass
class Overlay:
    """An image, and the nodes that have been made from it. Hard links lead to the same one."""

    image: MountImage
    by_inode: dict[int, MemoryNode] = field(default_factory=dict)


class Chunks(Contents):
    """Only the chunks that have been written are kept. The rest are the origin's, or zeros."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._chunks: dict[int, bytearray] = {}  # each may stop short of its end
        self._size = 0
        self._origin: tuple[MountImage, str] | None = None
        self._origin_size = 0  # what has not been cut off
        self._charged = 0

    def start_as(self, image: MountImage, path: str, size: int) -> None:
        self._origin = image, path
        self._size = self._origin_size = size

    def fetch(self) -> None:
        """Read the origin now, so that a recording holds it."""
        if self._origin and self._origin_size:
            image, path = self._origin
            image.read(path)

    def size(self) -> int:
        return self._size

    def _unchanged(self, start: int, end: int) -> bytes:
        if not self._origin or start >= self._origin_size:
            return b""
        image, path = self._origin
        return image.read(path)[start : min(end, self._origin_size)]

    def read(self, start: int, size: int) -> bytes:
        parts = []
        for number, low, high in _pieces(start, min(start + size, self._size)):
            base = number * _CHUNK
            chunk = self._chunks.get(number)
            part = self._unchanged(base + low, base + high) if chunk is None else chunk[low:high]
            parts.append(part.ljust(high - low, b"\0"))
        return b"".join(parts)

    def write(self, start: int, data: bytes) -> int:
        if self._nodes.bytes_in_memory + len(data) > MAX_BYTES:
            raise CError(Errno.ENOSPC)
        for number, low, high in _pieces(start, start + len(data)):
            base = number * _CHUNK
            had = len(self._chunks.get(number, b""))
            if number not in self._chunks:
                self._chunks[number] = bytearray(self._unchanged(base, base + _CHUNK))
            chunk = self._chunks[number]
            chunk += bytes(max(low - len(chunk), 0))
            chunk[low:high] = data[base + low - start : base + high - start]
            self._charge(len(chunk) - had)
        self._size = max(self._size, start + len(data))
        return len(data)

    def resize(self, size: int) -> None:
        for number, chunk in list(self._chunks.items()) if size < self._size else ():
            kept = min(max(size - number * _CHUNK, 0), len(chunk))
            self._charge(kept - len(chunk))
            del chunk[kept:]
            if not chunk:
                del self._chunks[number]
        self._size = size
        self._origin_size = min(self._origin_size, size)

    def _charge(self, size: int) -> None:
        size = max(size, -self._charged)
        self._charged += size
        self._nodes.bytes_in_memory += size

    def give_back(self) -> None:
        """It has no name and is not open, so it no longer counts against the limit."""
        self._charge(-self._charged)


def _pieces(start: int, end: int) -> list[tuple[int, int, int]]:
    """The number of each chunk that a range touches, and the offsets in it."""
    numbers = range(start // _CHUNK, -(-end // _CHUNK)) if start < end else ()
    return [(n, max(start - n * _CHUNK, 0), min(end - n * _CHUNK, _CHUNK)) for n in numbers]


class MemoryNode(Node):
    def __init__(
        self, nodes: Nodes, type_: int, permissions: int, is_mounted: bool = False
    ) -> None:
        super().__init__(nodes, type_, is_mounted)
        self.permissions = permissions
        self.links = 0
        self.users = 0
        self.first_modified = BOOT_TIME
        self.link_target = ""
        self.contents = Chunks(nodes)

    def status(self) -> Status:
        size = len(self.link_target.encode(errors="surrogateescape")) or self.contents.size()
        return Status(self.permissions, self.links, size, self.first_modified)

    def permits(self, wanted: int) -> bool:
        return not wanted & ~(self.permissions >> 6)  # the guest's user owns every file

    def require(self, wanted: int) -> None:
        if not self.nodes.is_loose:
            super().require(wanted)

    def set_permissions(self, permissions: int) -> None:
        self.permissions = permissions

    def open(self, reads: bool, writes: bool) -> Contents:
        self.require((MAY_READ if reads else 0) | (MAY_WRITE if writes else 0))
        if reads:
            self.contents.fetch()
        self.users += 1
        return self.contents

    def close(self, contents: Contents) -> None:
        self.users -= 1
        self.free_if_unused()

    def free_if_unused(self) -> None:
        if not self.links and not self.users:
            self.contents.give_back()

    def target(self) -> str:
        return self.link_target


class MemoryFolder(MemoryNode, Folder):
    def __init__(self, nodes: Nodes, permissions: int, is_mounted: bool = False) -> None:
        super().__init__(nodes, S_IFDIR, permissions, is_mounted)
        self._entries: dict[str, Node | None] = {}  # None hides what the origin has
        self._origin: tuple[Overlay, str] | None = None

    @staticmethod
    def over(nodes: Nodes, image: MountImage) -> MemoryFolder:
        root = MemoryFolder(nodes, 0o755, is_mounted=True)
        root._origin = Overlay(image), "/"
        if entry := image.entry("/"):
            root.permissions, root.first_modified = S_IMODE(entry.mode), entry.modified
        return root

    def status(self) -> Status:
        inside = (self.find(name) for name in self.names())
        links = 0 if self.is_removed else 2 + sum(isinstance(each, Folder) for each in inside)
        return Status(self.permissions, links, 0, self.first_modified)

    def find(self, name: str) -> Node | None:
        if name not in self._entries and self._origin:
            overlay, path = self._origin
            if node := self._from_image(overlay, posixpath.join(path, name)):
                self.put(name, node)
        return self._entries.get(name)

    def _from_image(self, overlay: Overlay, path: str) -> MemoryNode | None:
        if not (entry := overlay.image.entry(path)):
            return None
        if entry.inode not in overlay.by_inode:
            node = overlay.by_inode[entry.inode] = self._new(S_IFMT(entry.mode), entry.mode)
            node.links, node.first_modified = entry.links, entry.modified
            node.link_target = entry.target
            if isinstance(node, MemoryFolder):
                node._origin = overlay, path
            elif node.type == S_IFREG:
                node.contents.start_as(overlay.image, path, entry.size)
        return overlay.by_inode[entry.inode]

    def names(self) -> list[str]:
        first = self._origin[0].image.listing(self._origin[1]) if self._origin else []
        return sorted(name for name in {*first, *self._entries} if self._entries.get(name, True))

    def put(self, name: str, node: Node) -> None:
        self._entries[name] = node
        if isinstance(node, Folder):
            node.parent, node.name = self, name

    def _new(self, type_: int, permissions: int) -> MemoryNode:
        if type_ == S_IFDIR:
            return MemoryFolder(self.nodes, S_IMODE(permissions), self.is_mounted)
        return MemoryNode(self.nodes, type_, S_IMODE(permissions), self.is_mounted)

    def make(self, name: str, type_: int, permissions: int, target: str = "") -> MemoryNode:
        node = self._new(type_, 0o777 if type_ == S_IFLNK else permissions)
        node.link_target = target
        self.link(name, node)
        return node

    def create(self, name: str, permissions: int) -> tuple[Node, Contents]:
        node = self.make(name, S_IFREG, permissions)
        return node, node.open(reads=False, writes=False)

    def link(self, name: str, node: Node) -> None:
        assert isinstance(node, MemoryNode)
        node.links += 1
        self.put(name, node)

    def remove(self, name: str, node: Node) -> None:
        if isinstance(node, Folder) and node.names():
            raise CError(Errno.ENOTEMPTY)
        assert isinstance(node, MemoryNode)
        self._hide(name)
        node.links -= 1
        node.free_if_unused()

    def _hide(self, name: str) -> None:
        if self._origin:
            self._entries[name] = None
        else:
            del self._entries[name]

    def rename(self, name: str, node: Node, folder: Folder, new_name: str) -> None:
        assert isinstance(folder, MemoryFolder)
        if (replaced := folder.find(new_name)) is node:
            return
        if replaced:
            folder.remove(new_name, replaced)
        self._hide(name)
        folder.put(new_name, node)
