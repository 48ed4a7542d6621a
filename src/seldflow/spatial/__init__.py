"""The conventions of space and time that every stage shares."""
