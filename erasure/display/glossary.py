"""The terms that the app, the reports, the static site and docs/glossary.md all explain alike."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markupsafe import Markup


class Term(NamedTuple):
    """`pattern` finds the term in a sentence. A term without one is too common a word to link."""

    name: str
    meaning: str
    pattern: str = ""

    @property
    def anchor(self) -> str:
        return re.sub(r"[^\w -]", "", self.name.lower()).replace(" ", "-")


TERMS = (
    Term(
        "Accuracy",
        "The share of test rows that a classifier labels correctly.",
    ),
    Term(
        "AUC",
        "The area under the ROC curve. It is the probability that a classifier scores a random "
        "member of a class above a random non-member. Guessing gets 0.50, and a perfect classifier "
        "gets 1.00. It is shown in place of accuracy when one class is rare.",
        "AUC",
    ),
    Term(
        "Audit",
        "The check that follows an erasure. It trains new probes on the erased vectors, tests them "
        "on rows that the eraser never saw, and measures what else changed.",
    ),
    Term(
        "Chance",
        "The score that you get without looking at the vectors, by always guessing the most common "
        "class. With two classes of equal size, it is 50% accuracy.",
    ),
    Term(
        "Concept",
        "The property that you want to remove from the vectors, such as gender, tense or drawing "
        "style. It is given as a column of labels.",
    ),
    Term(
        "Control",
        "A baseline for an edit to the vectors, such as an erasure. The control changes the "
        "vectors as much as the real edit does, but in random directions. If the control has the "
        "same effect as the real edit, then that effect has nothing to do with the concept.",
        "random control",
    ),
    Term(
        "Demographic parity",
        "A classifier has demographic parity if it makes each prediction equally often for every "
        "group, such as predicting “nurse” as often for men as for women. The parity gap is the "
        "largest difference between two groups in how often they get a prediction.",
        "demographic parity|parity gap",
    ),
    Term(
        "Embedding",
        "A list of numbers, or vector, that a model computes to represent a word, a text or an "
        "image. Similar items get similar vectors.",
        "embeddings?",
    ),
    Term(
        "Encoder",
        "A model that turns a text or an image into an embedding.",
        "encoders?",
    ),
    Term(
        "Equalised odds",
        "A classifier has equalised odds if its error rates are the same for every group. The "
        "error gap is the largest difference between two groups in the true-positive rate or the "
        "false-positive rate.",
        "equalised odds|error gap",
    ),
    Term(
        "Eraser",
        "The function that removes a concept from a vector. It is learned from labelled rows, and "
        "can then be applied to new vectors without labels. Most erasers are projections.",
        "erasers?",
    ),
    Term(
        "Held-out rows",
        "Rows that the eraser was not trained on. The audit splits them into two parts. One part "
        "trains the probes. The probes are then scored on the other part, the test rows.",
        "held-out|test rows",
    ),
    Term(
        "INLP",
        "Iterative null-space projection. It trains a linear classifier, removes the direction "
        "that the classifier uses, and repeats. It often removes more directions than necessary.",
        "INLP",
    ),
    Term(
        "Kernel game",
        "A method that removes directions until the classes have similar distributions, and not "
        "only equal means. It also hides a concept from non-linear probes, but it removes many "
        "more directions than a linear method does.",
        "kernel game",
    ),
    Term(
        "LEACE",
        "Least-squares concept erasure. It is a formula for the smallest edit that gives all the "
        "classes the same mean, after which no linear classifier can beat chance on those rows.",
        "LEACE",
    ),
    Term(
        "Linear probe",
        "A probe that separates the classes with a flat boundary, such as logistic regression. A "
        "concept is linearly erased when no linear probe does better than chance.",
        "linear probes?|linearly erased",
    ),
    Term(
        "Log-odds",
        "The logarithm of the ratio between the probabilities of two outcomes. Zero means that "
        "both are equally likely.",
        "log-odds",
    ),
    Term(
        "Loss",
        "A measure of how wrong a classifier is. In erasure a higher loss is better, because it "
        "means that the classifier can no longer find the concept.",
    ),
    Term(
        "MMD",
        "The maximum mean discrepancy, a distance between two distributions. It is zero when they "
        "are the same.",
        "MMD",
    ),
    Term(
        "Nearest neighbours",
        "The rows whose vectors are most similar to a given row's. A search returns them, so "
        "changes in the neighbours show what erasure does to search.",
        "nearest neighbours?",
    ),
    Term(
        "Non-linear probe",
        "A probe whose boundary can curve, such as a small neural network. It can often read a "
        "concept that linear probes no longer find.",
        "non-linear probes?",
    ),
    Term(
        "Pair PCA",
        "A method for data in pairs that differ only in the concept, such as a sentence and its "
        "translation. It removes the main directions in which the two members of a pair differ.",
        "Pair PCA",
    ),
    Term(
        "PCA",
        "Principal component analysis. It finds the directions in which the vectors vary most. The "
        "plots use the first two of them, PC 1 and PC 2, to draw long vectors as points.",
        "PCA",
    ),
    Term(
        "Perplexity",
        "A measure of how badly a language model predicts a text. Lower is better, so a rise "
        "shows that an edit has damaged the model.",
        "perplexity",
    ),
    Term(
        "Pooling",
        "The way in which the vectors of a text's tokens become one vector, such as by taking "
        "their mean or the last of them.",
        "pooling",
    ),
    Term(
        "Probe",
        "A classifier that is trained to guess the concept from the vectors. If no probe does "
        "better than chance after erasure, the concept is gone.",
        "probes?",
    ),
    Term(
        "Projection",
        "A linear map that flattens some directions of the vectors, as a shadow flattens an "
        "object. Whatever was stored along those directions is lost.",
        "projections?",
    ),
    Term(
        "R-LACE",
        "Relaxed linear adversarial concept erasure (Ravfogel et al., 2022). It trains an eraser "
        "against a classifier, round by round, until the classifier can only guess.",
        "R-LACE",
    ),
    Term(
        "R²",
        "The share of a quantity's variance that a model predicts. Guessing the mean gets 0, and a "
        "perfect model gets 1.",
        "R²",
    ),
    Term(
        "Rank",
        "The number of directions that an eraser removes. A concept with two classes usually needs "
        "one, and each further class adds one.",
    ),
    Term(
        "Scrubbing",
        "Erasing a concept inside a model, with one eraser after each of its layers.",
        "scrubbing|scrubbers?",
    ),
    Term(
        "Steering",
        "Adding a vector to a model's hidden states, so that its output shows more of one class of "
        "a concept. For example, steering can make a language model write more positive reviews.",
        "steering",
    ),
    Term(
        "Task",
        "A second column of labels that should stay predictable after erasure, such as a review's "
        "sentiment. Its score shows what the erasure cost.",
    ),
    Term(
        "WEAT",
        "The word embedding association test, a measure of bias in word vectors. For example, it "
        "measures how much closer each word is to male terms than to female terms. It then tests "
        "whether career words score higher on this than family words do.",
        "WEAT",
    ),
    Term(
        "Whitening",
        "Rescaling the vectors so that they vary equally in every direction.",
        "whiten(?:ed|ing)",
    ),
    Term(
        "Within clusters",
        "A way to erase a batch or a source when the batches hold different kinds of item, and "
        "there are no labels for those kinds. Clusters of similar rows stand in for the labels. "
        "The eraser compares the batches within each cluster, and removes only those differences, "
        "so the kinds stay apart. The price is that a row's cluster still hints at its batch.",
        "within clusters",
    ),
    Term(
        "Within the task",
        "A way to erase a concept that is correlated with the task, where ordinary erasure would "
        "damage the task too. Suppose that the concept is a review's site, and the task is its "
        "sentiment. The eraser then compares the sites among positive reviews and among negative "
        "reviews separately, and removes only those differences. The price is that the sentiment "
        "still hints at the site: if most Yelp reviews are positive, a positive review is more "
        "likely to be from Yelp. So that this hint does not count as a leak, the audit scores a "
        "probe only on telling apart reviews that have the same sentiment.",
        "within the task",
    ),
)

_LINKED = [term for term in TERMS if term.pattern]
# Whatever stands in quotation marks is the user's own text, and never one of our terms.
_FINDER = re.compile(
    "|".join(["“[^”]*”", *(rf"(?<![\w./-])({term.pattern})(?![\w/-])" for term in _LINKED)]),
    re.IGNORECASE,
)
_LINK = Markup('<a class="lab-term" href="{}#{}" title="{}"{}>{}</a>')


def _pieces(text: str, address: str, seen: set[Term]) -> Iterator[str]:
    done = 0
    # A link to another page opens a new tab, so that the result stays on the screen.
    target = Markup(' target="_blank"' if address else "")
    for match in _FINDER.finditer(text):
        if match.lastindex is None or (term := _LINKED[match.lastindex - 1]) in seen:
            continue
        seen.add(term)
        yield text[done : match.start()]
        yield _LINK.format(address, term.anchor, term.meaning, target, match[0])
        done = match.end()
    yield text[done:]


def with_terms(text: str, address: str | None) -> Markup:
    """Return the text as escaped HTML, with each term's first use linked to the glossary.

    The glossary's `address` is empty if it is on the same page, and None if there is none.
    """
    if address is None:
        return Markup.escape(str(text))
    return Markup().join(_pieces(str(text), address, set()))


def glossary_markdown() -> str:
    entries = "".join(f"\n## {term.name}\n\n{term.meaning}\n" for term in TERMS)
    return f"# Glossary\n\nThe app, the reports and this manual use these terms.\n{entries}"
