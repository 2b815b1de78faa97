"""What search keeps in one process."""

from collections import OrderedDict
from dataclasses import dataclass, field
from datetime import datetime
from weakref import WeakKeyDictionary

from restante.resolvers.access.cache import AuthorityCache
from restante.resolvers.search.signs import Signs
from restante.resolvers.search.topics import Topics
from restante.schema.operations.search.query import QUEUED_QUESTIONS
from restante.storage.postgres.lanes import Lanes, Ration

_QUESTIONS_AT_ONCE = 2  # of one caller, so that its flood leaves the models free for others


@dataclass
class SearchState:
    started_at: datetime  # of two servers with different models, the later one wins
    questions: Lanes = field(
        default_factory=lambda: Lanes(
            _QUESTIONS_AT_ONCE, Ration(QUEUED_QUESTIONS, "questions in line")
        )
    )
    # By the digest of model and text, so that an edit costs only the passages that it changed.
    recent_vectors: OrderedDict[bytes, bytes] = field(default_factory=OrderedDict)
    # Each caller's last ranking: a digest of what went into it, and scores with candidates' places.
    last_rankings: OrderedDict[str, tuple[bytes, list[tuple[float, int]]]] = field(
        default_factory=OrderedDict
    )
    topics: WeakKeyDictionary[AuthorityCache, Topics] = field(default_factory=WeakKeyDictionary)
    burst_until: float = 0  # by the monotonic clock
    # By space and model. See `nearest.py`.
    signs: dict[tuple[int, str], Signs] = field(default_factory=dict)
    wanted_signs: set[tuple[int, str]] = field(default_factory=set)
