"""`Generic` and its variables for the everyday path, where `typing` is too slow to import."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Generic, TypeVar

    T = TypeVar("T")
    T_co = TypeVar("T_co", covariant=True)
else:
    T = T_co = None
    Generic = {None: object}

__all__ = ["Generic", "T", "T_co"]
