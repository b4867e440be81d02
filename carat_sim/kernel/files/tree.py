"""The guest's tree of names: how a path is walked, and the rules for making and changing names.

    /bin  /dev  /proc  /tmp     the guest's own, in memory
    /work                       the first working folder, which `--mount` makes a host's

The errors are Linux's, in Linux's order, whichever kind of node is underneath.
"""

from __future__ import annotations

import time
from pathlib import Path, PurePosixPath
from stat import S_IFDIR, S_IFLNK, S_IFREG
from typing import NamedTuple

from carat_sim.config import Setting
from carat_sim.kernel.abi import CError, Errno
from carat_sim.kernel.files import host_calls
from carat_sim.kernel.files.image import MountImage
from carat_sim.kernel.files.in_memory import MemoryFolder, MemoryNode
from carat_sim.kernel.files.nodes import (
    MAY_ENTER,
    MAY_WRITE,
    WORKING_FOLDER,
    Contents,
    Folder,
    Node,
    Nodes,
)
from carat_sim.kernel.files.on_host import HostFolder
from carat_sim.kernel.files.root import make_root
from carat_sim.kernel.files.views import views_within
from carat_sim.machine.machine import Machine
from carat_sim.machine.pointers import SIGN

SETTINGS = (
    Setting(
        "mount.writes",
        "host",
        "whether the guest's changes reach the mounted folder",
        choices=("host", "memory"),
    ),
    Setting(
        "mount.point",
        WORKING_FOLDER,
        "where the first working folder is; as the root, it leaves only /tmp and /dev",
        choices=(WORKING_FOLDER, "/"),
    ),
    Setting(
        "mount.rules",
        "linux",
        "loose makes the files in memory one file system, whose permissions only access heeds",
        choices=("linux", "loose"),
    ),
)
_LONGEST_NAME, _LONGEST_PATH, _MOST_LINKS = 255, 4095, 40
_FIRST_FIXED_NUMBER = 1 << 22
_DOTS = (".", "..")


class Place(NamedTuple):
    """Where a path ends: a name in a folder, and what has that name, if anything."""

    folder: Folder
    name: str
    node: Node | None
    has_slash: bool  # at its end, so it must be a folder

    @property
    def is_folder(self) -> bool:
        return isinstance(self.node, Folder)

    def existing(self) -> Node:
        if not self.node:
            raise CError(Errno.ENOENT)
        if self.has_slash and self.node.type != S_IFDIR:
            raise CError(Errno.ENOTDIR)
        return self.node

    def as_folder(self) -> Folder:
        if not isinstance(node := self.existing(), Folder):
            raise CError(Errno.ENOTDIR)
        return node


class FileSystem:
    def __init__(self, machine: Machine, point: str) -> None:
        self.nodes = Nodes(machine)
        self.fixed = Nodes(machine, _FIRST_FIXED_NUMBER)  # those that the guest cannot change
        self.work: Folder = MemoryFolder(self.nodes, 0o755)
        self.root = make_root(self.fixed, self.nodes, is_whole=point != "/")
        self.root.put(WORKING_FOLDER[1:], self.work)
        self.first_umask = 0o022
        self.lost_writes: dict[str, Errno] = {}  # by name: those that no call was left to report
        self._point = point
        self._host_paths: list[str] = []  # of the mounted folder

    def _work_in(self, folder: Folder) -> None:
        self.nodes.count -= 1
        folder.number = self.work.number
        self.work = folder
        self.root.put(WORKING_FOLDER[1:], folder)

    def mount(self, root: Path) -> None:
        self._work_in(HostFolder.at(self.nodes, root.resolve()))
        self._host_paths = [root.resolve().as_posix(), root.absolute().as_posix()]
        self.first_umask = host_calls.umask()
        self.nodes.first_time = time.time_ns()

    def mount_image(self, image: MountImage) -> None:
        self._work_in(MemoryFolder.over(self.nodes, image))
        self._host_paths = [image.root.as_posix()]
        self.first_umask = image.umask
        self.nodes.first_time = image.time

    # Walking

    def locate(self, start: Folder, path: str, follows: bool = True) -> Place:
        """`follows` says whether a symbolic link at the very end stands for its target."""
        folder, names = self._begin(start, path)
        has_slash = path.endswith("/")
        for _ in range(_MOST_LINKS + 1):
            while True:
                name = names.pop()
                node = self._step(folder, name)
                if not names or (node and node.type == S_IFLNK):
                    break
                folder = Place(folder, name, node, True).as_folder()
            if not node or node.type != S_IFLNK or not (names or follows):
                return Place(folder, name, node, has_slash)
            target = node.target()
            self._require_inside(node, target)
            has_slash |= not names and target.endswith("/")
            folder, more = self._begin(folder, target)
            names += more
        raise CError(Errno.ELOOP)

    def _begin(self, start: Folder, path: str) -> tuple[Folder, list[str]]:
        """The folder that a walk starts in, and the names to take from there, last first."""
        if not path:
            raise CError(Errno.ENOENT)
        if len(path.encode(errors="surrogateescape")) > _LONGEST_PATH:
            raise CError(Errno.ENAMETOOLONG)
        for each in self._host_paths:  # as a shell's completion gives them
            if f"{path}/".startswith(f"{each}/") and not self.root.find(each[1:]):
                path = WORKING_FOLDER + path.removeprefix(each)
                break
        names = [name for name in path.split("/") if name] or ["."]
        if path.startswith("/"):
            is_own = self._point != "/" or self.root.find(names[0])
            start = self.root if is_own else self.work
        return start, names[::-1]

    def _step(self, folder: Folder, name: str) -> Node | None:
        if not folder.is_removed:
            folder.require(MAY_ENTER)
        if name == ".":
            return folder
        if name == "..":
            if folder is self.work:
                raise CError(Errno.EACCES)
            return folder.parent or folder
        if len(name.encode(errors="surrogateescape")) > _LONGEST_NAME:
            raise CError(Errno.ENAMETOOLONG)
        return None if folder.is_removed else folder.find(name)

    def _require_inside(self, link: Node, target: str) -> None:
        """Otherwise a write through a host's link to /tmp would vanish into the guest's own."""
        path = PurePosixPath(target)
        is_outside = path.is_absolute() and not path.is_relative_to(WORKING_FOLDER)
        if link.is_mounted and is_outside and target != "/dev/null":
            raise CError(Errno.EACCES)

    def path_of(self, folder: Folder) -> str:
        if folder.is_removed:
            raise CError(Errno.ENOENT)
        names = []
        while folder.parent and folder is not self.work:
            names.append(folder.name)
            folder = folder.parent
        return str(PurePosixPath(self._point if folder is self.work else "/", *reversed(names)))

    def real_path(self, place: Place) -> str:
        if isinstance(node := place.existing(), Folder):
            return self.path_of(node)
        return str(PurePosixPath(self.path_of(place.folder), place.name))

    # Making names

    def _change(self, folder: Folder) -> None:
        if folder.is_removed:
            raise CError(Errno.ENOENT)
        folder.require(MAY_WRITE)

    def _require_free(self, place: Place, is_for_folder: bool = False) -> None:
        if place.node:
            raise CError(Errno.EEXIST)
        if place.has_slash and not is_for_folder:
            raise CError(Errno.ENOENT)
        self._change(place.folder)

    def create(self, place: Place, permissions: int) -> tuple[Node, Contents]:
        self._require_free(place)
        node, contents = place.folder.create(place.name, permissions)
        node.touch()
        place.folder.touch()
        return node, contents

    def make(self, place: Place, type_: int, permissions: int, target: str = "") -> None:
        self._require_free(place, type_ == S_IFDIR)
        place.folder.make(place.name, type_, permissions, target).touch()
        place.folder.touch()

    def _are_apart(self, one: Node, other: Node) -> bool:
        """Whether they are in different file systems."""
        are_in_memory = isinstance(one, MemoryNode) and isinstance(other, MemoryNode)
        return one.is_mounted != other.is_mounted and not (self.nodes.is_loose and are_in_memory)

    def link(self, node: Node, place: Place) -> None:
        self._require_free(place)
        if self._are_apart(node, place.folder):
            raise CError(Errno.EXDEV)
        if node.type == S_IFDIR:
            raise CError(Errno.EPERM)
        place.folder.link(place.name, node)
        place.folder.touch()

    # Removing and changing them

    def unlink(self, place: Place) -> None:
        if place.name in _DOTS:
            raise CError(Errno.EISDIR)
        node = place.existing()
        self._change(place.folder)
        if node.type == S_IFDIR:
            raise CError(Errno.EISDIR)
        place.folder.remove(place.name, node)
        place.folder.touch()

    def remove_folder(self, place: Place) -> None:
        if place.name in _DOTS:
            raise CError(Errno.EINVAL if place.name == "." else Errno.ENOTEMPTY)
        if place.node:
            self._change(place.folder)
        folder = place.as_folder()
        place.folder.remove(place.name, folder)
        folder.is_removed = True
        place.folder.touch()

    def rename(self, old: Place, new: Place) -> None:
        if old.name in _DOTS or new.name in _DOTS:
            raise CError(Errno.EBUSY)
        node = old._replace(has_slash=old.has_slash or new.has_slash).existing()
        if new.folder.is_within(node):
            raise CError(Errno.EINVAL)
        if new.node and old.folder.is_within(new.node):
            raise CError(Errno.ENOTEMPTY)
        self._change(old.folder)
        self._change(new.folder)
        if new.node and (new.node.type == S_IFDIR) != (node.type == S_IFDIR):
            raise CError(Errno.ENOTDIR if node.type == S_IFDIR else Errno.EISDIR)
        if node.type == S_IFDIR and old.folder is not new.folder:
            node.require(MAY_WRITE)  # its `..` changes
        if self._are_apart(old.folder, new.folder):
            self._move_onto_mount(old, node, new)
        else:
            old.folder.rename(old.name, node, new.folder, new.name)
        if isinstance(new.node, Folder) and new.node is not node:
            new.node.is_removed = True
        old.folder.touch()
        new.folder.touch()

    def _move_onto_mount(self, old: Place, node: Node, new: Place) -> None:
        """A finished file may come from /tmp. None goes the other way, to be lost at the end."""
        is_own = isinstance(node, MemoryNode) and not node.is_mounted
        if not is_own or node.type != S_IFREG:
            raise CError(Errno.EXDEV)
        assert isinstance(node, MemoryNode)
        if (
            node.users or node.links > 1 or views_within(node, 0, SIGN)
        ):  # a copy would part it from those
            raise CError(Errno.EXDEV)
        data = node.contents.read(0, node.contents.size())
        self._replace(new.folder, new.name, data, node.permissions)
        old.folder.remove(old.name, node)

    def save(self, name: str, data: bytes) -> None:
        """For the simulator's own use: a file in the first working folder."""
        try:
            folder, name, old, _ = self.locate(self.work, name)
            self._replace(
                folder, name, data, old.status().permissions if old else 0o666 & ~self.first_umask
            )
        except CError as error:
            self.lost_writes[name] = error.errno

    def _replace(self, folder: Folder, name: str, data: bytes, permissions: int) -> None:
        """Leave either the old file or the whole of a new one."""
        draft_name = f".new-{self.nodes.count}"
        while folder.find(draft_name):
            draft_name += "0"
        draft, contents = self.create(Place(folder, draft_name, None, False), permissions)
        try:
            done = 0
            while done < len(data):
                done += contents.write(done, data[done:])
            folder.rename(draft_name, draft, folder, name)
        except CError:
            folder.remove(draft_name, draft)
            raise
        finally:
            draft.close(contents)
