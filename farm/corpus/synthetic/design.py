"""What a synthetic corpus holds."""

from dataclasses import dataclass

from farm.corpus.synthetic.lexicon import WORDS
from farm.errors import InputError

# The first three are those of the thesis's experiment on spontaneous speech.
_REGIONS = ("Jämtland", "Sydfinland", "Skåne", "Norrbotten", "Dalarna", "Mälardalen", "Västkusten")


@dataclass(frozen=True, kw_only=True)
class Design:
    """Vary a size with `dataclasses.replace(SIZES[name], ...)`."""

    dialects: int = 7
    sites: int = 28  # in all, dealt evenly to the dialects
    speakers: int = 84  # in all, dealt evenly to the dialects and their sites
    words: tuple[str, ...] = ("dörr", "flytta", "kaka", "lär", "leta", "särk", "sot", "disk")
    repetitions: int = 2
    gaps: float = 0.25  # share of speakers who skip a third of their repetitions, so some words
    pause: float = 0.06  # seconds of room tone on each side of a word; 0 cuts words tightly
    continuous_seconds: float = 10.0
    continuous_share: float = 0.5  # of each dialect's speakers
    contrast: float = 1.0  # multiplies the differences between dialects
    seed: int = 0
    confound: bool = False  # each dialect is recorded with its own equipment
    null: bool = False  # neither dialects nor sites differ, but for `confound`
    rate: int = 16_000
    channels: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "words", tuple(dict.fromkeys(self.words)))
        limits = {
            "dialects": (2, 200),
            "sites": (self.dialects, 100_000),
            "speakers": (self.sites, 100_000),
            "repetitions": (1, 100),
            "gaps": (0, 1),
            "pause": (0, 0.5),
            "continuous_seconds": (0, 3600),
            "continuous_share": (0, 1),
            "contrast": (0, 2),
            "seed": (0, 2**63),
            "rate": (8000, 192_000),
            "channels": (1, 8),
        }
        problems = [
            f"{name} must be from {low} to {high}, not {getattr(self, name)}"
            for name, (low, high) in limits.items()
            if not low <= getattr(self, name) <= high
        ]
        if unknown := [word for word in self.words if word not in WORDS]:
            problems.append(f"it cannot say {', '.join(unknown)}; choose from {', '.join(WORDS)}")
        if not self.words and not (self.continuous_seconds and self.continuous_share == 1):
            problems.append("without words, every speaker needs continuous speech")
        if problems:
            raise InputError(f"The synthetic corpus cannot be made: {'; '.join(problems)}.")

    @property
    def dialect_names(self) -> tuple[str, ...]:
        further = (f"Region{number:02}" for number in range(len(_REGIONS) + 1, self.dialects + 1))
        return (*_REGIONS[: self.dialects], *further)


SIZES = {
    "tiny": Design(
        dialects=3,
        sites=6,
        speakers=18,
        words=("dörr", "flytta", "kaka", "lär", "disk"),
        continuous_seconds=4.0,
    ),
    "demo": Design(continuous_share=1),  # so that `farm fuse` has speech from every site
    "thesis": Design(
        sites=44,
        speakers=540,
        words=WORDS,
        repetitions=3,
        gaps=0.4,
        continuous_share=0.3,
        contrast=0.56,
    ),
}
