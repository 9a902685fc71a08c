import json
import os
import shutil
import sys
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.library import Library, packing
from engine.library.bundle import write_bundle
from engine.library.importing import Status, unfinished_imports
from engine.library.originals import CallAudio, OriginalMissing, find_again
from engine.schema.records import Query
from engine.schema.voices import Label
from tests.review_support import import_paths, made_up, save, save_many, store


def statuses(outcomes):
    return sorted(outcome.status for outcome in outcomes)


def test_a_file_is_one_call_however_often_and_wherever_it_is_met(library, model, man, tmp_path):
    path = save(tmp_path / "in" / "20240131-142501.wav", man[:24_000])
    shutil.copy(path, tmp_path / "in" / "copy.wav")
    (tmp_path / "in" / "bad.wav").write_text("no")
    before = path.read_bytes(), path.stat().st_mtime_ns
    assert statuses(import_paths(library, model, path.parent, jobs=2)) == [Status.ADDED, Status.KNOWN, Status.FAILED]
    assert statuses(import_paths(library, model, path.parent)) == [Status.KNOWN, Status.KNOWN, Status.FAILED]
    (number,) = library.find(Query())
    call = library.call(number)
    assert (call.label, call.original.path, call.audio_kept) == (Label.MALE, path, False)
    assert call.recorded_at.astimezone().isoformat().startswith("2024-01-31T14:25:01")
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before
    assert not unfinished_imports(library)


def test_a_moved_file_is_found_again_by_its_content(library, model, man, tmp_path):
    path, other = save_many(tmp_path / "in", man[:8000], 2)
    import_paths(library, model, path)
    library.review(1, note="kept")
    moved = path.rename(tmp_path / "archived.wav")
    other.rename(path)
    with pytest.raises(OriginalMissing):
        CallAudio(library, library.call(1))
    with pytest.raises(InputError, match="content differs"):
        find_again(library, library.call(1), path)
    assert statuses(import_paths(library, model, moved)) == [Status.MOVED]
    assert (library.call(1).original.path, library.call(1).review.note) == (moved, "kept")
    find_again(library, library.call(1), moved.rename(tmp_path / "again.wav"))
    with CallAudio(library, library.call(1)).open() as recording:
        assert recording.seconds == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_text(library, model, man, tmp_path):
    path = save(tmp_path / "a.wav", man[:4000]).rename(tmp_path / os.fsdecode(b"M\xfcller.wav"))
    assert statuses(import_paths(library, model, path)) == [Status.ADDED]
    assert library.call(1).original.path == path


def test_an_empty_folder_is_an_error_and_is_not_resumed(library, model, tmp_path):
    with pytest.raises(InputError, match="no recordings"):
        import_paths(library, model, tmp_path)
    assert not unfinished_imports(library)


def bundle_of(library, path):
    with path.open("wb") as file:
        write_bundle(file, library, map(library.call, library.find(Query(descending=False))))
    return path


def test_a_bundle_carries_calls_and_never_undoes_a_review(library, model, woman, tmp_path):
    number = store(library, Label.FEMALE, Label.MALE, correction=Label.CHILD)
    with Library(tmp_path / "supervisor.sqlite") as supervisor:
        assert statuses(import_paths(supervisor, model, bundle_of(library, tmp_path / "a.callerscope"))) == [
            Status.ADDED
        ]
        assert supervisor.call(1) == library.call(number)
        assert supervisor.timeline(1).readings == library.timeline(number).readings
        supervisor.review(1, supervisor_label=Label.MALE, note="mine")
        library.keep_audio(number, woman)
        library.review(number, supervisor_label=Label.FEMALE, note="theirs")
        assert statuses(import_paths(supervisor, model, bundle_of(library, tmp_path / "b.zip"))) == [Status.KNOWN]
        review = supervisor.call(1).review
        assert (review.supervisor_label, review.note, supervisor.flac(1)) == (Label.MALE, "mine", library.flac(number))


def test_a_bad_bundle_is_refused(library, model, tmp_path):
    store(library, Label.MALE)
    cut = bundle_of(library, tmp_path / "cut.callerscope")
    cut.write_bytes(cut.read_bytes()[:-40])
    with zipfile.ZipFile(tmp_path / "new.callerscope", "w") as newer:
        newer.writestr("callerscope-bundle.json", '{"format_version": 2}')
    first, second = import_paths(library, model, cut, tmp_path / "new.callerscope")
    assert "damaged" in first.message
    assert "newer" in second.message


def test_any_field_of_a_bundled_call_may_be_wrong(library):
    facts = json.loads(packing.pack_call(library.call(store(library, Label.MALE))))
    scalars = st.none() | st.integers() | st.floats() | st.text(st.characters(), max_size=4)

    @given(st.sampled_from(sorted(facts)), scalars | st.lists(scalars, max_size=5), st.uuids())
    def check(field, value, uid):
        try:
            call = packing.unpack_call(json.dumps(facts | {"uid": uid.hex, field: value}))
        except packing.DAMAGE:
            return
        number = library.add(call, made_up(Label.MALE))
        assert library.call(number).name == call.name
        library.statistics(Query())

    with library.database.writing():
        check()
