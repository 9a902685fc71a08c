import json
import tracemalloc
import zipfile
import zlib
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.exports.formats import FORMATS, export
from engine.library import Library
from engine.library.bundle import read_bundle
from engine.library.outcomes import ImportStatus
from engine.library.timelines import TimelinePart
from engine.schema import codec
from engine.schema.queries import Query
from engine.schema.voices import Label
from tests.review_support import answer, bundle_of, import_paths, statuses, store
from tests.support import ROOT

OLD_BUNDLE = ROOT / "tests" / "stored" / "0.1.0" / "desk.callerscope"


@pytest.fixture
def receiver(tmp_path):
    with Library(tmp_path / "supervisor.sqlite") as opened:
        yield opened


def altered(source, target, members, compression=zipfile.ZIP_STORED):
    """A member that is None is left out."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", compression) as new:
        for name, content in ({name: old.read(name) for name in old.namelist()} | members).items():
            if content is not None:
                new.writestr(name, content)
    return target


def test_a_bundle_carries_calls_and_never_undoes_a_review(library, receiver, model, woman, tmp_path):
    number = store(library, Label.FEMALE, Label.MALE, correction=Label.CHILD, uid="one")
    assert statuses(import_paths(receiver, model, bundle_of(library, tmp_path / "a.callerscope"))) == [
        ImportStatus.ADDED
    ]
    assert receiver.call(1) == library.call(number)
    assert receiver.timeline(1).readings == library.timeline(number).readings
    answer(receiver, 1, Label.MALE, note="mine")
    store(library, Label.FEMALE, Label.MALE, turns=6, audio=woman, uid="one")
    answer(library, number, Label.FEMALE, note="theirs")
    zipped_again = altered(bundle_of(library, tmp_path / "b"), tmp_path / "b.zip", {}, zipfile.ZIP_DEFLATED)
    assert statuses(import_paths(receiver, model, zipped_again)) == [ImportStatus.KNOWN]
    call = receiver.call(1)
    assert (call.review.label, call.review.note, call.seconds) == (Label.MALE, "mine", 18)
    assert receiver.flac(1) == library.flac(number)


def test_a_bad_bundle_is_refused(library, model, tmp_path):
    store(library, Label.MALE)
    cut = bundle_of(library, tmp_path / "cut.callerscope")
    newer = altered(cut, tmp_path / "new.callerscope", {"callerscope-bundle.json": '{"format_version": 3}'})
    cut.write_bytes(cut.read_bytes()[:-40])
    first, second = import_paths(library, model, cut, newer)
    assert "damaged" in first.message
    assert "newer" in second.message


@pytest.mark.parametrize("member", ["1/call.json", "1/timeline"])
@pytest.mark.parametrize("content", [None, b"", b"{}", b"[" * 50_000])
def test_a_damaged_call_does_not_stop_the_rest(library, receiver, tmp_path, member, content):
    store(library, Label.MALE), store(library, Label.FEMALE)
    for source in (bundle_of(library, tmp_path / "whole"), OLD_BUNDLE):
        damaged, *rest = read_bundle(altered(source, tmp_path / "a.zip", {member: content}), receiver)
        assert "call 1 is damaged" in damaged.message and set(statuses(rest)) == {ImportStatus.ADDED}


def test_small_bundles_that_unpack_to_much_are_refused_in_little_memory(library, receiver, model, woman, tmp_path):
    store(library, Label.MALE, audio=woman[:800])
    source, part = bundle_of(library, tmp_path / "whole"), codec.from_msgpack(library.packed_timeline(1), TimelinePart)
    zeros = bytes(30 * 2**20)
    packed_zeros, long_head = zlib.compress(zeros), zlib.compress(b'{"shape":[1,0],"moments":[' + b"[]," * 10**7)
    cases = [
        (source, {"1/audio.flac": library.flac(1) + zeros}, zipfile.ZIP_DEFLATED),
        (source, {"1/audio.flac": library.flac(1) + zeros[: 2**19]}, zipfile.ZIP_STORED),
        (source, {"1/audio.flac": zeros[:1000]}, zipfile.ZIP_STORED),
        (source, {}, zipfile.ZIP_BZIP2),
        (source, {"callerscope-bundle.json": '{"format_version": 2, "calls": 1000000000000}'}, zipfile.ZIP_STORED),
        (OLD_BUNDLE, {"1/timeline": long_head, "callerscope-bundle.json": '{"format_version": 1, "calls": 1}'}, 0),
        *(
            (source, {"1/timeline": codec.to_msgpack(replace(part, **change))}, zipfile.ZIP_STORED)
            for change in ({"frames": packed_zeros}, {"history": packed_zeros}, {"frame_count": 10**7})
        ),
    ]
    paths = [altered(old, tmp_path / f"{n}.zip", members, packing) for n, (old, members, packing) in enumerate(cases)]
    tracemalloc.start()
    outcomes = import_paths(receiver, model, *paths)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert statuses(outcomes) == [ImportStatus.FAILED] * len(cases) and receiver.count(Query()) == 0
    assert peak_bytes < 10 * 2**20


def places(value, path=()):
    yield path
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield from places(inner, (*path, key))


@pytest.mark.parametrize("old", [False, True])
def test_any_field_of_a_bundled_call_may_be_wrong(library, receiver, tmp_path, old):
    answer(library, store(library, Label.FEMALE, Label.MALE, turns=2), Label.MALE, swap=True)
    source = OLD_BUNDLE if old else bundle_of(library, tmp_path / "whole")
    text = zipfile.ZipFile(source).read("1/call.json")
    index = json.dumps({"format_version": 1 if old else 2, "calls": 1})
    scalars = st.none() | st.integers() | st.floats() | st.text(st.characters(), max_size=4)

    @given(st.sampled_from(list(places(json.loads(text)))[1:]), scalars | st.lists(scalars, max_size=5), st.uuids())
    def check(place, value, uid):
        inner = record = json.loads(text) | {"uid": uid.hex}
        for key in place[:-1]:
            inner = inner[key]
        inner[place[-1]] = value
        members = {"1/call.json": json.dumps(record), "callerscope-bundle.json": index}
        if statuses(read_bundle(altered(source, tmp_path / "a.zip", members), receiver)) == [ImportStatus.ADDED]:
            for name in FORMATS.keys() - {"manifest", "audit", "audio", "srt", "vtt", "report"}:
                export(receiver, name, [receiver.id_with_uid(record["uid"])], tmp_path / "out", overwrite=True)
            receiver.statistics(Query()).over_time()

    with receiver.database.writing():
        check()
