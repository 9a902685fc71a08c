"""Where audio comes from: files, the sound card and the phone system."""
