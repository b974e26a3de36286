"""The sources of recall. Each module has a function `search(call, question)`, which returns a `Found`."""

SOURCES = ["journal", "decisions", "commits"]
"""The modules that a question goes to by default. At equal scores, results come in this order."""
