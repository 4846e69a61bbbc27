"""Finding files of weights: published ones come from each library's usual cache."""

import re
from pathlib import Path

import platformdirs

HUB = "https://huggingface.co"
MATCONVNET = "https://www.vlfeat.org/matconvnet/models"
MATCONVNET_FILES = {
    "alexnet": ("imagenet-caffe-alex.mat", "b5152a54bf61100a8ed61827c76e7d08"),
    "vgg16": ("imagenet-vgg-verydeep-16.mat", "f72d927587ca4c97fbd165ec9cb9997f"),
    "vgg19": ("imagenet-vgg-verydeep-19.mat", "106118b7cf60435e6d8e04f6a6dc3657"),
}


def matconvnet_url(name: str) -> str | None:
    return f"{MATCONVNET}/{MATCONVNET_FILES[name][0]}" if name in MATCONVNET_FILES else None


def download(url: str) -> Path:
    if on_hub := re.fullmatch(f"{HUB}/(.+)/resolve/main/(.+)", url):
        return _from_hub(on_hub[1], on_hub[2])
    return _from_matconvnet(url) if url.startswith(MATCONVNET) else _from_torch_cache(url)


def _from_hub(repository: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, file)
    return Path(cached if isinstance(cached, str) else hf_hub_download(repository, file))


def _from_matconvnet(url: str) -> Path:
    import pooch

    file, cache = url.rpartition("/")[2], platformdirs.user_cache_path("texsel")
    md5 = dict(MATCONVNET_FILES.values())[file]
    return Path(pooch.retrieve(url, f"md5:{md5}", file, cache, progressbar=True))


def _from_torch_cache(url: str) -> Path:
    import torch

    path = Path(torch.hub.get_dir(), "checkpoints", url.rpartition("/")[2])
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        digest = torch.hub.HASH_REGEX.search(path.name)
        torch.hub.download_url_to_file(url, str(path), digest and digest[1])
    return path


def is_matlab_file(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(6) == b"MATLAB"
