"""`Generic` and `T` for classes on the everyday path, where `typing` is too slow to import."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Generic, TypeVar

    T = TypeVar("T")
else:
    T, Generic = None, {None: object}

__all__ = ["Generic", "T"]
