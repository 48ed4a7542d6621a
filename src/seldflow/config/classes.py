"""The default class list."""

STARSS_CLASSES = (
    "Female speech",
    "Male speech",
    "Clapping",
    "Telephone",
    "Laughter",
    "Domestic sounds",
    "Walk/footsteps",
    "Door open or close",
    "Music",
    "Musical instrument",
    "Water tap/faucet",
    "Bell",
    "Knock",
)
