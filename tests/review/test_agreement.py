import pytest

from review.agreement import Judgement, disagreements, is_disputed, ordinal_alpha, would_not_merge

_ = None


def judged(recommendation="merge", correctness=4, design=4, readability=4):
    scores = {"correctness": correctness, "design": design, "readability": readability}
    return Judgement(scores, recommendation)


def test_alpha_matches_krippendorffs_worked_example():
    # Krippendorff (2011), "Computing Krippendorff's Alpha-Reliability": four observers, twelve
    # units, with missing data. Nominal, it gives 0.743; interval, 0.849.
    observers = [
        [1, 2, 3, 3, 2, 1, 4, 1, 2, _, _, _],
        [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, _, 3],
        [_, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, _],
        [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, _],
    ]
    assert round(ordinal_alpha(zip(*observers, strict=True)), 3) == 0.815


def test_alpha_matches_krippendorffs_binary_example():
    # From the same paper. With two values, every metric gives the same alpha.
    first, second = [0, 1, 0, 0, 0, 0, 0, 0, 1, 0], [1, 1, 1, 0, 0, 1, 0, 0, 0, 0]
    assert round(ordinal_alpha(zip(first, second, strict=True)), 3) == 0.095


def test_alpha_depends_only_on_the_order_of_the_values():
    assert ordinal_alpha([[1, 2], [2, 2], [3, 2], [3, 3]]) == pytest.approx(
        ordinal_alpha([[1, 2], [2, 2], [50, 2], [50, 50]])
    )


def test_alpha_is_one_for_full_agreement_and_negative_for_steady_opposition():
    assert ordinal_alpha([[1, 1], [5, 5], [3, 3, 3]]) == 1
    assert ordinal_alpha([[1, 5], [5, 1], [1, 5]]) < 0


@pytest.mark.parametrize("units", [[], [[1], [5]], [[4, 4], [4, 4]], [[1, _], [_, 5]]])
def test_alpha_is_undefined_without_pairs_or_without_variation(units):
    assert ordinal_alpha(units) is None


@pytest.mark.parametrize(
    ("other", "found"),
    [
        (judged("reject"), ["merge against reject"]),
        (judged(design=2), ["design 2 against 4"]),
        (judged("revise", design=3), []),
        (judged("unsure", _, _, _), []),
    ],
)
def test_only_merge_against_reject_or_a_gap_of_two_is_a_disagreement(other, found):
    assert disagreements([judged(), other]) == found


def test_a_dispute_lasts_until_one_further_review_whatever_it_says():
    apart = [judged("merge"), judged("reject")]
    assert is_disputed(apart)
    assert not is_disputed([*apart, judged("merge", design=1)])
    assert disagreements([*apart, judged("merge")]) == ["merge against reject"]


def test_a_late_disagreement_needs_a_further_review_too():
    assert is_disputed([judged(), judged(), judged("reject")])


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        (["revise", "reject"], True),
        (["merge", "reject", "revise"], True),
        (["reject", "unsure"], True),
        (["merge", "reject"], False),
        (["unsure", "unsure"], False),
    ],
)
def test_work_would_not_be_merged_when_most_who_could_tell_say_so(said, expected):
    assert would_not_merge([judged(each) for each in said]) is expected
