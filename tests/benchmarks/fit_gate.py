"""Fits the weights of the hooks' gate on the tuning part: python -m tests.benchmarks.fit_gate DATA

It is a logistic regression on right notes against the candidates of prompts that should get none. Then the
intercept and the weights of the journal's size are set so that the gate speaks as rarely as it must.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from gitjournal.agent_hooks.run import shortened
from gitjournal.search.gate import Evidence, Gate
from gitjournal.search.model_download import ModelCache
from tests.benchmarks import labelled_prompts
from tests.benchmarks import real_prompts as prompts
from tests.benchmarks.fit_confidence import fit
from tests.model_fixture import MODEL_CACHE

_KIND_SHARES = {
    prompts.SHORT: 3,
    prompts.DUPLICATE: 1,
    prompts.TITLE_OF_DUPLICATE: 0.3,
    prompts.ISSUE: 3,
    prompts.TITLE: 2,
    prompts.SAME_PROJECT: 1,
    prompts.OTHER_WORK: 0.5,
    prompts.CHORE: 1.5,
}
_FAMILY_SHARES = {prompts.SMALL: 1, prompts.TINY: 0.4, prompts.MEDIUM: 0.3, prompts.LARGE: 0.3}
# Below the targets, since other prompts will fare somewhat worse.
_MAX_SPOKEN = {prompts.ISSUE: 0.02, prompts.TITLE: 0.045, prompts.CHORE: 0.045, prompts.SAME_PROJECT: 0.26}
_WORDS_ONLY_STRICTNESS = 0.8
# A large journal more often does have something on a foreign prompt's subject.
_LARGE_JOURNAL_SLACK = 1.33
_RIDGE = 2e-5
_IS_LARGE = Evidence._fields.index("is_large")
_SIZE = Evidence._fields.index("journal_size")


def weighed_prompts(data, transformer):
    """For each prompt: its family, its kind, its candidates' features and which of them are right."""
    for case in prompts.cases(data, prompts.TUNING):
        with labelled_prompts.indexed(case, "off") as (index, ids, _):
            for prompt in case.prompts:
                with index.snapshot() as snapshot:
                    weighed = Gate(snapshot, shortened(prompt.text), None, transformer).weigh()
                features = np.array([[value or 0 for value in evidence] for _, evidence in weighed], float)
                labels = [ids[number] in prompt.relevant for number, _ in weighed]
                yield case.family, prompt.kind, features.reshape(-1, len(Evidence._fields)), labels


def fitted_weights(rows, unused, strictness):
    used = np.array([name not in unused for name in Evidence._fields])
    counts = Counter((family, kind) for family, kind, _, _ in rows)
    examples = [
        (evidence * used, is_right, _KIND_SHARES[kind] * _FAMILY_SHARES[family] / counts[family, kind])
        for family, kind, features, labels in rows
        for evidence, is_right in zip(features, labels, strict=True)
        if is_right or kind not in prompts.RIGHT_KINDS
    ]
    weights = np.array(fit(examples, _RIDGE))
    weights[-1] -= _excess(rows, prompts.SMALL, weights, strictness)
    # The two features of size are solved for together, from one journal of each size.
    families = (prompts.MEDIUM, prompts.LARGE)
    sizes = [next(row[2][0] for row in rows if row[0] == family and len(row[2])) for family in families]
    excesses = [_excess(rows, family, weights, strictness * _LARGE_JOURNAL_SLACK) for family in families]
    weights[[_SIZE, _IS_LARGE]] -= np.linalg.solve(np.array(sizes)[:, [_SIZE, _IS_LARGE]], excesses)
    return weights.round(2).tolist()


def _excess(rows, family, weights, strictness):
    """By how much the confidences must fall for this family to meet every limit."""
    best = {}
    for row_family, kind, features, _ in rows:
        if row_family == family and kind in _MAX_SPOKEN:
            best.setdefault(kind, []).append((features @ weights).max(initial=-100))
    return max(np.quantile(scores, 1 - strictness * _MAX_SPOKEN[kind]) for kind, scores in best.items())


def fitted_lines(data):
    transformer = ModelCache(MODEL_CACHE).load_transformer(may_download=True)
    for name, judge, unused, strictness in (
        ("WITH_TRANSFORMER", transformer, ("share", "background_share"), 1),
        ("WORDS_ONLY", None, ("cosine", "background_cosine"), _WORDS_ONLY_STRICTNESS),
    ):
        weights = fitted_weights(list(weighed_prompts(data, judge)), unused, strictness)
        yield f"{name} = Evidence({', '.join(map(str, weights))})"


if __name__ == "__main__":
    print(*fitted_lines(Path(sys.argv[1])), sep="\n")
