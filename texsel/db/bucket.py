"""Files under a prefix on S3. Keys, region and endpoint come from the usual AWS settings."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile, SpooledTemporaryFile
from typing import IO

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

_IN_MEMORY = 1 << 28


class Bucket:
    def __init__(self, url: str) -> None:
        self._url = url
        self._bucket, _, self._prefix = f"{url}/".removeprefix("s3://").partition("/")
        try:
            self._s3 = boto3.Session().client("s3", config=Config(max_pool_connections=32))
        except (BotoCoreError, ValueError) as error:
            raise OSError(f"{error}. Check the AWS settings") from None

    def where(self, name: str) -> str:
        return f"{self._url}/{name}"

    @contextmanager
    def _faults(self, name: str) -> Iterator[None]:
        """As a folder would raise them."""
        try:
            yield
        except (ClientError, BotoCoreError, Boto3Error) as error:
            code = error.response["Error"].get("Code") if isinstance(error, ClientError) else None
            kind = FileNotFoundError if code in ("404", "NoSuchKey") else OSError
            raise kind(f"{self.where(name)}: {error}") from None

    def exists(self, name: str) -> bool:
        try:
            with self._faults(name):
                return bool(self._s3.head_object(Bucket=self._bucket, Key=self._prefix + name))
        except FileNotFoundError:
            return False

    def open(self, name: str) -> IO[bytes]:
        copy = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 - the caller closes it
        self._download(name, copy)
        return copy

    @contextmanager
    def local(self, name: str) -> Iterator[Path]:
        with NamedTemporaryFile(prefix="texsel-") as copy:
            self._download(name, copy)
            yield Path(copy.name)

    def _download(self, name: str, target: IO[bytes]) -> None:
        with self._faults(name):
            body = self._s3.get_object(Bucket=self._bucket, Key=self._prefix + name)["Body"]
            shutil.copyfileobj(body, target, 1 << 22)
        target.seek(0)

    def remove(self, name: str) -> None:
        with self._faults(name):
            self._s3.delete_object(Bucket=self._bucket, Key=self._prefix + name)

    def listing(self, start: str = "") -> Iterator[tuple[str, int, float]]:
        with self._faults(""):
            pages = self._s3.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix + start):
                for each in page.get("Contents", ()):
                    name = each["Key"].removeprefix(self._prefix)
                    yield name, each["Size"], each["LastModified"].timestamp()

    def write(self, name: str, source: IO[bytes]) -> None:
        """S3 shows an object only once it is whole."""
        with self._faults(name):
            self._s3.upload_fileobj(source, self._bucket, self._prefix + name)
