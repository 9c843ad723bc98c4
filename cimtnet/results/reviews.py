"""What a person did with a frame. Each change stores the whole state, so the latest one counts."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import xxhash

from cimtnet.core.tracing import Tracing
from cimtnet.results.attempt import Attempt

ACCEPTED, REJECTED, EDITED = "accepted", "rejected", "edited"
# The frame number of a decision on a whole loop.
WHOLE_LOOP = 0


@dataclass(frozen=True)
class Review:
    """`tracing` is the reader's own, if any. `decision` is "accepted", "rejected" or empty, and `note` says why.

    It holds for the pixels `pixels_hash` only, and a decision on a method's tracing only for the tracing `basis`.
    A `blind_round` above 0 is a reading for reproducibility, which the tables do not show.
    """

    id: str
    frame: int
    reader: str
    pixels_hash: str
    basis: str
    tracing: Tracing | None = None
    decision: str = ""
    note: str = ""
    blind_round: int = 0
    made_at: str = ""
    number: int = 0

    @property
    def label(self) -> str:
        """For the tables' `review` column."""
        return EDITED if self.tracing and self.decision != REJECTED else self.decision


def basis_of(attempts: Iterable[Attempt]) -> str:
    """A hash of what a reader saw: the pixels, the scale and the method's far wall."""
    token = xxhash.xxh3_64()
    for made in attempts:
        token.update(f"{made.pixels_hash} {made.spacing}".encode())
        if made.tracing:
            token.update(np.concatenate([made.tracing.wall.li.y, made.tracing.wall.ma.y]).round(2).data)
    return token.hexdigest()


def latest_reviews(reviews: Iterable[Review]) -> dict[tuple[str, int], Review]:
    """By id and frame, of those in the order that they were made."""
    return {(review.id, review.frame): review for review in reviews if not review.blind_round}


def in_force(review: Review | None, attempts: list[Attempt]) -> Review | None:
    """None once the scan or the tracing that was judged has changed."""
    if not review or review.pixels_hash != attempts[0].pixels_hash:
        return None
    return review if review.tracing or (review.decision and review.basis == basis_of(attempts)) else None
