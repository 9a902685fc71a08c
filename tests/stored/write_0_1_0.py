"""Writes the files in `0.1.0/`. Run it from a checkout of that release: `PYTHONPATH=. python THIS_FILE FOLDER`."""

import os
import sys
import tempfile
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import soundfile


def main(folder):
    from app.review.exporting import export
    from engine.telephony.config import PhoneConfig
    from engine.types import Label, Sides

    from app.settings import Settings, ThemeName, settings_path
    from engine.library import Library
    from engine.library.importing import request_import
    from engine.model_file import open_model
    from engine.sources.files.options import FileOptions
    from tests.calls import conversation, timeline_of
    from tests.review_support import NOON, import_paths, store
    from tests.support import speech

    model, woman, man = open_model(), speech("woman"), speech("man")
    with tempfile.TemporaryDirectory() as scratch, Library(folder / "library.sqlite") as library:
        talk = conversation(woman, man, turn_seconds=1.5, turns=2)
        heard = timeline_of(talk, model, sides=Sides.BOTH)
        library.store_live_call(heard, NOON, "Desk 1", model.version, Label.CHILD, (talk * 64).round() / 64)
        library.review(1, supervisor_label=Label.MALE, note="Дым on the stairs")
        swapped = store(library, Label.FEMALE, Label.MALE, Label.CHILD, at=NOON + timedelta(1), line="Desk 2")
        library.review(swapped, roles_swapped=True, supervisor_label=Label.FEMALE)
        for name, samples in (("20240131T142501Z.wav", man[:16_000]), ("incident-20110412T0900Z.wav", woman[:16_000])):
            soundfile.write(Path(scratch, name), samples, 8000)
            import_paths(library, model, Path(scratch, name))
            call = library.call_from(Path(scratch, name))
            library.relocate(call.id, replace(call.original, path=Path("/recordings", name)))
        library.review(3, supervisor_label=Label.MALE)
        library.delete([store(library, Label.MALE)])
        request_import(library, [Path("/recordings/march")], FileOptions(6000, 1))
        for name, file in (("bundle", "desk.callerscope"), ("jsonl", "calls.jsonl"), ("audit", "audit.csv")):
            export(library, name, [1, 2, 3, 4], folder / file, overwrite=True)
        os.environ["XDG_CONFIG_HOME"] = scratch
        phone = PhoneConfig(siprec="5060", allow=("10.0.0.0/24",), operators=("41??",), sides=Sides.BOTH)
        Settings(
            "Kopfhörer", None, theme=ThemeName.LIGHT, retain_calls_days=365, retain_audio_days=30, phone=phone
        ).save()
        (folder / "settings.json").write_bytes(settings_path().read_bytes())


if __name__ == "__main__":
    os.environ["LOGNAME"] = "supervisor"
    main(Path(sys.argv[1]))
