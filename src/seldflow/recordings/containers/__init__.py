"""What the headers of media files say, where the decoders pass it over."""
