"""A kind of result that a page can ask for."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from erasure.experiment.request import Request
from erasure.methods.registry import METHODS
from pages._ui.session.jobs import Job

T = TypeVar("T")


def erasure_title(request: Request) -> str:
    choice = request.choice
    if choice.saved:
        return f"The saved eraser {Path(choice.saved.name).name}"
    return METHODS[choice.method].title + (f" at rank {choice.rank}" if choice.rank else "")


@dataclass(frozen=True, eq=False)
class Study(Generic[T]):
    """`name` is its flag in a link.

    `work` gets the data, or the result of the study that it builds `upon`, and yields its result,
    in parts if it likes. It sees no control but through the request, and so cannot forget one.
    `own` names the page's remembered controls that the request takes in, and `narrowed` resets
    those that it has no use for. `as_made` gives the request that repeats a result.
    """

    name: str
    work: Callable[[Any, Request, Job], Iterator[T]]
    title: Callable[[Request], str] = erasure_title
    own: tuple[str, ...] = ()
    narrowed: Callable[[Request], Request] = lambda request: request
    as_made: Callable[[Request, T], Request] = lambda request, value: request
    new_job: Callable[[Request], Job] = lambda request: Job()
    upon: "Study[Any] | None" = None

    def request(self, asked: Request, controls: Mapping[str, Any]) -> Request:
        return self.narrowed(replace(asked, own={name: controls[name] for name in self.own}))


@dataclass(frozen=True, eq=False)
class Answer(Generic[T]):
    """`request` gives `value` again. It differs from `asked` after a stop by hand."""

    asked: Request
    request: Request
    value: T
    is_whole: bool = True
