"""Fits the weights by which recall decides to speak: python -m tests.benchmarks.fit_confidence DATA

It is a logistic regression on right answers against the best hits of prompts that should get none. Each kind of
prompt in each family of journals has a fixed share of the whole, however many there are.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from tests.benchmarks import labelled_prompts as prompts

_SHARES = {
    prompts.FOREIGN: 1,
    prompts.PASTED: 0.6,
    prompts.NEARBY: 0.35,
    prompts.ELSEWHERE: 0.7,
    prompts.SMALL_TALK: 0.7,
}
# A small journal has few right answers to give, and a large one many chances to be wrong.
_RIGHT_IF_SMALL, _RIGHT_IF_LARGE = 2.8, 1.2
_RIDGE = 2e-4


def examples(cases, model):
    """The evidence, the label and the weight of each."""
    counts = Counter((case.family, prompt.kind) for case in cases for prompt in case.prompts)
    for case in cases:
        is_small = case.family == prompts.SMALL
        shares = _SHARES | {prompts.RIGHT: _RIGHT_IF_SMALL if is_small else _RIGHT_IF_LARGE}
        with prompts.indexed(case, model) as (index, ids, allowed_for):
            for prompt in case.prompts:
                with index.recalling(prompt.text, allowed=allowed_for(prompt)) as (recall, _):
                    weighed = recall.weigh(3)
                weight = (1 + is_small) * shares[prompt.kind] / counts[case.family, prompt.kind]
                for rank, (document, evidence) in enumerate(weighed):
                    is_right = ids[document.number] in prompt.relevant
                    if is_right if prompt.kind == prompts.RIGHT else rank < 2:
                        yield evidence, is_right, weight


def fit(rows, ridge=_RIDGE):
    evidence, labels, weights = (np.array(column, float) for column in zip(*rows, strict=True))
    weights /= weights.sum()
    fitted = np.zeros(evidence.shape[1])
    for _ in range(25):
        chance = 1 / (1 + np.exp(-evidence @ fitted))
        curvature = (evidence.T * (weights * chance * (1 - chance))) @ evidence + ridge * np.eye(len(fitted))
        fitted += np.linalg.solve(curvature, evidence.T @ (weights * (labels - chance)) - ridge * fitted)
    return fitted.round(2).tolist()


if __name__ == "__main__":
    every_case = [*prompts.small_cases(), *prompts.large_cases(Path(sys.argv[1]))]
    for name, setting in (("WITH_MODEL", prompts.TEST_MODEL), ("WITHOUT_MODEL", "off")):
        print(f"{name} = Evidence({', '.join(map(str, fit(examples(every_case, setting))))})")
