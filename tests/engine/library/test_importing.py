import os
import shutil
import sys

import pytest

from engine.errors import InputError
from engine.library.importing import Importer
from engine.library.originals import CallAudio, OriginalMissing, find_again
from engine.library.outcomes import ImportStatus as Status
from engine.library.pending import pending_imports
from engine.schema.queries import Query
from engine.schema.voices import Label, Sides
from engine.sources.files.options import FileOptions
from tests.calls import conversation
from tests.review_support import answer, import_paths, save, save_many, statuses, store


def test_a_file_is_one_call_however_often_and_wherever_it_is_met(library, model, man, tmp_path):
    path = save(tmp_path / "in" / "20240131-142501.wav", man[:24_000])
    shutil.copy(path, tmp_path / "in" / "copy.wav")
    (tmp_path / "in" / "bad.wav").write_text("no")
    before = path.read_bytes(), path.stat().st_mtime_ns
    assert statuses(import_paths(library, model, path.parent, jobs=2, sides=Sides.CALLER_ONLY)) == [
        Status.ADDED,
        Status.KNOWN,
        Status.FAILED,
    ]
    assert statuses(import_paths(library, model, path.parent)) == [Status.KNOWN, Status.KNOWN, Status.FAILED]
    (number,) = library.find(Query())
    call = library.call(number)
    assert (call.label, call.originals[0].path, call.audio_kept) == (Label.MALE, path, False)
    assert call.recorded_at.astimezone().isoformat().startswith("2024-01-31T14:25:01")
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before
    assert not pending_imports(library)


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
    assert (library.call(1).originals[0].path, library.call(1).review.note) == (moved, "kept")
    find_again(library, library.call(1), moved.rename(tmp_path / "again.wav"))
    with CallAudio(library, library.call(1)).open() as recording:
        assert recording.seconds == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_text(library, model, man, tmp_path):
    path = save(tmp_path / "a.wav", man[:4000]).rename(tmp_path / os.fsdecode(b"M\xfcller.wav"))
    assert statuses(import_paths(library, model, path)) == [Status.ADDED]
    assert library.call(1).originals[0].path == path


def test_an_empty_folder_is_an_error_and_is_not_resumed(library, model, tmp_path):
    with pytest.raises(InputError, match="no recordings"):
        import_paths(library, model, tmp_path)
    assert not pending_imports(library)


def test_a_file_imported_while_it_was_being_written_stays_one_call(library, model, man, tmp_path):
    path = save(tmp_path / "spool" / "a.wav", man[:6000])  # as a recorder leaves it, with its header up to date
    import_paths(library, model, path)
    library.review(1, note="kept")
    save(path, man[:24_000])
    assert statuses(import_paths(library, model, path)) == [Status.ANALYSED_AGAIN]
    path.unlink()
    assert statuses(import_paths(library, model, save(tmp_path / "done" / "a.wav", man[:32_000]))) == [
        Status.ANALYSED_AGAIN
    ]
    assert (library.count(Query()), library.call(1).seconds, library.call(1).review.note) == (1, 4, "kept")
    assert statuses(import_paths(library, model, tmp_path / "done")) == [Status.KNOWN]


def test_another_recording_under_an_old_name_is_another_call(library, model, man, woman, tmp_path):
    for samples in (man[:8000], woman[:16_000]):
        assert statuses(import_paths(library, model, save(tmp_path / "last.wav", samples))) == [Status.ADDED]


def test_analysing_again_keeps_the_review_and_what_was_said_of_channels(library, model, woman, man, tmp_path):
    path = save(tmp_path / "a.wav", conversation(woman, man, turns=2))
    import_paths(library, model, path, caller_channel=1)
    answer(library, 1, Label.FEMALE, swap=True, note="the logger is wired backwards")
    review = library.call(1).review
    assert statuses(import_paths(library, model, path, again=True)) == [Status.ANALYSED_AGAIN]
    call = library.call(1)
    assert (call.label, call.roles_swapped, call.analysis.setup.caller_channel) == (Label.MALE, True, 1)
    import_paths(library, model, path, again=True, caller_channel=0)
    call = library.call(1)
    assert (call.label, call.roles_swapped, call.state, call.review) == (Label.FEMALE, False, "confirmed", review)
    assert (library.count(Query()), library.audit(1)[0].action) == (1, "analysed again")


def test_a_statement_of_roles_follows_the_speech_to_a_new_rate(library, model, woman, man, tmp_path):
    path = save(tmp_path / "a.raw", conversation(woman, man, turns=2), format="RAW")
    import_paths(library, model, path, rate_hz=6000, channels=2, caller_channel=0)
    answer(library, 1, swap=True)
    before = library.call(1)
    import_paths(library, model, path, again=True, rate_hz=8000)
    call = library.call(1)
    assert (call.seconds, call.reviewed.reading.label) == (pytest.approx(5.8, abs=0.1), Label.MALE)
    for was, now in zip(before.review.roles, call.review.roles, strict=True):
        assert now.end_sample == pytest.approx(was.end_sample * 6 / 8, rel=0.02)
    with CallAudio(library, call).open() as recording:
        assert (recording.rate_hz, recording.channels) == (8000, 2)


def test_a_live_call_is_analysed_again_from_its_kept_audio(library, model, woman):
    kept, silent = store(library, Label.MALE, audio=woman[:24_000], marks={"failed": True}), store(library, Label.MALE)
    importer = Importer(library, model)
    importer.analyse_again([silent, kept], FileOptions(sides=Sides.CALLER_ONLY))
    assert [outcome.status for outcome in importer.outcomes] == [Status.FAILED, Status.ANALYSED_AGAIN]
    call = library.call(kept)
    assert (call.label, call.analysis.failed, call.audio_kept) == (Label.FEMALE, False, True)
    assert library.call(silent).label is Label.MALE


def test_a_pair_of_files_is_one_call(library, model, woman, man, tmp_path):
    talk = conversation(woman, man, turns=2)
    caller = save(tmp_path / "in" / "c-in.wav", talk[:, 1])
    import_paths(library, model, caller)
    save(tmp_path / "in" / "c-out.wav", talk[:, 0])
    assert statuses(import_paths(library, model, caller.parent)) == [Status.ANALYSED_AGAIN]
    assert statuses(import_paths(library, model, caller.parent)) == [Status.KNOWN]
    assert (library.count(Query()), library.call(1).label) == (1, Label.MALE)
    find_again(library, library.call(1), caller.parent.rename(tmp_path / "moved") / caller.name)
    with CallAudio(library, library.call(1)).open() as recording:
        assert recording.channels == 2


def test_a_damaged_call_or_a_bad_link_does_not_stop_an_import(library, model, man, tmp_path):
    first, _ = save_many(tmp_path / "in", man[:8000], 2)
    import_paths(library, model, first)
    library.database.change("UPDATE records SET record = 'torn'")
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    outcomes = import_paths(library, model, tmp_path / "loop", first.parent)
    assert statuses(outcomes) == [Status.ADDED, Status.FAILED, Status.FAILED]
