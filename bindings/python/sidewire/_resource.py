import abc
from typing import Self


class Resource(abc.ABC):
    """What a `with` block closes. Closing twice, or after its worker, does nothing."""

    @abc.abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
