"""Drawing images by their checksums and a seed, so that their names play no part."""

from texsel.digests import content_id
from texsel.errors import InputError
from texsel.stimuli.sources import ImageFile, ImageSet

Classes = dict[str, list[ImageFile]]
_TRAINING_FOLDERS = "train", "training"
_TESTING_FOLDERS = "val", "valid", "validation", "dev", "test", "testing"


def _shuffled(files: list[ImageFile], seed: int) -> list[ImageFile]:
    """The different files, in an order that does not depend on which others there are."""
    distinct = {file.sha256: file for file in files}
    return sorted(distinct.values(), key=lambda file: content_id(seed, file.sha256))


def draw(
    files: list[ImageFile], count: int | None, seed: int, holder: str, key: str
) -> list[ImageFile]:
    """`count` different files, in order of checksum. A larger draw holds a smaller one."""
    distinct = _shuffled(files, seed)
    if count is not None and count > len(distinct):
        raise InputError(
            f"{holder} has {len(distinct)} different images, fewer than {key}: {count}. "
            f"Lower {key}, or leave it out to use them all."
        )
    return sorted(distinct[:count], key=lambda file: file.sha256)


def _sides(folders: Classes) -> tuple[Classes, Classes | None]:
    """The classes to train on, and those that the set itself keeps apart for testing, if any."""
    tops: dict[str, Classes] = {}
    for name, files in folders.items():
        top, _, rest = name.partition("/")
        tops.setdefault(top.lower(), {})[rest] = files
    nested = {top: classes for top, classes in tops.items() if "" not in classes}
    taught = next((nested[top] for top in _TRAINING_FOLDERS if top in nested), None)
    if taught is None:
        return folders, None
    tested = next((nested[top] for top in _TESTING_FOLDERS if top in nested), None)
    for unknown in sorted((tested or {}).keys() - taught.keys()):
        raise InputError(
            f"{(tested or {})[unknown][0].shown} is in no class that the training folder has. "
            "Give both the same sub-folders."
        )
    return taught, tested


def split_classes(
    images: ImageSet, most: int | None, share: float, seed: int
) -> list[list[tuple[ImageFile, bool]]]:
    """Each class's images, with whether they are held out. No image is on both sides."""
    folders, tested = _sides(images.by_folder())
    classes = []
    for name, files in folders.items():
        drawn = _shuffled(files, seed)[:most]
        if tested is None:
            count = min(round(share * len(drawn)), len(drawn) - 1)
            classes.append((drawn[count:], drawn[:count]))
        else:
            classes.append((drawn, _shuffled(tested.get(name, []), seed)[:most]))
    taught = {file.sha256 for lessons, _ in classes for file in lessons}
    classes.sort(key=lambda sides: [file.sha256 for file in sides[0]])
    return [
        [(file, False) for file in lessons] + [(f, True) for f in tests if f.sha256 not in taught]
        for lessons, tests in classes
    ]
