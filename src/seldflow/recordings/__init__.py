"""Raw recordings: their audio, their labels and how they are found."""
