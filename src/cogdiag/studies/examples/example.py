"""A model with simulated data for it."""

from dataclasses import dataclass
from pathlib import Path

from cogdiag.data.assessment import Assessment, write_assessment
from cogdiag.data.folders import OutputDirectory
from cogdiag.data.writing import write_table
from cogdiag.models.base import Model


@dataclass(frozen=True)
class Example:
    """The data's notes say what they were simulated from."""

    model: Model
    data: Assessment

    def write(self, folder: str | Path, *, force: bool = False) -> None:
        """Write the files that a user would bring, and a README.txt that marks them as simulated.

        `force` replaces the unedited files of a previous example.
        """
        with OutputDirectory(Path(folder), "demo", force).stage() as staging:
            write_assessment(self.data, staging)
            if q := self.model.options().get("q"):
                write_table(q.to_frame(), staging / "q.csv")
            (staging / "README.txt").write_text("\n".join(self.data.notes) + "\n", encoding="utf-8")
