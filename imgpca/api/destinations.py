"""Where a call's result goes: a path, which is replaced only if that is meant, or a file object."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeAlias

from imgpca.api.sources import PathLike, label_of, path_of
from imgpca.errors import OutputError
from imgpca.support.output import check_output, pass_on_attributes, write_file
from imgpca.support.streams import check_binary, write_all

Output: TypeAlias = PathLike | IO[bytes]


@dataclass(frozen=True)
class Destination:
    """Where a result goes. It is checked as it is made, which is before the work."""

    output: Output
    source: object
    replaces: bool

    def __post_init__(self) -> None:
        if self.path:
            label = label_of(self.source)
            check_output(
                self.path, [label if isinstance(label, Path) else None], force=self.replaces
            )
        elif not hasattr(self.output, "write"):
            raise TypeError(
                f"an output is a path or a file object, not {type(self.output).__name__}"
            )
        elif self.output is self.source:
            raise OutputError("the output is the input, which is never overwritten")
        check_binary(self.output)

    @property
    def path(self) -> Path | None:
        return path_of(self.output)

    def write(self, data: bytes, *, strips: bool) -> None:
        if self.path is None:
            return write_all(self.output, data)  # type: ignore[arg-type]
        like = path_of(self.source)
        write_file(self.path, data, like=like, replaces=self.replaces)
        return pass_on_attributes(None if strips else like, self.path)
