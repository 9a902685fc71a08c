"""A caller whose stream cannot be decoded, through the real window and into the library."""

import numpy as np

from app.main_window import Page
from engine.schema.events import CallDetails, DetailsChanged
from engine.schema.voices import CallSetup, Reason, Sides
from tests.rig import Source, stored_calls


def test_the_tile_names_the_codec_and_the_library_keeps_the_reason(sound, open_desk, woman):
    desk = open_desk()
    desk.window.show_page(Page.LINES)
    source = Source.call(desk.session.service, CallSetup(8000, 2, Sides.BOTH, 0))
    desk.session.service.receive(DetailsChanged(source.key, CallDetails(unheard="codec GSM is not supported")))
    source.play(np.stack([0 * woman[:32000], woman[:32000]], axis=1))
    tiles = desk.window.lines.wall.tiles
    desk.until(lambda: [tile.content.headline.words for tile in tiles.values()] == ["Cannot hear the caller"])
    assert "GSM" in tiles[source.key].content.footer
    desk.quit()
    assert [call.analysis.result.reading.reason for call in stored_calls()] == [Reason.CALLER_UNHEARD]
