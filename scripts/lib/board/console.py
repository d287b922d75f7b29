#!/usr/bin/python3
"""Types at the virtual board's serial console, as its owner would.

usage: console.py u-boot FOLDER LINE...    ends with FOLDER/memory and board.dtb, as Linux is entered
       console.py linux FOLDER FILE...     logs in, brings the files over, and runs the one named init
"""

import os
import select
import signal
import socket
import sys
import time
from pathlib import Path

PROMPT = b"\n=> "
SHELL_PROMPT = b"# "
FILES = "/tmp/board"
# QEMU has opened its ends long before.
CONNECT_SECONDS = 60


class Port:
    def __init__(self, source: int, sink: int) -> None:
        self.source, self.sink = source, sink
        self.unread = b""

    def fileno(self) -> int:
        return self.source

    def receive(self) -> None:
        """Ends the program when QEMU has ended, whose time limit is thus ours."""
        self.unread += os.read(self.source, 1 << 16) or sys.exit(1)

    def read_to(self, *ends: bytes) -> bytes:
        while not (found := [it for it in ends if it in self.unread]):
            self.receive()
        text, end, self.unread = self.unread.partition(found[0])
        return text + end

    def type(self, text: str, end: str = "\n") -> None:
        os.write(self.sink, (text + end).encode())


def open_console(path: Path) -> Port:
    """Pipes, since a socket soon fills with single bytes, and QEMU then logs some twice."""
    signal.alarm(CONNECT_SECONDS)
    port = Port(os.open(f"{path}.out", os.O_RDONLY), os.open(f"{path}.in", os.O_WRONLY))
    signal.alarm(0)
    return port


class Debugger(Port):
    """GDB's remote protocol."""

    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        deadline = time.monotonic() + CONNECT_SECONDS
        while self.socket.connect_ex(str(path)):
            if time.monotonic() > deadline or not path.parent.exists():
                sys.exit(1)
            time.sleep(0.02)
        super().__init__(self.socket.fileno(), self.socket.fileno())

    def send(self, text: str) -> None:
        self.type(f"+${text}#{sum(text.encode()) % 256:02x}", end="")

    def answer(self) -> str:
        self.read_to(b"$")
        return self.read_to(b"#")[:-1].decode()

    def ask(self, text: str) -> str:
        self.send(text)
        return self.answer()

    def monitor(self, command: str) -> str:
        self.send(f"qRcmd,{command.encode().hex()}")
        pieces = iter(self.answer, "OK")
        return b"".join(bytes.fromhex(it[1:]) for it in pieces).decode()

    def save(self, start: int, size: int, path: Path) -> None:
        if error := self.monitor(f'pmemsave {start} {size} "{path}"'):
            sys.exit(f"board: {error}")


def boot(folder: Path, lines: list[str]) -> None:
    console, debugger = open_console(folder / "u-boot"), Debugger(folder / "gdb")
    # Linux's entry.
    debugger.ask("Z0,0,4")
    debugger.send("c")
    console.read_to(b"to stop autoboot")
    console.type(" ", end="")
    for line in lines:
        console.read_to(PROMPT)
        console.type(line)
    while b"$" not in debugger.unread:
        if PROMPT in console.unread or b"RESET the board" in console.unread:
            sys.exit(1)
        for port in select.select([console, debugger], [], [])[0]:
            port.receive()
    debugger.answer()
    # r3 has the tree's address. Asking for it by the protocol crashes QEMU in 32-bit mode.
    tree = int(debugger.monitor("info registers").partition("GPR00")[2].split()[3], 16)
    size = int(debugger.ask(f"m{tree + 4:x},4"), 16)
    debugger.save(tree, size, folder / "board.dtb")
    # Our board adds to the tree, so it gets the whole MiB before.
    debugger.save(0, (tree >> 20) - 1 << 20, folder / "memory")


def log_in(folder: Path, files: list[Path]) -> None:
    console = open_console(folder / "linux")
    console.read_to(b" login: ")
    console.type("root")
    answer = console.read_to(SHELL_PROMPT, b"Password:", b"Login incorrect")
    if not answer.endswith(SHELL_PROMPT):
        sys.exit("board: root cannot log in, so a command needs a bring-up image")
    lines = [f"systemctl is-system-running --wait; mkdir {FILES}"]
    for file in files:
        text = "".join(f"\\{it:03o}" for it in file.read_bytes())
        pieces = (text[at : at + 600] for at in range(0, len(text), 600))
        lines += [f"printf '{it}' >>{FILES}/{file.name}" for it in pieces]
    for line in lines:
        console.type(line)
        console.read_to(SHELL_PROMPT)
    console.type(f"BOARD_FILES={FILES} sh {FILES}/init; reboot")
    # QEMU would stand still behind a full pipe.
    while os.read(console.source, 1 << 16):
        pass


if __name__ == "__main__":
    _, stage, where, *words = sys.argv
    try:
        if stage == "u-boot":
            boot(Path(where), words)
        else:
            log_in(Path(where), [Path(it) for it in words])
    except ConnectionError:
        sys.exit(1)
