import random
from contextlib import closing

import pytest

from gitjournal.git import history
from gitjournal.git.repository import Repository
from tests.harness import git


def make_commits(folder, commits):
    """The names of commits given as (parents, date, message). Each adds a file named by its position."""
    git(folder, "init", "--quiet")
    stream = ""
    for number, (parents, date, message) in enumerate(commits):
        stream += f"commit refs/heads/c{number:03}\nmark :{number + 1}\ncommitter A <a@b> {date} +0000\n"
        stream += f"data {len(message)}\n{message}\n"
        stream += "".join(f"{'merge' if at else 'from'} :{commit + 1}\n" for at, commit in enumerate(parents))
        stream += f"M 100644 inline f{number}\ndata 0\n\n"
    git(folder, "fast-import", "--quiet", stdin=stream)
    return git(folder, "for-each-ref", "--format=%(objectname)").split()


@pytest.mark.parametrize(("seed", "without_git"), [(0, -1), (1, -1), (2, 10), (0, 40), (1, 99), (2, 99)])
def test_answers_about_history_are_exact_whatever_the_dates(tmp_path, monkeypatch, seed, without_git):
    monkeypatch.setattr(history, "_MAX_COMMITS_WITHOUT_GIT", without_git)
    monkeypatch.setattr(history, "_READ_LIMITS", (8, 30, -1))
    chance, commits, reach = random.Random(seed), [], []
    for number in range(90):
        recent = range(max(0, number - 3), number)
        parents = chance.sample(recent, min(len(recent), chance.choice([1, 1, 1, 2, 3])))
        if number % 15 == 0:
            skew = chance.choice([0, -(10**8), 10**8]) * chance.randint(1, 5)
        commits.append((parents, 10**9 + number + skew, "A note"))
        reach.append({number}.union(*(reach[commit] for commit in parents)))
    names = make_commits(tmp_path, commits)

    def numbers(found):
        return [names.index(name) for name in found]

    with closing(Repository(tmp_path)) as repository:
        for _ in range(15):
            old, new = chance.sample(range(90), 2)
            own, shared = reach[new] - reach[old], reach[new] & reach[old]
            listed = numbers(history.all_commits(repository, names[new], [names[old]]))
            assert sorted(listed) == sorted(own)
            assert all(reach[commit].isdisjoint(listed[at + 1 :]) for at, commit in enumerate(listed))
            plain = [commit for commit in listed if len(commits[commit][0]) < 2]
            assert numbers(history.commits_between(repository, names[old], names[new])) == plain
            touched = history.touches(repository, names[old], names[new])
            assert [touch.path for touch in touched] == [f"f{commit}" for commit in plain]
            assert history.is_ancestor(repository, names[old], names[new]) == (old in reach[new])
            best = shared.difference(*(reach[commit] - {commit} for commit in shared))
            assert set(numbers(history.merge_bases(repository, names[old], [names[new]]))) == best
        first_parents = [89]
        while parents := commits[first_parents[-1]][0]:
            first_parents.append(parents[0])
        for commit in first_parents[::20]:
            assert numbers(history.commits_changing(repository, f"f{commit}", names[89])) == [commit]


@pytest.fixture(params=[-1, 40], ids=["by git", "without git"])
def each_reader(request, monkeypatch):
    monkeypatch.setattr(history, "_MAX_COMMITS_WITHOUT_GIT", request.param)


@pytest.mark.parametrize(
    ("header", "name", "time"),
    [
        (b"author Andr\xe9 <a@b> 7 +0000\ncommitter A <a@b> 7 +0000\nencoding ISO-8859-1", "André", 7),
        (b"author Andr\xc3\xa9 <a@b> 7 +0000\ncommitter A <a@b> 7 +0000\nencoding unheard-of", "André", 7),
        (b"author Andr\xe9 <a@b> 7 +0000\ncommitter A <a@b> 7 +0000", "Andr\ufffd", 7),
        (b"author  Ann\xc2\xa0 <a@b> 7 +0000\ncommitter A <a@b> 7 +0000", "Ann", 7),
        (b"author Ann <a@b>\ncommitter Ann <a@b>", "Ann", 0),
        (b"author Ann <a@b> 7 0000\ncommitter Ann <a@b> 7 0000", "Ann", 0),
    ],
)
def test_an_unusual_commit_names_its_author(tmp_path, each_reader, header, name, time):
    (first,) = make_commits(tmp_path, [([], 10**9, "A note")])
    tree = git(tmp_path, "rev-parse", f"{first}^{{tree}}")
    (tmp_path / "commit").write_bytes(b"tree %s\n%s\n\nA note\n" % (tree.encode(), header))
    commit = git(tmp_path, "hash-object", "-w", "--literally", "-t", "commit", "commit")
    with closing(Repository(tmp_path)) as repository:
        assert [(touch.name, touch.time) for touch in history.touches(repository, None, commit)] == [
            (name, time)
        ]


def test_a_tags_hash_stands_for_its_commit(tmp_path, each_reader):
    first, second = make_commits(tmp_path, [([], 10**9, "One"), ([0], 10**9, "Two")])
    git(tmp_path, "-c", "user.name=A", "-c", "user.email=a@b", "tag", "--message=Release", "v1", first)
    with closing(Repository(tmp_path)) as repository:
        assert history.merge_bases(repository, git(tmp_path, "rev-parse", "v1"), [second]) == [first]


def test_shared_commits_behind_old_dates_are_not_listed_as_new(tmp_path, each_reader):
    shared = [([number - 1] if number else [], 10**9 + number, "Shared") for number in range(3)]
    late = [([number], 1000 + number, "From a slow clock") for number in range(2, 12)]
    names = make_commits(tmp_path, [*shared, *late, ([2], 10**9 + 9, "Ours")])
    with closing(Repository(tmp_path)) as repository:
        assert history.commits_between(repository, names[-2], names[-1]) == names[-1:]


def test_a_trailer_counts_only_in_the_last_paragraph_under_any_settings(tmp_path):
    messages = [
        "Mark: subject",
        "A\n\nMark: body\n\nMore",
        "B\n\nText\n\nOther: x\nMark: one two\nNo-Mark: y\n",
    ]
    names = make_commits(
        tmp_path, [([at - 1] if at else [], 10**9, text) for at, text in enumerate(messages)]
    )
    for setting in ("grep.patternType fixed", "trailer.separators =", "core.commentChar M"):
        git(tmp_path, "config", *setting.split())
    with closing(Repository(tmp_path)) as repository:
        assert history.trailers(repository, "Mark", names[-1]) == {"one", "two"}
