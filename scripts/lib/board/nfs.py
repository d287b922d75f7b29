#!/usr/bin/python3
"""Serves a folder by NFS version 3, with its mount and port services, to one connection on stdin.

usage: nfs.py FOLDER

QEMU starts it for each connection of the board, so no port of this machine is open. It has what a
root file system needs of RFC 1813. Every file is root's, and no link is followed here.
"""

import errno
import os
import stat
import struct
import sys
from collections.abc import Callable
from pathlib import Path

TOP = Path(sys.argv[1])
# By their inodes, which are the handles.
PATHS: dict[int, Path] = {}

PORT_MAPPER, NFS, MOUNT = 100000, 100003, 100005
PORT = 2049
BLOCK = 1 << 16
# The others have Linux's numbers.
ERRORS = {
    errno.ENAMETOOLONG: 63,
    errno.ENOTEMPTY: 66,
    errno.ESTALE: 70,
    errno.ENOTSUP: 10004,
}
KINDS = {stat.S_IFREG: 1, stat.S_IFDIR: 2, stat.S_IFLNK: 5}


def words(*values: int) -> bytes:
    return struct.pack(f">{len(values)}I", *values)


def longs(*values: int) -> bytes:
    return struct.pack(f">{len(values)}Q", *values)


def counted(data: bytes) -> bytes:
    return words(len(data)) + data + bytes(-len(data) % 4)


def handle(path: Path) -> bytes:
    inode = path.lstat().st_ino
    PATHS[inode] = path
    return counted(longs(inode))


def attributes(path: Path) -> bytes:
    """As an optional field that is present."""
    it = path.lstat()
    times = [
        divmod(ns, 10**9) for ns in (it.st_atime_ns, it.st_mtime_ns, it.st_ctime_ns)
    ]
    return (
        words(
            1,
            KINDS[stat.S_IFMT(it.st_mode)],
            stat.S_IMODE(it.st_mode),
            it.st_nlink,
            0,
            0,
        )
        + longs(it.st_size, it.st_blocks * 512, 0, 1, it.st_ino)
        + b"".join(words(*time) for time in times)
    )


def changed(path: Path) -> bytes:
    return words(0) + attributes(path)


class Call:
    """Reads the arguments in their order."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    def take(self, count: int) -> bytes:
        taken, self.data = self.data[:count], self.data[count + -count % 4 :]
        return taken

    def number(self, size: int = 4) -> int:
        return int.from_bytes(self.take(size))

    def text(self) -> bytes:
        return self.take(self.number())

    def file(self) -> Path:
        inode = int.from_bytes(self.text())
        path = PATHS.get(inode)
        # It has moved, or an earlier connection looked it up.
        if not (path and os.path.lexists(path) and path.lstat().st_ino == inode):
            PATHS.clear()
            PATHS.update((it.lstat().st_ino, it) for it in [TOP, *TOP.rglob("*")])
        if inode not in PATHS:
            raise OSError(errno.ESTALE, "")
        return PATHS[inode]

    def target(self) -> Path:
        """A file that is no link."""
        if (path := self.file()).is_symlink():
            raise OSError(errno.EINVAL, "")
        return path

    def entry(self) -> Path:
        folder, name = self.target(), os.fsdecode(self.text())
        if "/" in name or name == "..":
            raise OSError(errno.EACCES, "")
        return folder / name

    def set_attributes(self, path: Path) -> None:
        mode, _, _, size = (
            self.number(it) if self.number() else None for it in (4, 4, 4, 8)
        )
        if mode is not None and not path.is_symlink():
            # Root may write anything, and this process may not be root's.
            path.chmod(mode & 0o777 | 0o600)
        if size is not None and not path.is_symlink():
            os.truncate(path, size)


def set_attributes(call: Call) -> bytes:
    call.set_attributes(path := call.file())
    return changed(path)


def look_up(call: Call) -> bytes:
    return handle(path := call.entry()) + attributes(path) + words(0)


def read(call: Call) -> bytes:
    path, offset, count = call.target(), call.number(8), call.number()
    with path.open("rb") as file:
        data = os.pread(file.fileno(), min(count, BLOCK), offset)
    is_last = offset + len(data) >= path.stat().st_size
    return attributes(path) + words(len(data), is_last) + counted(data)


def write(call: Call) -> bytes:
    path, offset, _, data = call.target(), call.number(8), call.take(8), call.text()
    with path.open("r+b") as file:
        count = os.pwrite(file.fileno(), data, offset)
    # 2: it needs no commit.
    return changed(path) + words(count, 2) + longs(0)


def made(path: Path) -> bytes:
    return words(1) + handle(path) + attributes(path) + changed(path.parent)


def create(call: Call) -> bytes:
    path, how = call.entry(), call.number()
    os.close(
        os.open(path, os.O_CREAT | os.O_NOFOLLOW | (os.O_EXCL if how else 0), 0o644)
    )
    # An exclusive one gets its attributes by a later call.
    if how != 2:
        call.set_attributes(path)
    return made(path)


def make_folder(call: Call) -> bytes:
    (path := call.entry()).mkdir()
    call.set_attributes(path)
    return made(path)


def make_link(call: Call) -> bytes:
    path = call.entry()
    for size in (4, 4, 4, 8):
        call.take(size if call.number() else 0)
    for _ in "am":
        call.take(8 if call.number() == 2 else 0)
    os.symlink(call.text(), path)
    return made(path)


def remove(call: Call, how: Callable[[Path], None]) -> bytes:
    how(path := call.entry())
    return changed(path.parent)


def rename(call: Call) -> bytes:
    old, new = call.entry(), call.entry()
    old.rename(new)
    PATHS.clear()
    return changed(old.parent) + changed(new.parent)


def list_folder(call: Call) -> bytes:
    """In the order of the inodes, which are the cookies: one that is removed shifts no other."""
    folder, cookie, _, room = call.target(), call.number(8), call.take(8), call.number()
    entries = sorted(
        (it.inode(), it.name) for it in os.scandir(folder) if it.inode() > cookie
    )
    reply = attributes(folder) + longs(0)
    for inode, name in entries:
        entry = words(1) + longs(inode) + counted(os.fsencode(name)) + longs(inode)
        if len(reply) + len(entry) + 12 > room:
            return reply + words(0, 0)
        reply += entry
    return reply + words(0, 1)


def free_room(_: Call) -> bytes:
    it = os.statvfs(TOP)
    sizes = (count * it.f_frsize for count in (it.f_blocks, it.f_bavail, it.f_bavail))
    return words(0) + longs(*sizes, it.f_files, it.f_favail, it.f_favail) + words(0)


PROCEDURES: dict[tuple[int, int], Callable[[Call], bytes]] = {
    (MOUNT, 1): lambda _: handle(TOP) + words(1, 1),
    (NFS, 1): lambda call: attributes(call.file())[4:],
    (NFS, 2): set_attributes,
    (NFS, 3): look_up,
    (NFS, 4): lambda call: attributes(call.file()) + words(call.number()),
    (NFS, 5): lambda call: words(0) + counted(os.readlink(bytes(call.file()))),
    (NFS, 6): read,
    (NFS, 7): write,
    (NFS, 8): create,
    (NFS, 9): make_folder,
    (NFS, 10): make_link,
    (NFS, 12): lambda call: remove(call, Path.unlink),
    (NFS, 13): lambda call: remove(call, Path.rmdir),
    (NFS, 14): rename,
    (NFS, 16): list_folder,
    (NFS, 18): free_room,
    (NFS, 19): lambda _: words(0, *[BLOCK] * 7) + longs(1 << 62) + words(0, 1, 0xA),
    (NFS, 20): lambda _: words(0, 1, 255, 1, 1, 0, 1),
}


def answer(call: Call) -> bytes:
    program, _, procedure = call.number(), call.number(), call.number()
    # Who calls is of no interest.
    for _ in range(2):
        call.number(), call.text()
    if procedure == 0 or (program, procedure) == (MOUNT, 3):
        return b""
    if program == PORT_MAPPER:
        return words(PORT if call.number() in (NFS, MOUNT) else 0)
    try:
        if (program, procedure) not in PROCEDURES:
            raise OSError(errno.ENOTSUP, "")
        return words(0) + PROCEDURES[program, procedure](call)
    except OSError as error:
        # Enough absent attributes for any procedure.
        number = error.errno or errno.EIO
        return words(ERRORS.get(number, number), 0, 0, 0, 0)


if __name__ == "__main__":
    # Linux sends each call in one fragment.
    while mark := sys.stdin.buffer.read(4):
        call = Call(sys.stdin.buffer.read(int.from_bytes(mark) & 0x7FFFFFFF))
        reply = call.take(12)[:4] + words(1, 0, 0, 0, 0) + answer(call)
        sys.stdout.buffer.write(words(1 << 31 | len(reply)) + reply)
        sys.stdout.buffer.flush()
