"""Generated recordings: noise from a few directions, labelled at about the density of STARSS."""

from pathlib import Path


def write_recording(root, subset, stem, seconds, seed):
    import numpy as np
    import soundfile

    rng = np.random.default_rng(seed)
    azimuth = int(rng.integers(-180, 180))
    gains = [1, np.sin(np.deg2rad(azimuth)), 0, np.cos(np.deg2rad(azimuth))]
    second = (rng.normal(0, 2000, (24_000, 1)) * gains + rng.normal(0, 300, (24_000, 4))).astype(np.int16)
    audio, labels = (
        Path(root, "foa_dev", subset, f"{stem}.wav"),
        Path(root, "metadata_dev", subset, f"{stem}.csv"),
    )
    for path in (audio, labels):
        path.parent.mkdir(parents=True, exist_ok=True)
    with soundfile.SoundFile(audio, "w", 24_000, 4, "PCM_16") as file:
        for start in range(0, round(seconds * 24_000), 24_000):
            file.write(second[: round(seconds * 24_000) - start] // (1 + start // 24_000 % 7))
    frames = range(round(seconds * 10))
    rows = (
        f"{n},{(seed + k + n // 100) % 13},{k},{azimuth},{-k}\n"
        for n in frames
        for k in range(1 + n // 30 % 3 // 2)
    )
    labels.write_text("".join(rows))


def write_dataset(root, count, seconds):
    """Lengths vary from a fifth to nine fifths of `seconds`. About half of the rooms are for testing."""
    for n in range(count):
        subset, fold = ("dev-test-a", 4) if n % 16 >= 9 else ("dev-train-a", 3)
        length_s = max(0.1, round(seconds * (0.2 + 1.6 * (n * 5 % 8) / 7), 1))
        write_recording(root, subset, f"fold{fold}_room{n % 16}_mix{n:05}", length_s, n)
