"""Runs untrusted programs, and nothing runs without it.

    worker --- bubblewrap --- nursery --- cell's process 1 --- program

Bubblewrap makes a read-only world that holds the system's programs and the task's runtime, with
no network and no privilege. In it a *nursery*, a warm interpreter, waits. For each check it forks
a *cell*: new user, mount, process and network namespaces, with an empty /tmp and a fresh copy of
the files. A cell costs a fork instead of an interpreter's start, and nothing outlives it.

The worker holds the nursery's only control socket. When that closes, however the worker ended,
the nursery exits and the kernel ends its cell.
"""
