"""A mounted folder whose files are the host's own. Nothing is copied, and nothing is written back.

The host is never asked to follow a path that the guest gave. `tree.py` walks it a name at a time,
and reads each symbolic link itself, so no `..` and no link leads out of the folder.
"""

from __future__ import annotations

import os
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_IFDIR, S_IFLNK, S_IMODE, S_ISGID, S_ISUID

from carat_sim.kernel.abi import CError, Errno
from carat_sim.kernel.files import host_calls as host
from carat_sim.kernel.files.host_calls import Handle, host_errors
from carat_sim.kernel.files.nodes import Contents, Folder, Node, Nodes, Status


@dataclass
class Mount:
    root: Path
    known: dict[Hashable, HostNode] = field(default_factory=dict)  # by the host's identity


class HostNode(Node):
    parent: Folder | None  # with `name`, where it was last seen

    def __init__(self, nodes: Nodes, mount: Mount, found: os.stat_result, path: str) -> None:
        super().__init__(nodes, host.type_of(found), is_mounted=True)
        self.mount = mount
        self.identity = host.identity_of(found, path)
        self.parent, self.name = None, ""
        self.handles: list[Handle] = []
        mount.known[self.identity] = self

    def path(self) -> str:
        """It is checked, since a restored snapshot or another program may have changed things."""
        names, node = [], self
        while isinstance(node.parent, HostFolder):
            names.append(node.name)
            node = node.parent
        path = str(self.mount.root)
        for name in reversed(names):
            path = host.child(path, name)
        found = host.look_at(path)
        if not found or host.identity_of(found, path) != self.identity:
            raise CError(Errno.ENOENT)
        return path

    def status(self) -> Status:
        with host_errors():
            found = os.fstat(self.handles[0].number) if self.handles else os.lstat(self.path())
        size = found.st_size
        if self.type == S_IFLNK:
            size = len(self.target().encode(errors="surrogateescape"))
        return Status(S_IMODE(found.st_mode), found.st_nlink, size, found.st_mtime_ns)

    def permits(self, wanted: int) -> bool:
        return os.access(self.path(), wanted)

    def _itself(self, call: object) -> int | str:
        """An open file may have lost its name."""
        return self.handles[0].number if self.handles and call in os.supports_fd else self.path()

    def set_permissions(self, permissions: int) -> None:
        with host_errors():
            allowed = permissions if self.type == S_IFDIR else _harmless(permissions)
            os.chmod(self._itself(os.chmod), allowed)

    def set_time(self, modified: int | None) -> None:
        if self.type != S_IFLNK:  # the host would follow it
            with host_errors():
                when = time.time_ns() if modified is None else modified
                os.utime(self._itself(os.utime), ns=(when, when))

    def touch(self) -> None:
        """The host has done that."""

    def open(self, reads: bool, writes: bool) -> Contents:
        self.handles.append(host.open_file(self.path(), reads, writes))
        return self.handles[-1]

    def close(self, contents: Contents) -> None:
        assert isinstance(contents, Handle)
        self.handles.remove(contents)

    def target(self) -> str:
        return host.read_link(self.path(), self.mount.root)


def _harmless(permissions: int) -> int:
    """A guest cannot make a host program that runs with its owner's rights."""
    return permissions & ~(S_ISUID | S_ISGID)


class HostFolder(HostNode, Folder):
    @staticmethod
    def at(nodes: Nodes, root: Path) -> HostFolder:
        host.allow_many_descriptors()
        return HostFolder(nodes, Mount(root), os.lstat(root), str(root))

    def status(self) -> Status:
        return Status(0o755, 0, 0, self.nodes.now()) if self.is_removed else super().status()

    def _child(self, name: str) -> str:
        return host.child(self.path(), name)

    def find(self, name: str) -> HostNode | None:
        if not (found := host.look_at(path := self._child(name))):
            return None
        if not (node := self.mount.known.get(host.identity_of(found, path))):
            kind = HostFolder if host.type_of(found) == S_IFDIR else HostNode
            node = kind(self.nodes, self.mount, found, path)
        if not self.is_within(node):  # the host can mount a folder inside itself
            node.parent, node.name = self, name
        return node

    def names(self) -> list[str]:
        return host.listing(self.path())

    def _made(self, name: str, permissions: int) -> HostNode:
        """The host has applied its own umask, and the guest's may allow more."""
        if not (node := self.find(name)):
            raise CError(Errno.ENOENT)
        is_masked = permissions & host.umask() or os.name == "nt"
        if is_masked and node.type != S_IFLNK:
            inherited = node.status().permissions & S_ISGID  # from a folder that a group shares
            node.set_permissions(permissions | inherited)
        return node

    def create(self, name: str, permissions: int) -> tuple[Node, Contents]:
        handle = host.open_file(self._child(name), True, True, _harmless(permissions))
        node = self._made(name, permissions)
        node.handles.append(handle)
        return node, handle

    def make(self, name: str, type_: int, permissions: int, target: str = "") -> Node:
        path = self._child(name)
        if type_ == S_IFDIR:
            with host_errors():
                os.mkdir(path, permissions)
        elif type_ == S_IFLNK:
            host.make_link(path, target, self.mount.root)
        else:
            host.make_fifo(path, permissions)
        return self._made(name, permissions)

    def link(self, name: str, node: Node) -> None:
        assert isinstance(node, HostNode)
        is_link = node.type == S_IFLNK
        if is_link and os.link not in os.supports_follow_symlinks:
            raise CError(Errno.EPERM)
        with host_errors():
            os.link(node.path(), self._child(name), follow_symlinks=not is_link)

    def remove(self, name: str, node: Node) -> None:
        is_last = _is_last_name(node)
        with host_errors():
            (os.rmdir if node.type == S_IFDIR else os.unlink)(self._child(name))
        if is_last:
            self._forget(node)

    def rename(self, name: str, node: Node, folder: Folder, new_name: str) -> None:
        assert isinstance(folder, HostFolder)
        replaced = folder.find(new_name)
        is_last = replaced and replaced is not node and _is_last_name(replaced)
        with host_errors():
            if is_last and node.type == S_IFDIR and os.name == "nt":  # which replaces no folder
                os.rmdir(folder._child(new_name))
            os.replace(self._child(name), folder._child(new_name))
        if replaced and is_last:
            self._forget(replaced)
        folder.find(new_name)

    def _forget(self, node: Node) -> None:
        """The host may give its number to another file."""
        assert isinstance(node, HostNode)
        self.mount.known.pop(node.identity, None)


def _is_last_name(node: Node) -> bool:
    return node.type == S_IFDIR or node.status().links <= 1
