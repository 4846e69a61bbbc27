"""Drawing images by their checksums and a seed, so that their names play no part."""

from texsel.digests import content_id
from texsel.errors import InputError
from texsel.stimuli.sources import ImageFile, ImageSet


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


def split_classes(
    images: ImageSet, most: int | None, share: float, seed: int
) -> list[list[tuple[ImageFile, bool]]]:
    """Each class's images, with whether they are held out. No image is on both sides."""
    folders = images.by_folder()
    sides: dict[str, dict[str, list[ImageFile]]] = {}
    for name, files in folders.items():
        top, _, rest = name.partition("/")
        sides.setdefault(top.lower(), {})[rest] = files
    classes = []
    if "train" in sides and "val" in sides and "" not in sides["train"]:
        for unknown in sorted(sides["val"].keys() - sides["train"].keys()):
            raise InputError(
                f"{sides['val'][unknown][0].shown} is in no class that train/ has. "
                "Sort val/ into the same sub-folders as train/."
            )
        for name, files in sides["train"].items():
            tests = _shuffled(sides["val"].get(name, []), seed)
            classes.append((_shuffled(files, seed)[:most], tests[:most]))
    else:
        for files in folders.values():
            drawn = _shuffled(files, seed)[:most]
            tested = min(round(share * len(drawn)), len(drawn) - 1)
            classes.append((drawn[tested:], drawn[:tested]))
    taught = {file.sha256 for lessons, _ in classes for file in lessons}
    classes.sort(key=lambda sides: [file.sha256 for file in sides[0]])
    return [
        [(file, False) for file in lessons] + [(f, True) for f in tests if f.sha256 not in taught]
        for lessons, tests in classes
    ]
