"""Has the fork server run its command line, passes signals on, and ends as the forked process does."""

# The C modules, since importing `socket` and `signal` would double the time that this takes.
import _signal
import _socket
import marshal
import os
import sys


def start_up_variables(variables):
    """Those that Python or a library reads only once, too early for a forked process to have its own."""
    prefixes = ("PYTHON", "LANG=", "LC_ALL=", "TZ=", "HF_", "OPENBLAS_")
    return {name: value for name, value in sorted(variables.items()) if f"{name}=".startswith(prefixes)}


def program_to_fork(python, arguments, variables, folder):
    """The arguments from `-m`, `-c` or the script on. None if they need a new interpreter."""
    # A package of that name in the folder might be the one that Python picks.
    if variables.get("WARM_PYTHON") != python or os.access(f"{folder}/gitjournal/__init__.py", os.F_OK):
        return None
    with open(f"{python}.variables", encoding="utf-8") as of_server:  # noqa: PTH123
        if of_server.read() != repr(start_up_variables(variables)):
            return None
    match arguments:
        case ["-X", "warm", *program]:
            return program
        case ["-m", "gitjournal", *rest] | ["-P", "-m", "gitjournal", *rest]:
            return ["-m", "gitjournal", *rest]
    return None


def ask_to_fork(python, program, variables, folder, *streams):
    """The connection that takes signals for the new process, and gives its exit status."""
    # Reading the mask by setting it would affect a test's other threads.
    with open("/proc/self/status", "rb") as status:  # noqa: PTH123
        umask = int(status.read().partition(b"Umask:")[2].split()[0], 8)
    folder, request = os.open(folder, os.O_PATH), os.memfd_create("request")
    os.write(request, marshal.dumps((program, dict(variables), umask)))
    packed = b"".join(number.to_bytes(4, sys.byteorder) for number in (*streams, folder, request))
    server = _socket.socket(_socket.AF_UNIX)
    server.connect(f"{python}.socket")
    server.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)])
    os.close(folder)
    os.close(request)
    return server


def main(python, *arguments):
    if not (program := program_to_fork(python, arguments, os.environ, ".")):
        os.execv(sys.executable, [sys.executable, *arguments])
    server = ask_to_fork(python, program, os.environ, ".", 0, 1, 2)
    for number in (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP):
        _signal.signal(number, lambda number, _: server.send(bytes([number])))
    status = int(server.recv(16))
    if status < 0:
        if -status != _signal.SIGKILL:
            _signal.signal(-status, _signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
