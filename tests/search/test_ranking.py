import pytest

from tests.search.sources import found, notes, numbers

DECISION = "Orders move to an event queue so checkout never waits for invoicing"
OTHERS = [
    "Fixed the login bug: the password check rejected valid users",
    "The database is slow because the customers table has no index",
    "Hired two engineers and a designer",
]


def similar(index, query, allowed=None, limit=10, threshold=0.25):
    return index.similar(query, allowed=allowed, limit=limit, threshold=threshold)


def test_documents_rank_by_the_combined_rarity_of_their_matches(source, open_index, either_model):
    both, rare, *_ = source.add_all(["cache stampede", "stampede seen", *notes(9)])
    assert found(open_index(either_model), "cache stampede")[:2] == [both, rare]


def test_equal_entries_rank_newest_first(source, open_index, either_model):
    source.add_all(["the same words"] * 64)
    assert found(open_index(either_model), "words") == list(range(64, 0, -1))


def test_the_filter_applies_before_the_limit(source, open_index, either_model):
    source.add_all(notes(200))
    index = open_index(either_model)
    assert numbers(index.search("cache", allowed={1, 2, 999}, limit=1)) == [1]
    assert numbers(similar(index, "cache eviction", allowed=[1], limit=1)) == [1]
    assert index.search("cache", allowed=[], limit=5).hits == []


def test_a_score_is_the_same_whether_few_or_all_documents_are_compared(source, open_index, model_on):
    long = " ".join([*OTHERS * 12, DECISION])
    few = source.add_all([*notes(40), DECISION, long, *notes(40)])[40:42]
    index = open_index(model_on)
    among_few, among_all = (
        similar(index, "checkout waits for the queue", allowed, 2).hits for allowed in (few, None)
    )
    assert among_few == among_all
    assert {hit.number for hit in among_few} == set(few)


@pytest.mark.parametrize(
    "query", ["cache report 7", '"about the cache" 30', '"note 3" cache billing report 7']
)
def test_a_higher_limit_only_adds_hits(source, open_index, either_model, query):
    source.add_all(notes(256))
    index = open_index(either_model)
    every = index.search(query, allowed=None, limit=500).hits
    assert len(every) > 80
    for limit in (0, 1, 10, 50, 51, 80):
        assert index.search(query, allowed=None, limit=limit).hits == every[:limit]


def test_scores_keep_falling_past_the_hits_that_are_scored_again(source, open_index, either_model):
    source.add_all(notes(256))
    scores = [hit.score for hit in open_index(either_model).search("cache report 7", limit=500).hits]
    assert scores == sorted(scores, reverse=True)


def test_a_phrase_is_found_below_many_entries_that_only_have_its_words(source, open_index, either_model):
    holder = source.add("after a long and winding debate we chose an event queue")
    source.add_all(["queue event"] * 300)
    assert found(open_index(either_model), '"event queue"', limit=1) == [holder]


def test_a_pasted_sentence_puts_its_phrase_first_without_requiring_it(source, open_index, either_model):
    close, quoted = source.add_all(["the download window never closes", "all done here"])
    index = open_index(either_model)
    assert found(index, 'download window never says "all done"') == [quoted, close]
    assert found(index, 'download window "all done"') == [quoted]


def test_meaning_orders_entries_that_share_the_same_word(source, open_index, model_on):
    car, _ = source.add_all(["bought an automobile", "bought a sandwich"])
    results = open_index(model_on).search("bought car", allowed=None, limit=5)
    assert results.used_model
    assert numbers(results)[0] == car


@pytest.mark.parametrize("others", [[], OTHERS])
def test_a_paraphrase_is_found_in_a_tiny_journal(source, open_index, model_on, others):
    decision, *_ = source.add_all([DECISION, *others])
    index = open_index(model_on)
    question = "how do we keep purchases from being blocked by billing?"
    assert found(index, question) == []
    assert numbers(similar(index, question))[0] == decision


def test_meaning_at_the_end_of_a_long_entry_counts(source, open_index, model_on):
    long = source.add("The meeting went on. " * 2_300 + "Automobile insurance renewal costs more. " * 15)
    source.add_all(OTHERS)
    assert numbers(similar(open_index(model_on), "car policy price"))[0] == long


def test_an_unrelated_question_is_called_weak(source, open_index, model_on):
    source.add_all([DECISION, *OTHERS])
    index = open_index(model_on)
    assert similar(index, "chocolate cake recipe").weak
    assert not similar(index, "authentication failure").weak


def test_similarities_fall_from_near_one_to_the_threshold(source, open_index, model_on):
    source.add_all([DECISION, *OTHERS])
    index = open_index(model_on)
    scores = [hit.score for hit in similar(index, DECISION, threshold=0).hits]
    assert scores == sorted(scores, reverse=True)
    assert 0.95 < scores[0] <= 1
    assert numbers(similar(index, DECISION, threshold=0.6)) == [1]


def test_without_a_model_similar_falls_back_on_keywords(source, open_index, model_off):
    source.add_all([DECISION, *OTHERS])
    results = similar(open_index(model_off), "checkout airship zeppelin dirigible")
    assert (numbers(results), results.used_model) == ([1], False)


def test_a_phrase_below_many_better_keyword_matches_is_still_scored_by_meaning(source, open_index, model_on):
    rival, *_ = source.add_all(["queue event"] * 512)
    holder = source.add("after a long and winding debate we chose an event queue")
    index = open_index(model_on)
    among_few, among_all = (
        index.search('"event queue"', allowed=allowed, limit=1).hits for allowed in ({rival, holder}, None)
    )
    assert [hit.number for hit in among_all] == [holder]
    assert among_all == among_few
