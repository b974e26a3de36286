"""Imports the package once, then forks a process for each launcher that connects."""

import atexit
import ctypes
import gc
import importlib
import marshal
import os
import pkgutil
import runpy
import select
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

MADV_COLLAPSE = 25
IMPORTED_ON_FIRST_USE = (
    "anyio._backends._asyncio",
    "numpy.ma",
    "uvicorn.lifespan.on",
    "uvicorn.protocols.http.auto",
    "uvicorn.protocols.http.h11_impl",
)


def import_everything():
    import gitjournal

    for name in IMPORTED_ON_FIRST_USE:
        importlib.import_module(name)
    for module in pkgutil.walk_packages(gitjournal.__path__, "gitjournal."):
        # A module that cannot be imported should fail only the commands that use it.
        with suppress(Exception):
            if not module.name.endswith("__main__"):
                importlib.import_module(module.name)
    with suppress(Exception):
        fill_caches()
    # The collector would otherwise touch, and so copy, every page in each forked process.
    gc.freeze()
    gc.set_threshold(50_000)
    use_huge_pages()


def use_huge_pages():
    """Makes the page tables, which each fork copies, far smaller. A kernel before 6.1 declines."""
    madvise = ctypes.CDLL(None).madvise
    for line in Path("/proc/self/maps").read_text().splitlines():
        addresses, access, _, _, inode, *_ = line.split()
        if (access, inode) == ("rw-p", "0"):
            start, end = (int(address, 16) for address in addresses.split("-"))
            madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), MADV_COLLAPSE)


def fill_caches():
    """Compiles the templates and patterns, and reads the word lists, which each process would do on first use."""
    from gitjournal import Journal
    from gitjournal.web.rendering import TEMPLATES

    # Python also rewrites a function once it has run a few times, which in a forked process copies its pages.
    for number in range(4):
        with Journal(Path.home() / "journal", model="off", home=Path.home() / "gitjournal") as journal:
            journal.add(f"Warm caches save time, take {number}")
            journal.call("team_get_recent")
            journal.call("team_recall", query="why are warm caches quicker")
    for name in TEMPLATES.list_templates():
        TEMPLATES.get_template(name)


def serve(listener):
    """Returns only in a forked process, with the descriptors that its launcher sent."""
    # A socket that closes when a forked process ends, and the launcher's connection, to that process.
    exits, launchers = {}, {}
    while True:
        ready = select.select([sys.stdin, *launchers, *exits, listener], [], [])[0][0]
        if ready is sys.stdin:
            for process in launchers.values():
                os.kill(process, signal.SIGKILL)
            os._exit(0)
        elif ready in launchers:
            if sent := ready.recv(1):
                os.kill(launchers[ready], sent[0])
            else:
                os.kill(launchers.pop(ready), signal.SIGKILL)
        elif ready in exits:
            process, launcher = exits.pop(ready)
            launchers.pop(launcher, None)
            status = os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
            with ready, launcher, suppress(BrokenPipeError):
                launcher.send(str(status).encode())
        else:
            if "gitjournal" not in sys.modules:
                import_everything()
            launcher, _ = listener.accept()
            descriptors = socket.recv_fds(launcher, 1, 5)[1]
            ours, theirs = socket.socketpair()
            if (process := os.fork()) == 0:
                theirs.detach()
                for one in (listener, launcher, ours, *exits, *(other for _, other in exits.values())):
                    one.close()
                return descriptors
            exits[ours], launchers[launcher] = (process, launcher), process
            for descriptor in (*descriptors, theirs.detach()):
                os.close(descriptor)


def take_launchers_place(descriptors):
    """Takes on its streams, folder and variables, and gives the program that it asked for."""
    *streams, folder, request = descriptors
    program, variables, umask = marshal.loads(os.pread(request, os.fstat(request).st_size, 0))
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(streams[number], number)
        like = getattr(sys, name)
        buffering = 1 if name == "stderr" else -1
        stream = open(number, like.mode, buffering, like.encoding, like.errors, "\n", closefd=False)  # noqa: SIM115
        setattr(sys, name, stream)
    os.fchdir(folder)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(variables)
    for descriptor in descriptors:
        os.close(descriptor)
    sys.executable = variables["WARM_PYTHON"]
    return program


def run(program):
    match program:
        case ["-m", module, *arguments]:
            sys.argv[1:] = arguments
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case ["-c", source, *arguments]:
            sys.argv[1:] = arguments
            exec(source, {"__name__": "__main__"})
        case [script, *arguments]:
            sys.argv[1:] = arguments
            runpy.run_path(script, run_name="__main__")


def exit_quickly(status):
    """Exits as Python does, but for freeing the modules, which takes longer than most commands."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    try:
        run(take_launchers_place(serve(socket.socket(fileno=int(sys.argv[1])))))
    except SystemExit as ending:
        if isinstance(ending.code, int):
            exit_quickly(ending.code)
        raise
    exit_quickly(0)
