"""What the operator says of calls, and what reaches the library."""

import io
import threading
import typing
from contextlib import closing

import numpy as np
import pytest
import soundfile

from engine.analysis.analyzer import CallAnalyzer
from engine.library import Library, LibraryError
from engine.schema import codec
from engine.schema.commands import (
    Command,
    Correct,
    CorrectProfile,
    EndCall,
    ForgetVoice,
    Keep,
    LearnVoice,
    MarkOwnSpeech,
    NameIncident,
    Rejoin,
    Replay,
    SaveNow,
    SaveVoice,
    StartCall,
    StateRoles,
    Watch,
)
from engine.schema.events import (
    AnalysisFailed,
    CallDetails,
    CallEnded,
    CallSplit,
    DetailsChanged,
    Event,
    InputOpened,
    Notice,
    Origin,
    PacketsLost,
    SaveFinished,
    ServiceStatus,
    SidesChanged,
)
from engine.schema.record import CallStatus, Gap
from engine.schema.roles import swap_statements
from engine.schema.voices import CallSetup, Label, Role, Sides
from engine.schema.words import TranscriptChanged, WordsOptions, WordsStatus
from engine.service import saver, service
from engine.sources.demo import demo_calls
from tests.calls import conversation
from tests.rig import MONO, Rig, Source, stored_calls
from tests.sound import eventually, hiss

CALLER = CallSetup(8000, sides=Sides.CALLER_ONLY)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "calls.sqlite"


@pytest.fixture
def rig(model, path):
    with closing(Rig(model, path)) as made:
        yield made


def saved(rig):
    """Whether everything could be saved."""
    before = len(rig.of_kind(SaveFinished))
    rig.service.handle(SaveNow())
    return eventually(lambda: rig.of_kind(SaveFinished)[before:])[0].complete


def kept_audio(path, call):
    with Library(path) as library:
        flac = library.flac(call.id)
    return flac and soundfile.read(io.BytesIO(flac), dtype="float32")[0]


def swap(rig, call):
    rig.send(StateRoles(call.key, swap_statements(call.standing()[1], call.timeline.turns())))


def test_keep_new_call_rejoin_unkeep_new_call_stores_no_audio(rig, path, woman):
    line = Source.sound_card(rig.service, CALLER, 20)
    line.play(woman[:40000])
    (call,) = rig.calls
    for command in (Keep(call.key, True), EndCall(call.key), Rejoin(call.key), Keep(call.key, False)):
        rig.send(command)
        assert saved(rig)
    rig.send(EndCall(call.key))
    assert saved(rig) and not call.saved.with_audio
    rig.close()
    (record,) = stored_calls(path)
    assert not record.audio_kept and kept_audio(path, record) is None
    assert not any(b"fLaC" in file.read_bytes() for file in path.parent.iterdir())


def test_a_call_that_a_rejoin_absorbs_leaves_no_record_and_hands_on_its_marks(rig, path, woman):
    line = Source.sound_card(rig.service, CALLER, 20)
    line.play(woman[:32000])
    rig.send(EndCall(rig.calls[0].key))
    line.play(woman[:32000])
    for command in (Keep(rig.calls[1].key, True), Correct(rig.calls[1].key, Label.CHILD)):
        rig.send(command)
    assert saved(rig)
    rig.send(Rejoin(rig.calls[0].key))
    rig.close()
    (record,) = stored_calls(path)
    assert record.review.operator.label is Label.CHILD
    assert len(kept_audio(path, record)) / 8000 == record.seconds > 7


def test_the_stored_call_and_its_audio_leave_out_the_closing_silence(rig, path, woman):
    rig.service.keeps_all_audio = True
    Source.sound_card(rig.service, CALLER, 20).play(woman[:40000], *np.split(hiss(21), 3))
    assert saved(rig)
    (record,) = stored_calls(path)
    assert len(kept_audio(path, record)) / 8000 == record.seconds == pytest.approx(5.5, abs=0.5)


def test_a_swap_stands_when_the_phone_system_then_says_the_same(rig, path, woman, man):
    source = Source.call(rig.service, CallSetup(8000, 2, Sides.BOTH))
    source.play(conversation(man, woman))
    (call,) = rig.calls
    assert call.standing()[0].reading.label is not Label.MALE
    swap(rig, call)
    assert call.standing()[0].reading.label is Label.MALE
    rig.service.receive(SidesChanged(source.key, Sides.BOTH, 0))
    source.play(conversation(man, woman))
    shown, voices = call.standing()
    assert shown.reading.label is Label.MALE
    assert {(voice.channel, voice.role) for voice in voices} == {(0, Role.CALLER), (1, Role.OPERATOR)}
    rig.close()
    assert [record.label for record in stored_calls(path)] == [Label.MALE]


def test_a_swap_is_stored_as_the_operators_word(rig, path, woman, man):
    source = Source.call(rig.service, CallSetup(8000, 2, Sides.BOTH, caller_channel=1))
    source.play(conversation(man, woman))
    swap(rig, rig.calls[0])
    rig.close()
    (record,) = stored_calls(path)
    assert (record.label, record.analysis.result.reading.label) == (Label.MALE, Label.FEMALE)


def test_a_failed_analysis_is_stored_as_failed_with_all_its_audio(rig, path, monkeypatch, woman):
    source = Source.call(rig.service, CALLER)
    source.play(woman[:16000])
    rig.send(Keep(source.key, True))
    monkeypatch.setattr(CallAnalyzer, "catch_up", lambda *_: 1 / 0)
    source.play(woman[16000:48000])
    rig.close()
    (record,) = stored_calls(path)
    assert record.analysis.failed and record.seconds == 6
    np.testing.assert_allclose(kept_audio(path, record), woman[:48000], atol=1e-4)
    with Library(path) as library:
        assert library.timeline(record.id).seconds == 6


def test_skipped_and_lost_audio_is_marked_in_the_library(rig, path, woman):
    source = Source.call(rig.service, CALLER)
    source.play(woman[:16000])
    source.push(np.zeros(6400, np.float32), lost=True)
    source.play(woman[:16000])
    rig.service.receive(PacketsLost(source.key, Gap(30000, 31000)))
    rig.service.receive(DetailsChanged(source.key, CallDetails(loss=0.03)))
    rig.close()
    (record,) = stored_calls(path)
    assert (record.gaps, record.packet_loss) == ((Gap(16000, 22400), Gap(30000, 31000)), 0.03)


def test_a_call_whose_source_broke_down_is_stored_as_interrupted(rig, path, woman):
    source = Source.call(rig.service, CALLER)
    source.play(woman[:16000])
    rig.service.receive(CallEnded(source.key, interrupted=True))
    rig.close()
    assert [record.status for record in stored_calls(path)] == [CallStatus.INTERRUPTED]


def test_a_call_whose_analysis_has_stalled_is_still_saved_on_closing(rig, path, monkeypatch, woman):
    monkeypatch.setattr(service, "_STALL_SECONDS", 0.01)
    source = Source.call(rig.service, CALLER)
    source.play(woman[:16000])
    release = source.stall()
    assert rig.close() == 0
    release.set()
    assert [(record.status, record.seconds) for record in stored_calls(path)] == [(CallStatus.INTERRUPTED, 2)]


def test_nothing_waits_for_a_library_that_does_not_answer(rig, path, monkeypatch, woman):
    entered, release, save = threading.Event(), threading.Event(), Library.save_live
    monkeypatch.setattr(Library, "save_live", lambda *given: (entered.set(), release.wait(60), save(*given))[-1])
    source = Source.call(rig.service, CALLER)
    rig.send(Keep(source.key, True))
    assert entered.wait(60)
    source.play(woman[:40000])
    rig.send(Correct(source.key, Label.CHILD))
    source.end()
    assert rig.calls[0].answers.label is Label.CHILD and rig.calls[0].saved is None
    release.set()
    rig.close()
    assert [(record.seconds, record.audio_kept) for record in stored_calls(path)] == [(5, True)]


def test_calls_wait_out_a_full_disk_and_audio_unkept_meanwhile_is_never_written(rig, path, monkeypatch, woman):
    monkeypatch.setattr(saver, "RETRY_SECONDS", 0.02)
    full, written, save = [True], [], Library.save_live

    def unless_full(library, entries):
        if full:
            raise LibraryError("the disk is full")
        written.extend(entry.uid for entry in entries if entry.audio is not None)
        return save(library, entries)

    monkeypatch.setattr(Library, "save_live", unless_full)
    sources = [Source.call(rig.service, CALLER) for _ in range(3)]
    for source in sources:
        source.play(woman[:16000])
        rig.send(Keep(source.key, True))
    assert not saved(rig) and "the disk is full" in rig.of_kind(ServiceStatus)[-1].saving_problem
    rig.send(Keep(sources[1].key, False))
    for source in sources:
        source.end()
    assert not saved(rig)
    full.clear()
    eventually(lambda: all(call.saved for call in rig.calls) and not rig.of_kind(ServiceStatus)[-1].saving_problem)
    assert sorted(record.audio_kept for record in stored_calls(path)) == [False, True, True]
    assert sources[1].key not in written


def test_a_call_that_cannot_be_saved_does_not_hold_up_the_others(rig, path, monkeypatch, woman):
    sources, save = [Source.call(rig.service, CALLER, f"Line {n}") for n in range(3)], Library.save_live

    def choke(library, entries):
        return 1 / 0 if any(entry.uid == sources[0].key for entry in entries) else save(library, entries)

    monkeypatch.setattr(Library, "save_live", choke)
    for source in sources:
        source.play(woman[:8000])
    assert not saved(rig) and rig.close() == 1
    assert {record.name for record in stored_calls(path) if record.status is CallStatus.FINISHED} == {
        "Line 1",
        "Line 2",
    }


def test_closing_says_how_many_calls_could_not_be_saved(model, path, woman):
    path.write_text("This is not a library, and must not become one.")
    rig = Rig(model, path)
    for _ in range(2):
        Source.call(rig.service).play(woman[:8000])
    assert rig.close() == 2


def test_an_ended_call_is_let_go_once_nobody_has_it_in_hand(rig, path, woman):
    source = Source.call(rig.service, CALLER)
    source.play(woman[:16000])
    source.end()
    rig.send(Correct(source.key, Label.CHILD))
    rig.send(Watch(()))
    rig.send(Keep(source.key, True))
    assert not rig.board.calls
    rig.close()
    assert [(record.review.operator.label, record.audio_kept) for record in stored_calls(path)] == [
        (Label.CHILD, False)
    ]


def test_recordings_are_never_saved(rig, path, woman):
    rig.service.keeps_all_audio = True
    Source.call(rig.service, origin=Origin.RECORDING).play(woman[:16000])
    rig.close()
    assert not path.exists()


def test_calls_go_on_and_end_when_the_speech_model_cannot_be_used(rig, woman):
    rig.service.find_words(WordsOptions(words=True))
    source = Source.call(rig.service)
    source.play(woman[:32000])
    source.end()
    rig.send(Watch(()))
    eventually(lambda: not rig.board.calls and any(status.problem for status in rig.of_kind(WordsStatus)))
    assert rig.calls[0].timeline.shown.reading.label is Label.FEMALE


def test_every_event_and_command_is_plain_data(rig, woman, man):
    Source.sound_card(rig.service, CallSetup(8000, sides=Sides.BOTH), 20).play(hiss(1), woman[:32000], man[:32000])
    (call,) = rig.calls
    commands = [
        StateRoles(call.key, swap_statements(call.timeline.voices, call.timeline.turns())),
        Correct(call.key, Label.CHILD),
        CorrectProfile(call.key, language="es"),
        NameIncident(call.key, "7"),
        Keep(call.key, True),
        MarkOwnSpeech(None, True),
        Replay(call.key, 1.0),
        EndCall(call.key),
        Rejoin(call.key),
        StartCall("b", "8"),
        Watch(()),
        SaveNow(),
        LearnVoice(),
        SaveVoice(),
        ForgetVoice(),
    ]
    for command in commands:
        assert codec.from_json(codec.to_json(command), Command) == command
        rig.send(command)
    rig.close()
    events = [
        *rig.events,
        InputOpened("a", "Desk", MONO, 20.0),
        SidesChanged("a", Sides.BOTH, 1),
        DetailsChanged("a", CallDetails("112", "G.722", 0.5)),
        PacketsLost("a", Gap(0, 800)),
        AnalysisFailed("a"),
        CallSplit("a", 640, "b"),
        TranscriptChanged("a", demo_calls()[0].script[-1][1]),
        WordsStatus(("a",)),
        Notice(Origin.PHONE, "ignored a peer"),
        ServiceStatus(phone_addresses={"rtp": "127.0.0.1:5004"}),
    ]
    for event in events:
        packed = codec.to_msgpack(event)
        assert codec.to_msgpack(codec.from_msgpack(packed, Event)) == packed
    assert set(map(type, events)) == set(typing.get_args(Event))
    assert set(map(type, commands)) == set(typing.get_args(Command))
