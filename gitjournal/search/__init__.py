"""Search by keywords (Whoosh) and by meaning (model2vec).

The index is derived from the catalog, which numbers each version of an entry. An edit retires one number and adds
another, so the index only appends and masks. It is kept as `segments`, each a Whoosh index or a set of vectors for a
fixed range of numbers. One that is missing or damaged is built again, so the lock between processes only saves work.

A server indexes a few new entries in memory within a query, and saves them later. A command brings the index up to
date before it ranks.

`engine` has the queries. Each reads one `snapshot`, which `indexer` keeps current. `ranking` combines three signals:
BM25, the cosine to the entry's closest chunk, and how well each query token is matched by a token of a chunk. Ties go
to the entry indexed last, which may differ between clones. `relevance` decides what recall gives when it is asked, and
`gate` what a hook gives.
"""
