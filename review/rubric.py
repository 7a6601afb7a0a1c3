"""What reviewers are asked. The page, the API and the judge's prompt all read it from here."""

from dataclasses import dataclass
from typing import Any

LOWEST, HIGHEST = 1, 5
SCORES = range(LOWEST, HIGHEST + 1)


@dataclass(frozen=True)
class Criterion:
    name: str
    question: str
    levels: tuple[str, str, str, str, str]  # what each score means, from 1 to 5


CRITERIA = (
    Criterion(
        "correctness",
        "Does it do what the task asks, beyond what the checks happen to cover?",
        (
            "Misses the point, or only satisfies the checks.",
            "Goes wrong on ordinary input, or leaves part of the task undone.",
            "Right on ordinary input; an edge case that matters is missed.",
            "Right, with at most a remote edge case in doubt.",
            "Right in every case that the task implies.",
        ),
    ),
    Criterion(
        "design",
        "Is this the right change, in the right place and of the right size?",
        (
            "A hack or special case that would have to be thrown away.",
            "Duplicates, tangles or changes much more than the task needs.",
            "Workable, but a maintainer would ask for it to be restructured.",
            "Fits the code around it, with small things to improve.",
            "As simple as the task allows, and easy to build on.",
        ),
    ),
    Criterion(
        "readability",
        "Could the next person understand it and change it safely?",
        (
            "Cannot be followed without rewriting it.",
            "Hard to follow: misleading names, dead code or dense logic.",
            "Understandable with some effort.",
            "Clear, with a few rough spots.",
            "Clear at first reading, and in the style of the code around it.",
        ),
    ),
)
CRITERION_NAMES = tuple(criterion.name for criterion in CRITERIA)

MERGE, REVISE, REJECT, UNSURE = "merge", "revise", "reject", "unsure"
RECOMMENDATIONS = {
    MERGE: "I would merge it as it is.",
    REVISE: "I would ask for changes first.",
    REJECT: "I would not build on it; it needs a fresh start.",
    UNSURE: "I cannot tell from what is shown.",
}


def rubric_json() -> dict[str, Any]:
    return {
        "criteria": [
            {
                "name": criterion.name,
                "question": criterion.question,
                "levels": {str(score): text for score, text in enumerate(criterion.levels, LOWEST)},
            }
            for criterion in CRITERIA
        ],
        "recommendations": dict(RECOMMENDATIONS),
    }
