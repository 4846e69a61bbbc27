"""The store on S3, and in a folder that Unix users share."""

import hashlib
import io
import os
import tempfile
import uuid
from pathlib import Path

import pytest

import texsel
from tests.conftest import unavailable
from tests.samples import output, python, write_experiment
from texsel import tables
from texsel.db import session
from texsel.db.store import Store, for_each
from texsel.errors import TexselError


@pytest.fixture
def bucket(monkeypatch):
    import boto3

    endpoint = os.environ.get("TEXSEL_TEST_S3") or unavailable("TEXSEL_TEST_S3 names no server")
    settings = {"ENDPOINT_URL": endpoint, "ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}
    for name, value in (settings | {"EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    boto3.Session().client("s3").create_bucket(Bucket=(name := f"texsel-{uuid.uuid4().hex[:12]}"))
    return f"s3://{name}/our lab"


@pytest.mark.parametrize("new_lab", ["mysql"], indirect=True)
def test_a_lab_on_s3(new_lab, bucket, folder, cli):
    shmax = {"use": "shmax", "penalty": [0.15, 0.1], "train": {"stimuli": "natural", "size": 48}}
    file = write_experiment(folder, models__shmax=shmax)
    assert "Report:" in cli("run", file, "--store", f"{bucket}/")
    store = session.current().store
    stored = tables.Stimulus.to_dicts()[0]["stimulus_arrays"]
    store.files.write(f"{stored.sha256[:2]}/{stored.sha256}", io.BytesIO(b"rot"))
    with pytest.raises(TexselError, match="damaged: s3://"):
        stored.load()
    assert "1 damaged, 1 repaired" in cli("verify") and stored.load()
    spare = store.put_bytes(b"spare")
    assert texsel.collect_garbage().files == 0 and texsel.collect_garbage(hours=0).files == 1
    with pytest.raises(TexselError, match="missing: s3://"):
        store.read_bytes(spare)
    cli("export")
    with pytest.raises(TexselError, match="not this lab's store"):
        texsel.connect(store=f"{bucket}2")
    texsel.connect(folder / "laptop")
    cli("import", "experiment.zip")
    assert texsel.plan(file).new == 0 and texsel.verify().sound


@pytest.mark.parametrize("size", [0, 100, 2**22, 2**23, 2**24 + 1])
@pytest.mark.parametrize("kind", ["bucket", "tmp_path"])
def test_bytes_with_another_checksum_never_get_the_name(request, kind, size):
    store, data = Store(request.getfixturevalue(kind)), os.urandom(size)
    with pytest.raises(TexselError, match="not those"):
        store.put_stream(io.BytesIO(data), "0" * 64, "not those")
    assert not list(store.files.listing())
    store.put_stream(io.BytesIO(data), sha256 := hashlib.sha256(data).hexdigest(), "")
    with store.checked_file(sha256, "") as path:
        assert path.read_bytes() == store.read_bytes(sha256) == data


def test_writers_may_race_for_a_new_folder(tmp_path):
    names = [f"{folder}/{file}" for folder in range(150) for file in range(8)]
    list(for_each(lambda name: Store(tmp_path).write(name, io.BytesIO()), names))
    assert {name for name, _, _ in Store(tmp_path).files.listing()} == set(names)


def test_a_wrong_key_for_s3_is_a_clear_error(bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    with pytest.raises(TexselError, match="Cannot write to the store s3://") as refused:
        Store(bucket).put_bytes(b"")
    assert "hunter2" not in str(refused.value)


def test_unix_users_of_one_group_share_a_folder():
    if os.geteuid() != 0:
        unavailable("only root can change user")
    code = """
import os, sys, concurrent.futures.thread
from pathlib import Path
from texsel.db.store import Store, for_each
user, store = int(sys.argv[1]), Store(Path(sys.argv[2]))
os.setgroups([5000] if user < 5003 else []), os.setgid(user), os.setuid(user), os.umask(0o077)
print(store.checkpoint("model").read())
store.checkpoint("model").write(b"%d" % user)
store.require([store.put_bytes(b"%d" % n) for n in range(user % 2 * 50, 150)])
assert not store.lacking(name[3:] for name in store.older_than(0) if len(name) == 67)
"""
    with tempfile.TemporaryDirectory() as shared:
        os.chown(shared, 0, 5000)
        Path(shared).chmod(0o770)  # without the setgid bit, which people forget
        found = [output(python(code, user, shared)) for user in (5001, 5002)]
        assert found == ["None\n", "b'5001'\n"]
        with python(code, 5003, shared) as stranger:
            assert "Permission denied" in stranger.stderr.read()
