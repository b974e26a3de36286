"""Finds what the team has recorded about a question or some files.

`pipeline.py` puts a `Question` to each source in `sources/`, and chooses among their matches, each of which has typed
reasons. `answer.py` has the entry points for tools and hooks.
"""
