"""Everything between audio and a reading, with no Qt."""
