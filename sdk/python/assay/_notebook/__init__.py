"""The engine from a script or a notebook, where the calling process is also the worker.

This side converts values, calls functions and describes code. Planning, keys and
storage belong to the `assay` command, which runs beside it as a child process.
"""
