"""Files that ship with the product: weights, demo calls, icon and theme."""

from pathlib import Path

FOLDER = Path(__file__).parent
MODEL = FOLDER / "model.npz"
