"""Remakes the pictures of the operator's window in docs/images: `python -m tests.screenshots`."""

from app.settings import ThemeName
from engine.sources.demo import demo_calls
from tests.desk import open_window, run_for, run_until
from tests.sound import FakePortAudio, fake_portaudio
from tests.support import ROOT

IMAGES = ROOT / "docs" / "images"


def save(widget, name):
    IMAGES.mkdir(exist_ok=True)
    widget.grab().save(str(IMAGES / f"{name}.png"), quality=0)


def demo_call(theme, title):
    with open_window(theme=theme) as window:
        window.play_demo([call.title for call in demo_calls()].index(title))
        run_until(lambda: window.session.shown and window.session.shown.seconds > 12)
        save(window, f"live-{theme}")


def busy_room():
    with open_window() as window:
        window.play_busy_room()
        run_for(7.5)
        save(window, "lines")


def settings():
    with open_window(input_device=FakePortAudio.NAME) as window:
        window.open_settings()
        run_for(0.2)
        save(window.dialog, "settings")


if __name__ == "__main__":
    with fake_portaudio():  # so that it neither plays aloud nor shows this computer's devices
        demo_call(ThemeName.DARK, "Chest pain")
        demo_call(ThemeName.LIGHT, "Break-in")
        busy_room()
        settings()
